#pragma once

#include "core/plan/cluster.h"
#include "core/plan/plan.h"

namespace shardscope {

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
