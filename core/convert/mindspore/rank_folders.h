#pragma once

#include "core/convert/output.h"

namespace shardscope {

/// Arranges the output as a run: checkpoint/rank_N and strategy/, as MindFormers resumes from them.
void arrangeRankFolders(Output& output, const ShardedModel& target, const TrainingStep& step);

} // namespace shardscope
