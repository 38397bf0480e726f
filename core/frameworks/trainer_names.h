#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// If the model has the names of Megatron or torchtitan, and the configuration is of a family whose rows are known
/// there, this gives it its configuration and its translation. `arguments` are Megatron's.
bool translateNames(ShardedModel& model, const std::shared_ptr<const Configuration>& configuration,
                    const std::map<std::string, Index, std::less<>>& arguments, const Progress& progress);

/// Only a trainer's own files are translated, since a copy lacks the arguments that can forbid that. So a copy with the
/// trainer's names contradicts even the right configuration. This gives those findings a remedy that says so.
void explainTrainerNames(ShardedModel& model);

} // namespace shardscope
