#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/model/edits.h"
#include "core/model/sharded_model.h"

namespace shardscope {

struct OpenRequest {
    Path path;
    /// The checkpoint to attach. Without it, the one in `path` is used.
    std::optional<Path> weights;
    /// Empty for the newest step. One number is the step of any epoch.
    TrainingStep step;
    /// A YAML or a config.json. Without it, a folder's own is used.
    std::optional<Path> config;
    /// How many devices the job has, for files that do not state it.
    std::optional<Index> devices;
    /// What to remove from the start of the tensors' names.
    std::string stripPrefix;
    /// They replace entries of the strategy before the weights are matched with it.
    Edits edits;
    /// A family's file. The family stays known until the program ends.
    std::optional<Path> family;
};

// These read only headers and small samples. They throw InputError if nothing can be shown.

ShardedModel openModel(const OpenRequest& request, const Progress& progress = {});

/// Reads what the command line calls TARGET: a path, a YAML, "merged", "unified", "hf", or degrees such as
/// "dp=2,tp=8,pp=1".
ShardedModel openTarget(const std::string& target, const ShardedModel& source, const Progress& progress = {});

/// For a model that is still being opened, such as a merged target whose saved values are to be verified.
void attachCheckpoint(ShardedModel& model, const Path& path, const Progress& progress = {});

} // namespace shardscope
