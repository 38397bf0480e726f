#pragma once

#include "core/frameworks/checkpoint_formats.h"

namespace shardscope {

/// The format of blocks at the path, or in one of its folders of steps. Null if there is none. It never throws.
const CheckpointFormat* blockFormatAt(const Path& path, const TrainingStep& step = {});

ShardedModel openBlocks(const OpenRequest& request, const Progress& progress);
/// Gives a model the checkpoint at the path.
void attachBlocks(ShardedModel& model, const Path& path, const Progress& progress);

} // namespace shardscope
