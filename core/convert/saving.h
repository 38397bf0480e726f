#pragma once

#include "core/convert/output.h"

namespace shardscope {

/// Names the weight files, gives each whole tensor one, and adds the small files that a loader needs beside them. The
/// tensors of other parts may be missing where the target has ranks. `step` is an epoch and a step, for the names of
/// the files. Throws InputError.
void arrangeOutput(Output& output, const ShardedModel& target, OutputPart part, const TrainingStep& step);

/// The most that a file of whole tensors has, unless one tensor is larger.
inline constexpr Index wholeFileBytes = 5'000'000'000;

} // namespace shardscope
