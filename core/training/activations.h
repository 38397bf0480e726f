#pragma once

#include "core/training/placement.h"

namespace shardscope {

/// What a layer keeps for its backward pass, in bytes per token at 16 bits, before any device takes its share.
struct KeptBytes {
    /// Sequence parallelism divides these.
    double bySequence = 0;
    /// tp divides these.
    double byTensor = 0;
    double whole = 0;

    /// For one pass.
    double onDevice(const Setup& setup) const;
};

/// `again` has the bits of the parts that the layer computes again.
KeptBytes keptByLayer(const LayerSizes& layer, const Setup& setup, const Habits& habits, unsigned again = 0);
/// A layer that is recomputed keeps only its input.
KeptBytes keptByRecomputedLayer(const LayerSizes& layer, const Setup& setup);

/// Whether a layer keeps the inputs that sequence parallelism gathers. Otherwise it gathers them again.
bool keepsSequenceGathers(const Setup& setup, const Habits& habits, unsigned again);

/// The activations on one device of a stage, in bytes.
struct StageActivations {
    /// Of one chunk and one pass, and the most of those that are alive at once.
    double chunkActivations = 0;
    Index alive = 0;
    /// Of the final norm and the loss, for one pass.
    double headActivations = 0;
    Index headsAlive = 0;
    /// Of the one layer that is being recomputed, and what the loss needs for its gradient. They never meet.
    double recomputed = 0;
    double lossGradient = 0;
    /// What f32 adapters keep more, if they cast their inputs.
    double adapterInputs = 0;
    /// How many logits one pass has.
    double logits = 0;

    double working() const { return std::max(recomputed, lossGradient); }
    double activations() const;
};

/// The model's activations must be known.
StageActivations activationsOf(const TrainedModel& model, const Setup& setup, const Habits& habits,
                               const StageContent& stage);

} // namespace shardscope
