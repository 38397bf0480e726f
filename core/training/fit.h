#pragma once

#include "core/training/estimate.h"

namespace shardscope {

struct FitRequest {
    /// All but its degrees and its micro-batches apply to every candidate.
    Setup setup;
    Index devices = 1;
    /// The sequences of one step.
    Index batch = 1;
    double memory = 0;
    Index devicesPerHost = 8;
    /// Each candidate gets the lowest ZeRO stage with which it fits, or else the one with the least memory.
    bool triesZero = false;
    /// Degrees that every candidate must have.
    AskedDegrees fixed;
};

struct Candidate {
    Setup setup;
    double peak = 0;
    /// The peak may leave something out, so this is not yet the verdict.
    bool withinMemory = false;
    std::optional<bool> fits;
    double bubble = 0;
    std::optional<double> betweenHosts;
};

/// Bubbles up to this size rank as equal.
inline constexpr double tolerableBubble = 0.2;
/// cp is tried while it leaves each device this many tokens of a sequence.
inline constexpr Index shortestContext = 4096;

/// All valid degrees, the best first: those that fit, then those with a smaller bubble, then those with least traffic
/// between hosts, and those whose traffic is unknown after them. Those that do not fit are ordered by their peak.
std::vector<Candidate> findCandidates(const TrainedModel& model, const FitRequest& request,
                                      const Progress& progress = {});

} // namespace shardscope
