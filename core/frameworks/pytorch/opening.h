#pragma once

#include "core/frameworks/frameworks.h"

namespace shardscope::pytorch {

/// Also true for the formats that are only recognised: Orbax's, and Megatron's files for each rank.
bool isCheckpoint(const Path& path);
ShardedModel openCheckpoint(const OpenRequest& request, const Progress& progress);
void attachCheckpoint(ShardedModel& model, const Path& path, const Progress& progress);

} // namespace shardscope::pytorch
