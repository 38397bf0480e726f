#pragma once

#include "core/training/layer_step.h"
#include "core/training/model_states.h"

namespace shardscope {

// What one device does in one transformer layer. This is the only description of a layer's collectives: the traffic of
// a step is their sum.

/// What tells the layers of a job apart.
struct LayerKind {
    bool hasExperts = false;
    bool isRecomputed = false;
    /// The LayerParts that are computed again, if not all is.
    unsigned again = 0;

    auto operator<=>(const LayerKind&) const = default;
};

/// In the order of execution.
struct LayerPasses {
    std::vector<LayerStep> forward;
    std::vector<LayerStep> backward;
};

/// The steps on the activations. `counts` are the layer's parameters, and only affect the operations. The model must
/// have an architecture.
LayerPasses activationSteps(const TrainedModel& model, const Setup& setup, LayerKind kind,
                            const ParameterCounts& counts);

/// What one device has of some parameters, before ZeRO: those of a layer, or of a whole stage.
struct ParameterShares {
    /// The dense ones, and then the experts'.
    std::array<double, 2> all{};
    std::array<double, 2> trained{};
    /// Those that a MindSpore job gathers again for recomputation.
    double gatheredAgain = 0;
};

/// Calls `visit` with each collective of dp on these parameters, and with whether it is in the backward pass.
void forEachWeightStep(const Setup& setup, const StageStates& states, const ZeroShards& shards,
                       const ParameterShares& shares, const std::function<void(const LayerStep&, bool)>& visit);

/// The ranks that exchange data along an axis.
SubAxis groupOf(TrafficAxis axis, const Degrees& degrees);

} // namespace shardscope
