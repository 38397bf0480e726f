#pragma once

#include "core/training/estimate.h"

namespace shardscope {

/// What changes in the memory of one stage's device during a step. It changes linearly between the listed times.
struct MemoryCurve {
    /// With more passes than this, all share one band.
    static constexpr Index mostBands = 32;

    /// `end` is the moment at which the step ends, after the timeline.
    MemoryCurve(const StageEstimate& estimate, const Timeline& timeline, Index stage, double end);

    double activationsAt(double time) const;
    /// With the model states.
    double totalAt(double time) const;

    std::vector<double> times;
    // These have the bytes at those times.
    std::vector<double> gradients;
    std::vector<double> gathered;
    /// The layer that is recomputed or the loss's gradient, and at last the reduce buffers.
    std::vector<double> working;
    /// One for each pass.
    std::vector<std::vector<double>> bands;
    /// The weights and the optimizer state.
    double steady = 0;

private:
    double valueAt(const std::vector<double>& series, double time) const;
};

} // namespace shardscope
