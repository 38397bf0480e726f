#pragma once

#include "core/check/check.h"
#include "core/family/config_json.h"

namespace shardscope {

/// The config.json that belongs beside the target's tensors, with the source's element type. Only a Hugging Face folder
/// needs one. Other outputs get one if it is certain, so that they can be converted again. Throws InputError.
ConfigJson outputConfigOf(const ShardedModel& source, const ShardedModel& target);

/// The error that the source's fused rows may have another order than Shardscope would assume.
std::optional<Finding> unknownRowOrder(const ShardedModel& source);

/// Compares the config.json in a converted folder with the one that belongs there.
void verifyConfig(const ShardedModel& source, const ShardedModel& target, const Path& folder, CheckResult& result);

} // namespace shardscope
