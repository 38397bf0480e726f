#pragma once

#include "core/training/request.h"
#include "core/training/trained_model.h"

namespace shardscope {

/// A training step with nothing left open.
struct Setup {
    Degrees degrees;
    Schedule schedule;
    /// None if the run's own types and sharding give the model states.
    std::optional<Index> zero;
    Index microBatchSize = 1;
    Index sequence = 1;
    bool sequenceParallel = false;
    bool recompute = false;
    bool plainKernels = false;
    /// The job's own details.
    Recomputation recomputation;
    bool keepsScores = false;
    /// Over how many replicas ZeRO shards at most. A PyTorch job may copy its shards to further replicas.
    Index mostZeroShards = limits::devices;

    /// How many of a stage's layers are recomputed.
    Index recomputedLayers(Index stage, Index layers) const;

    /// Of one micro-batch on one device.
    Index tokens() const { return microBatchSize * sequence / degrees.cp; }
    /// The sequences of one step, on all devices.
    Index batch() const { return degrees.dp * microBatchSize * schedule.microBatches; }
    /// Over how many devices the activations outside attention and the MLP are divided.
    Index sequenceShards() const { return sequenceParallel ? degrees.tp : 1; }
};

/// The request's preset or count, or else `open`, which may be null. Throws InputError.
TrainedModel requestedModel(const TrainingRequest& request, const std::shared_ptr<const ShardedModel>& open);
/// Fills in what the request leaves out. It does not check that the parts fit each other. Throws InputError.
Setup setupFor(const TrainedModel& model, const TrainingRequest& request);
/// Throws InputError, with the figures.
void validateSetup(const TrainedModel& model, const Setup& setup);

/// "dp=2, tp=8, pp=4"
std::string degreesText(const Degrees& degrees);

/// Whether the setup has the degrees and the chunks that the model's run has.
bool isOwnJob(const TrainedModel& model, const Setup& setup);
/// The job that places the layers.
Job jobFor(const TrainedModel& model, const Setup& setup);
bool canLayOut(const TrainedModel& model);
/// The model as MindFormers would lay it out for this setup. Throws InputError if that cannot be predicted.
std::shared_ptr<const ShardedModel> laidOutModel(const TrainedModel& model, const Setup& setup,
                                                 const Progress& progress = {});
/// What makes that job the target of a conversion.
std::string targetText(const Setup& setup);

} // namespace shardscope
