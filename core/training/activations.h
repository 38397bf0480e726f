#pragma once

#include "core/training/setup.h"

namespace shardscope {

/// What a layer keeps for its backward pass, in bytes per token at 16 bits, before any device takes its share.
struct KeptBytes {
    /// Sequence parallelism divides these.
    double bySequence = 0;
    /// tp divides these.
    double byTensor = 0;
    double whole = 0;

    double onDevice(const Setup& setup) const;
};

/// Without recomputation. The model's sizes must be known.
KeptBytes keptByLayer(const TrainedModel& model, const Setup& setup, bool hasExperts);
/// A layer that is recomputed keeps only its input, and the results of the collectives that it does not repeat.
KeptBytes keptByRecomputedLayer(const TrainedModel& model, const Setup& setup);
/// The final norm and the loss.
KeptBytes keptByHead(const TrainedModel& model);

/// The widths of all queries together, and of all keys or values.
double queryWidth(const TrainedModel& model);
double keyWidth(const TrainedModel& model);

} // namespace shardscope
