#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// How devices are connected. Ranks 0 to devicesPerHost - 1 of a stage share the first host, and so on.
struct Cluster {
    Index devicesPerHost = 8;
    /// In GB/s for each device and direction: to devices of the same host, and to those of others.
    double hostSpeed = 200;
    double networkSpeed = 25;
    /// In microseconds, for each step in which anything is sent.
    double latency = 10;
    /// Of one device, in GiB.
    double memory = 64;

    static constexpr double gibibyte = 0x1p30;

    bool operator==(const Cluster&) const = default;
};

struct TimeEstimate {
    double seconds = 0;
    std::vector<double> stepSeconds;
    /// Whether some step had so many transfers that only a sample of the ranks was looked at.
    bool sampled = false;
};

/// The plan's shape must be known. The estimate assumes that every transfer goes directly to its receiver.
TimeEstimate estimateTime(const Plan& plan, int elementBytes, const Cluster& cluster, const Progress& progress = {});

/// The formula of the estimate, as a sentence with the cluster's figures.
std::string formulaText(const Cluster& cluster);

/// "12 µs", "3.4 ms", "1.25 s"
std::string secondsText(double seconds);

} // namespace shardscope
