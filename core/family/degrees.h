#pragma once

#include "core/base/dtype.h"
#include "core/base/json.h"
#include "core/family/recomputation.h"
#include "core/layout/mesh.h"
#include <optional>
#include <string>
#include <vector>

namespace shardscope {

/// Degrees of parallelism. From slowest to fastest, ranks run through pp, dp, cp and tp.
struct Degrees {
    Index dp = 1;
    Index cp = 1;
    Index tp = 1;
    Index pp = 1;
    /// It adds no devices: the experts are divided over each run of ep neighbouring ranks.
    Index ep = 1;
    /// Into how many shards the optimizer cuts a tile of tp.
    Index op = 1;
    /// Over how many neighbouring ranks each expert is cut. The runs of ep then step over them.
    Index etp = 1;

    Index stageDevices() const { return dp * cp * tp; }
    Index expertReplicas() const { return stageDevices() / (ep * etp); }
    Index devices() const { return stageDevices() * pp; }
    /// "dp 4 × tp 4 × pp 2, ep 4". It leaves out degrees of 1.
    std::string text() const;
    /// The axes of the whole job, without those of size 1. One device has the axis dp.
    Mesh mesh() const;
    /// The name of an axis within a stage, such as "tp", "ep" or "dp_cp". Empty if it is none of the job's.
    std::string nameOf(SubAxis axis, bool ofExperts) const;

    bool operator==(const Degrees&) const = default;
};

/// An object with the keys dp, cp, tp, pp, ep and op. It has etp if experts are cut.
Json degreesJson(const Degrees& degrees);

/// A job's LoRA. The texts are regular expressions for the names of modules.
struct JobAdapter {
    Index rank = 0;
    std::string targets;
    std::string excluded;

    bool operator==(const JobAdapter&) const = default;
};

/// Static, Legacy and Dynamic are the three ways in which MindFormers trains.
enum class Trainer { Megatron, Torchtitan, LaterTorchtitan, DeepSpeed, Static, Legacy, Dynamic };

/// How a job lays out a model. The defaults are MindFormers'.
struct Job {
    Degrees degrees;
    /// Its rule says what ep and etp may be. Megatron's allows all that any other does, so it stands for an unknown
    /// trainer.
    Trainer trainer = Trainer::Megatron;
    /// The part of dp over which FSDP shards the weights, or 0 for all of it. The rest are replicas.
    Index dpShard = 0;
    /// How often the layers go round the stages.
    Index rounds = 1;
    /// For each round and stage, how many layers it has more than an even share. One list serves every round.
    /// Without them the layers stay in their stages, or are spread as evenly as possible.
    std::optional<std::vector<Shape>> offsets;
    /// If the offsets are empty, every stage has this many layers more, until none is left.
    Index commonOffset = 0;
    /// The second round goes from the last stage back to the first, which then has the head.
    bool turnsBack = false;
    /// 0 for no optimizer sharding, and -1 for sharding over all replicas.
    Index optimizerSize = 0;
    /// Smaller weights are not sharded. Without it, a weight that is sharded in the source stays so.
    std::optional<Index> thresholdBytes;
    bool shardsGradients = false;
    /// A legacy model without a pipeline keeps its embedding and head whole.
    bool keepsVocabularyWhole = true;
    bool listsUntrained = true;
    bool trains = true;
    /// It builds the model for inference. A job that only evaluates builds the one for training.
    bool serves = false;
    /// The type in which the weights are kept.
    std::optional<DType> dtype;
    /// That of the embedding, if it differs.
    std::optional<DType> embeddingDtype;

    /// Over how many devices a dynamic graph shards the weights that are no experts, or 0 for dpShard × cp.
    Index denseShard = 0;
    /// Its rank is 0 if the job trains all weights.
    JobAdapter adapter;

    // These change the memory of a step, but no layout.
    /// The sequences of a step. If it is given, the number of micro-batches follows from dp.
    std::optional<Index> globalBatch;
    /// Weights that FSDP has gathered stay so until the backward pass.
    bool keepsGathered = false;
    std::optional<Index> microBatches;
    std::optional<Index> microBatchSize;
    bool sequenceParallel = false;
    bool recomputes = false;
    Recomputation recomputation;
    /// Without flash attention, each layer keeps its attention scores.
    bool keepsScores = false;
    /// All forward passes come before the first backward pass.
    bool usesGPipe = false;
    /// In how many pieces each sequence goes down the pipeline.
    Index sequencePieces = 1;
    /// It computes in f32, and not in 16 bits.
    bool computesWide = false;
    /// The optimizer state is in the host's memory.
    bool offloadsState = false;
    /// The most bytes that the job may use on a device.
    std::optional<Index> memoryLimit;

    /// The devices over which FSDP shards a tile of tp, and an expert.
    Index denseShards() const { return denseShard > 0 ? denseShard : shardedDp() * degrees.cp; }
    Index expertShards() const { return shardedDp() * degrees.cp * degrees.tp / (degrees.ep * degrees.etp); }
    Index shardedDp() const { return dpShard > 0 ? dpShard : degrees.dp; }

    std::optional<DType> dtypeOf(bool ofEmbedding) const
    {
        return ofEmbedding && embeddingDtype ? embeddingDtype : dtype;
    }
    bool operator==(const Job&) const = default;
};

/// What the user asks for, as in "dp=2,tp=8,pp=1". Whatever is left out stays as in the source.
struct AskedDegrees {
    std::optional<Index> dp, cp, tp, pp, ep, etp, op, rounds;
    /// Into how many groups dp falls. ZeRO shards within each, and the groups are copies of each other.
    std::optional<Index> replicas;
    std::optional<std::vector<Shape>> offsets;

    /// Without op. With `cutsExperts`, etp follows tp unless it is asked for.
    Degrees over(const Degrees& own, bool cutsExperts) const;
};

/// Throws InputError.
AskedDegrees parseDegrees(std::string_view text);
InputError degreesError(std::string message);

/// Reads 0, a list of numbers, or a list of such lists. Throws InputError.
std::vector<Shape> parseOffsets(const Json& value);
/// The stage of each layer. Throws InputError if the offsets do not fit.
std::vector<Index> stagesOfLayers(const Job& job, Index layers);

} // namespace shardscope
