#pragma once

#include "core/training/estimate.h"

namespace shardscope {

/// The activations on a device of one stage during a step. They change linearly between the listed times.
struct MemoryCurve {
    /// With more micro-batches than this, all share one band.
    static constexpr Index mostBands = 32;

    MemoryCurve(const StageEstimate& estimate, const Timeline& timeline, Index stage);

    double activationsAt(double time) const;

    std::vector<double> times;
    /// For each micro-batch, its bytes at those times.
    std::vector<std::vector<double>> bands;
};

} // namespace shardscope
