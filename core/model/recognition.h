#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The family, the naming and the form whose names most weights have. `only` restricts the choice to one family.
/// Without it, only the families that a trainer has its own names for are tried.
/// None unless more than half of the names match, and at least four. The result has no settings yet.
std::optional<Architecture> recogniseNames(const ShardedModel& model, const Family* only = nullptr);

/// Adds the settings that the architecture lacks, as far as the tensors' names and shapes determine them.
void completeFromTensors(Architecture& architecture, const ShardedModel& model);

} // namespace shardscope
