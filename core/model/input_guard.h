#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Throws InputError if `output` is one of the strategy's files or of its attached weights.
void refuseInputAsOutput(const Strategy& strategy, const Path& output);

} // namespace shardscope
