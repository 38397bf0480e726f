#pragma once

#include "core/training/placement.h"
#include "core/training/stored_states.h"

namespace shardscope {

/// Over how many devices ZeRO shards the dense weights and the experts.
struct ZeroShards {
    Index dense = 1;
    Index experts = 1;
};

ZeroShards zeroShardsOf(const TrainedModel& model, const Setup& setup);
/// Of a weight that is trained, before any sharding.
RoleAmounts bytesPerParameter(const TrainedModel& model, const Setup& setup, const Habits& habits, Index zero);

/// An adapter is f32, and so are its gradient and Adam's two moments.
constexpr double adapterBytes(Role role)
{
    return role == Role::OptimizerState ? 8 : 4;
}

/// The model states on one device of a stage. Amounts are in bytes.
struct StageStates {
    /// What the device computes with, before ZeRO. The experts' share has another number of replicas.
    double denseParameters = 0;
    double expertParameters = 0;
    /// The same of the parameters that are trained. With LoRA, those are the adapters'.
    double denseTrained = 0;
    double expertTrained = 0;
    /// The ZeRO stage, or the one that the run's own sharding is like.
    Index likeZero = 0;
    RoleAmounts perParameter;

    RoleAmounts states;
    /// For a run's own states, what they would be without optimizer sharding.
    RoleAmounts unshardedStates;
    /// The weights that are sharded between steps, but are whole while they are used, and the bytes of each.
    double gatheredParameters = 0;
    double gatheredBytes = 2;
    /// Whether those are all of the stage's weights, and not only those that are in use.
    bool keepsGathered = false;
    /// Whether it also has whole gradients, in which a pipeline adds up its passes.
    bool addsWholeGradients = false;
    /// The gradients that do not exist before the first backward pass.
    double lateGradients = 0;
    /// For the last reduction, when the activations and the gathered weights are gone.
    double reduceBuffers = 0;
    /// The parameters that the device updates.
    double updated = 0;

    double parameters() const { return denseParameters + expertParameters; }
    double trained() const { return denseTrained + expertTrained; }
    double gathered() const { return gatheredParameters * gatheredBytes; }
};

/// `stored` is null unless the model is a run.
StageStates statesOf(const TrainedModel& model, const Setup& setup, const Habits& habits, const StageContent& stage,
                     const StoredStage* stored);

/// The parameters that a run's stage gathers a second time, for the layers that it recomputes.
double gatheredAgain(const Setup& setup, const StageContent& stage, const StageStates& states);

} // namespace shardscope
