#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The configuration's model as MindFormers' dynamic graph lays it out for this job. Throws InputError.
ShardedModel dynamicModel(const std::shared_ptr<const Configuration>& configuration, const Job& job,
                          const Progress& progress = {});

} // namespace shardscope
