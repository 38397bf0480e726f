#pragma once

#include "core/training/adapters.h"
#include "core/training/habits.h"
#include "core/training/request.h"

namespace shardscope {

/// Consecutive layers that compute the same parts again.
struct LayerRun {
    Index layers = 0;
    unsigned again = 0;
};

/// A stage has at most one run for each part, and one without any.
struct LayerRuns {
    std::array<LayerRun, layerPartNames.size() + 1> runs;
    std::size_t count = 0;

    const LayerRun* begin() const { return runs.data(); }
    const LayerRun* end() const { return runs.data() + count; }
    /// It has no layers if there is none.
    const LayerRun& front() const { return runs.front(); }
};

/// A training step with nothing left open.
struct Setup {
    Degrees degrees;
    Schedule schedule;
    const Habits* habits = &paperHabits();
    /// Whether the model is a MindFormers job, and keeps that trainer. It then has the job's element types.
    bool followsJob = false;
    /// None if the run's own sharding gives the model states.
    std::optional<Index> zero;
    /// The groups of dp that copy each other's shards. If it is 0, each group has `ownShardedDp` ranks, or 0 for all.
    Index replicas = 0;
    Index ownShardedDp = 0;
    Index microBatchSize = 1;
    Index sequence = 1;
    bool sequenceParallel = false;
    bool recompute = false;
    /// The trainer's own selective recomputation.
    bool selective = false;
    /// Which layers and parts are recomputed.
    Recomputation recomputation;
    bool plainKernels = false;
    bool keepsScores = false;
    double activationBytes = 2;
    /// Without it, they are layers only if that makes the stages even.
    bool endsAreLayers = false;
    /// Null if all weights are trained.
    std::shared_ptr<const Adapters> adapters;

    /// How many of a stage's layers are recomputed wholly.
    Index recomputedLayers(Index stage, Index layers) const;
    /// The stage's other layers.
    LayerRuns partlyRecomputed(Index stage, Index layers, const Habits& trainer) const;

    /// Of one pass on one device.
    Index tokens() const { return microBatchSize * sequence / (degrees.cp * schedule.pieces); }
    /// The sequences of one step, on all devices.
    Index batch() const { return degrees.dp * microBatchSize * schedule.microBatches; }
    /// Over how many devices the activations outside attention and the MLP are divided.
    Index sequenceShards() const { return sequenceParallel ? degrees.tp : 1; }
    /// The part of dp over which ZeRO shards.
    Index shardedDp() const;
    /// Then no gradients are added up.
    bool runsOnePass() const { return degrees.pp == 1 && schedule.passes() == 1; }
};

/// The request's preset or count, or else `open`, which may be null. Throws InputError.
TrainedModel requestedModel(const TrainingRequest& request, const std::shared_ptr<const ShardedModel>& open);
/// Fills in what the request leaves out. It does not check that the parts fit each other. Throws InputError.
Setup setupFor(const TrainedModel& model, const TrainingRequest& request);
/// Whose rule says what ep and etp may be.
Trainer expertRuleOf(const TrainedModel& model, const Setup& setup);
/// Whether etp follows tp unless it is asked for.
bool etpFollowsTp(const TrainedModel& model, const Setup& setup);
/// Throws InputError, with the figures.
void validateSetup(const TrainedModel& model, const Setup& setup);

/// "dp=2, tp=8, pp=4". It names all that the setup does not get by default.
std::string degreesText(const TrainedModel& model, const Setup& setup);

/// Whether the setup has the degrees and the chunks that the model's run has.
bool isOwnJob(const TrainedModel& model, const Setup& setup);
/// The job that places the layers.
Job jobFor(const TrainedModel& model, const Setup& setup);
/// The setup as the degrees of a target, with the run's own optimizer sharding.
AskedDegrees askedDegreesOf(const TrainedModel& model, const Setup& setup);
bool canLayOut(const TrainedModel& model);
/// The model as MindFormers would lay it out for this setup. Throws InputError if that cannot be predicted.
std::shared_ptr<const ShardedModel> laidOutModel(const TrainedModel& model, const Setup& setup,
                                                 const Progress& progress = {});
/// What makes that job the target of a conversion.
std::string targetText(const TrainedModel& model, const Setup& setup);

} // namespace shardscope
