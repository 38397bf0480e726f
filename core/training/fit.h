#pragma once

#include "core/training/estimate.h"

namespace shardscope {

/// What each candidate may choose for itself. Otherwise it keeps the setup's.
struct FitChoices {
    bool zero = false;
    bool recomputation = false;
    bool microBatchSize = false;
};

struct FitRequest {
    /// All but its degrees, its micro-batches and the choices apply to every candidate.
    Setup setup;
    Index devices = 1;
    /// The sequences of one step.
    Index batch = 1;
    Cluster cluster;
    FitChoices tries;
    /// Degrees that every candidate must have.
    AskedDegrees fixed;
};

struct Candidate {
    explicit Candidate(const StepEstimate& estimate);

    Setup setup;
    double peak = 0;
    double peakHigh = 0;
    Verdict verdict = Verdict::Unknown;
    double bubble = 0;
    std::optional<double> betweenHosts;
    std::optional<double> seconds;
    std::optional<double> tokensPerSecond;
    std::optional<double> mfu;
};

/// cp is tried while it leaves each device this many tokens of a sequence.
inline constexpr Index shortestContext = 4096;

/// One candidate for each valid set of degrees. Those that fit come first, and then those that are tight. Each group
/// has the fastest first. Those that do not fit come last, ordered by their peak.
std::vector<Candidate> findCandidates(const TrainedModel& model, const FitRequest& request,
                                      const Progress& progress = {});

/// The request, changed so that it gives the candidate.
TrainingRequest requestFor(const TrainedModel& model, const Candidate& candidate, TrainingRequest request);

} // namespace shardscope
