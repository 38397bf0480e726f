#pragma once

#include "core/base/json.h"
#include "core/base/sizes.h"

namespace shardscope {

/// The devices, and how they are connected. Ranks 0 to devicesPerHost - 1 share the first host, and so on. The
/// defaults are the Ascend 910B's.
struct Cluster {
    Index devicesPerHost = 8;
    /// In GB/s for each device and direction: to devices of the same host, and to those of others.
    double hostSpeed = 200;
    double networkSpeed = 25;
    /// In microseconds, for each step in which anything is sent.
    double latency = 10;
    /// Of one device, in GiB.
    double memory = 64;
    /// In TFLOP/s, for dense products of 16-bit matrices.
    double compute = 313;
    /// In GB/s, between a device and its own memory.
    double memorySpeed = 1600;

    static constexpr double gibibyte = 0x1p30;

    double capacity() const { return memory * gibibyte; }
    /// The cost of all communication: so many steps, with these bytes within a host and between hosts.
    double transferSeconds(double steps, double nearBytes, double farBytes) const
    {
        return steps * latency * 1e-6 + nearBytes / (hostSpeed * 1e9) + farBytes / (networkSpeed * 1e9);
    }
    bool operator==(const Cluster&) const = default;
};

/// One of a cluster's figures.
struct ClusterRate {
    /// In scenes and in the files of devices.
    const char* key;
    double Cluster::* member;
    double least;
};

inline constexpr std::array clusterRates{
    ClusterRate{"host_speed", &Cluster::hostSpeed, 0.1}, ClusterRate{"network_speed", &Cluster::networkSpeed, 0.1},
    ClusterRate{"latency", &Cluster::latency, 0},        ClusterRate{"memory", &Cluster::memory, 0.001},
    ClusterRate{"compute", &Cluster::compute, 0.1},      ClusterRate{"memory_speed", &Cluster::memorySpeed, 0.1}};

/// A file of resources/devices.
struct Device {
    std::string name;
    std::string title;
    Cluster cluster;
};

const std::vector<Device>& knownDevices();
/// The device that has the cluster's rates, whatever its memory and its hosts. Null if there is none.
const Device* deviceOf(const Cluster& cluster);

} // namespace shardscope
