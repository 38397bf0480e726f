#pragma once

#include "core/model/sharded_model.h"

// Whether a folder holds all of a checkpoint, and nothing else that matters.

namespace shardscope {

/// Gives the checkpoint the record of the conversion that wrote it, if there is one. Returns what the record shows to
/// be missing or doubtful.
std::vector<Finding> takeRecord(Checkpoint& checkpoint);

/// The error for files that the numbers in the other files' names show to be missing.
std::optional<Finding> missingNumberedFiles(const Path& folder, std::span<const Path> files);

/// Adds findings about the weights in an opened folder that the model has not read.
void reportUnreadWeights(ShardedModel& model, const Path& folder);

/// Whether a folder has files that only MindSpore writes, within two levels.
bool hasMindSporeFiles(const Path& folder);

} // namespace shardscope
