#include "app/cluster_input.h"

#include "core/training/request.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// Commands register before main() starts, so these cannot be constants of this file.
struct ClusterOptions {
    Option device{"--device", "NAME", "a100, h100, h200, b200 or ascend-910b. The default is ascend-910b"};
    Option perHost{"--devices-per-host", "N", "The devices in one host. The default is 8"};
    Option hostSpeed{"--host-speed", "GB/s", "Speed between devices of one host. The default is the device's"};
    Option networkSpeed{"--network-speed", "GB/s", "Speed between hosts, per device. The default is the device's"};
    Option latency{"--latency", "µs",
                   fmt::format("Delay of each step that sends data. The default is {}", Cluster().latency)};
    Option memory{"--memory", "64GiB", "The memory of a device. The default is the job's own limit, or the device's"};
    Option compute{"--compute", "TFLOP/s", "The published rate of dense 16-bit products. The default is the device's"};
    Option memorySpeed{"--memory-speed", "GB/s", "Speed of a device's own memory. The default is the device's"};
};

} // namespace

std::vector<Option> linkOptions()
{
    const ClusterOptions own;
    return {own.device, own.perHost, own.hostSpeed, own.networkSpeed, own.latency};
}

std::vector<Option> clusterOptions()
{
    const ClusterOptions own;
    std::vector<Option> options = linkOptions();
    options.insert(options.begin() + 1, {own.memory, own.compute, own.memorySpeed});
    return options;
}

Cluster clusterArgument(const Arguments& arguments, std::optional<Index> jobMemory)
{
    const ClusterOptions own;
    std::vector<std::string> names(knownDevices().size());
    std::ranges::transform(knownDevices(), names.begin(), &Device::name);
    const std::optional<std::string> name = arguments.choice(own.device, names);
    Cluster cluster = name ? std::ranges::find(knownDevices(), *name, &Device::name)->cluster : Cluster();
    if (jobMemory && (!name || static_cast<double>(*jobMemory) < cluster.capacity()))
        cluster.memory = static_cast<double>(*jobMemory) / Cluster::gibibyte;

    cluster.devicesPerHost = arguments.integer(own.perHost).value_or(cluster.devicesPerHost);
    if (cluster.devicesPerHost < 1)
        throw UsageError("--devices-per-host must be at least 1");
    cluster.latency = arguments.real(own.latency).value_or(cluster.latency);
    for (const auto& [option, rate] : {std::pair(&own.hostSpeed, &cluster.hostSpeed),
                                       {&own.networkSpeed, &cluster.networkSpeed},
                                       {&own.compute, &cluster.compute},
                                       {&own.memorySpeed, &cluster.memorySpeed}}) {
        *rate = arguments.real(*option).value_or(*rate);
        if (*rate < 1e-6)
            throw UsageError(option->name + " must be at least 0.000001");
    }
    try {
        if (const auto memory = arguments.text(own.memory))
            cluster.memory = parseBytes(*memory) / Cluster::gibibyte;
    } catch (const InputError& error) {
        throw UsageError("--memory: " + error.finding.message + ". " + error.finding.remedy);
    }
    return cluster;
}

} // namespace shardscope
