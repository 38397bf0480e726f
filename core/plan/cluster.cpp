#include "core/plan/cluster.h"

#include <algorithm>
#include <map>

namespace shardscope {

const std::vector<Device>& knownDevices()
{
    static const std::vector<Device> all = [] {
        const std::map<std::string, std::string_view> files{
#include "devices.inc"
        };
        std::vector<Device> read;
        for (const auto& [name, text] : files) {
            const Json file = parseJson(text);
            Cluster cluster{.devicesPerHost = file["devices_per_host"]};
            for (const ClusterRate& rate : clusterRates)
                cluster.*rate.member = file.value(rate.key, cluster.*rate.member);
            read.push_back({name, file["title"], cluster});
        }
        std::ranges::sort(read, {}, [](const Device& device) { return device.cluster.memorySpeed; });
        return read;
    }();
    return all;
}

const Device* deviceOf(const Cluster& cluster)
{
    const auto ratesOf = [](const Cluster& each) {
        return std::tuple(each.compute, each.memorySpeed, each.hostSpeed, each.networkSpeed);
    };
    const auto found = std::ranges::find(knownDevices(), ratesOf(cluster),
                                         [&](const Device& device) { return ratesOf(device.cluster); });
    return found == knownDevices().end() ? nullptr : &*found;
}

} // namespace shardscope
