#pragma once

#include "core/check/context.h"
#include "core/frameworks/mindspore/run.h"

namespace shardscope {

/// What one strategy shows by itself: its spellings, names, operators and groups.
void checkEntries(CheckContext& context, const ShardedModel& model);
/// The source's weight files, as MindSpore's converters would read them.
void checkRankFiles(CheckContext& context);
/// What MindSpore would refuse or get wrong in the conversion.
void checkPrediction(CheckContext& context);

} // namespace shardscope
