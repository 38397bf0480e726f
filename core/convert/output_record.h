#pragma once

#include "core/convert/convert.h"

namespace shardscope {

/// The record of a conversion whose output has been laid out. `target` has the tensors of all parts.
/// It reads a few values of the source. Throws InputError.
Record recordOf(const ConvertPlan& plan, const ShardedModel& target);

} // namespace shardscope
