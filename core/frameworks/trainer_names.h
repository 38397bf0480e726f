#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// If the model has the names of Megatron or torchtitan, and the configuration is of a family whose rows are known
/// there, this gives it its configuration and its translation. `arguments` are Megatron's.
bool translateNames(ShardedModel& model, const std::shared_ptr<const Configuration>& configuration,
                    const std::map<std::string, Index, std::less<>>& arguments, const Progress& progress);

} // namespace shardscope
