#pragma once

#include "core/training/estimate.h"

namespace shardscope {

/// A step of a layer, with its place in the time of its pass. Times are in seconds.
struct TimedStep : LayerStep {
    double begin = 0;
    double seconds = 0;
    /// How far the computing has got when the next step can begin.
    double reached = 0;
    /// Whether computing goes on beside it.
    bool overlaps = false;
    /// Of the other kernels, which is what they read and write.
    double memoryBytes = 0;
    /// The share of a collective's bytes that comes from other hosts.
    double farShare = 0;

    double end() const { return begin + seconds; }
};

struct TimedPass {
    std::vector<TimedStep> steps;
    double seconds = 0;
    double computing = 0;

    double waiting() const { return seconds - computing; }
};

/// One micro-batch in one layer, on one device. Collectives that run once in a step are in it too.
struct LayerEstimate {
    Index layer = 0;
    Index stage = 0;
    LayerKind kind;
    TimedPass forward;
    TimedPass backward;

    const TimedPass& pass(bool isBackward) const { return isBackward ? backward : forward; }
};

/// Without `layer`, it takes the first that has attention and, if the model has any, experts. Throws InputError for a
/// layer that the model lacks, or that Shardscope cannot describe.
LayerEstimate estimateLayer(const TrainedModel& model, const StepEstimate& step, std::optional<Index> layer = {});

/// The first layer with attention, and with or without experts.
std::optional<Index> firstLayer(const TrainedModel& model, bool withExperts);

} // namespace shardscope
