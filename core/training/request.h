#pragma once

#include "core/base/json.h"
#include "core/training/schedule.h"

namespace shardscope {

/// A training step as the user asks for it. What is left out follows the model's own job, or has its default.
struct TrainingRequest {
    /// A preset's name, a number of parameters, or a path. In the window, it is empty for the open model.
    std::string model;
    /// "dp=2, tp=8, pp=4"
    std::string degrees;
    std::optional<Index> zero;
    std::optional<Index> microBatches;
    std::optional<Index> microBatchSize;
    std::optional<Index> sequence;
    std::optional<ScheduleKind> schedule;
    std::optional<Index> chunks;
    std::optional<bool> sequenceParallel;
    std::optional<bool> recompute;
    /// Norms and SwiGLU keep all that transformers' own layers keep, and not only what fused kernels need.
    bool plainKernels = false;
    /// The name of a row of habits. It is empty for the model's own trainer, or for an unknown one.
    std::string trainer;
    /// How many layers of each stage are recomputed.
    std::optional<Index> recomputedLayers;
    /// The trainer's own selective recomputation, in the layers that are not wholly recomputed.
    std::optional<bool> selectiveRecompute;
    /// The rank of LoRA on all linear layers. With 0, all weights are trained.
    std::optional<Index> lora;
    /// In how many pieces each sequence goes down the pipeline.
    std::optional<Index> sequencePieces;
    /// The embedding and the head each take the place of a layer in the pipeline.
    std::optional<bool> endsAreLayers;

    bool operator==(const TrainingRequest&) const = default;
};

Json requestJson(const TrainingRequest& request);
/// Throws InputError.
TrainingRequest requestFromJson(const Json& json);

/// A configuration file that is compiled in.
struct Preset {
    std::string name;
    std::string title;
    Json config;
    /// A job that shows the model well.
    TrainingRequest example;
};

/// By family, and then by size.
const std::vector<Preset>& presets();
/// Letter case and punctuation do not matter. Null if there is none.
const Preset* findPreset(std::string_view name);

/// "64GiB", "80 GB" or a number of bytes. Throws InputError.
double parseBytes(std::string_view text);
/// "7.5B", "350M" or "7500000000". None for other text. Throws InputError for an impossible count.
std::optional<Index> parseParameterCount(std::string_view text);

} // namespace shardscope
