#pragma once

#include "core/check/check.h"

namespace shardscope {

/// Reads every floating-point weight, and warns of NaN and infinite values. The model needs a checkpoint.
CheckResult checkFiniteWeights(const ShardedModel& model, const Progress& progress = {});

} // namespace shardscope
