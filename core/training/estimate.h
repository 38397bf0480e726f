#pragma once

#include "core/model/memory.h"
#include "core/training/activations.h"

namespace shardscope {

enum class TrafficAxis : std::uint8_t { Tp, Cp, Ep, Dp, Pp };
inline constexpr std::array<std::string_view, 5> trafficAxisNames{"tp", "cp", "ep", "dp", "pp"};

/// One device of a stage. Amounts are in bytes.
struct StageEstimate {
    /// Ascending.
    Ranges layers;
    Index expertLayers = 0;
    Index recomputedLayers = 0;
    /// What the device computes with, before ZeRO. The experts' share has another number of replicas.
    double denseParameters = 0;
    double expertParameters = 0;
    RoleAmounts states;
    /// For a run's own states, what they would be without optimizer sharding.
    RoleAmounts unshardedStates;
    /// Weights that are sharded between steps, but are whole while they are used.
    double gathered = 0;
    /// With ZeRO 3, whether those are all of the stage's weights, and not those of two layers.
    bool keepsGathered = false;

    /// Of one chunk and one micro-batch, and the most of those that are alive at once.
    double chunkActivations = 0;
    Index alive = 0;
    /// Of the loss, for one micro-batch.
    double headActivations = 0;
    Index headsAlive = 0;
    /// Of the one layer that is being recomputed.
    double recomputed = 0;
    /// What the device receives in a step, by TrafficAxis.
    std::array<double, 5> traffic{};

    double parameters() const { return denseParameters + expertParameters; }
    double activations() const;
    double peak() const { return states.total() + gathered + activations(); }
};

struct StepEstimate {
    Setup setup;
    /// Bytes per parameter before any sharding.
    RoleAmounts perParameter;
    /// What the last layer keeps, and its bytes for one micro-batch on one device. Without sizes there are none.
    KeptBytes kept;
    std::optional<double> layerActivations;
    std::vector<StageEstimate> stages;
    /// Over how many devices ZeRO shards the dense weights and the experts.
    Index denseShards = 1;
    Index expertShards = 1;
    /// What all devices together receive from other hosts in a step. None if that includes unknown activations.
    std::optional<double> betweenHosts;
    /// False if the model's strategy lists no optimizer state, so that the peak lacks it.
    bool countsState = true;
    /// False if the peak lacks the activations of a vision tower, which depend on the images.
    bool countsAllActivations = true;
    /// Whether the model has an error, so that the peak may be too high or too low.
    bool doubtful = false;

    /// None if the peak does not decide that.
    std::optional<bool> fits(double capacity) const;

    Index fullestStage() const;
    double peak() const { return stages[fullestStage()].peak(); }
    /// On the busiest device.
    double traffic(TrafficAxis axis) const;
};

/// Throws InputError unless the setup is valid.
StepEstimate estimateStep(const TrainedModel& model, const Setup& setup, Index devicesPerHost,
                          const Progress& progress = {});

/// Whether a ZeRO stage shards what has this role.
bool zeroShards(Index zero, Role role);

} // namespace shardscope
