#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The source's model as transformers lays it out, by its family's plan for tensor parallelism. With op, FSDP shards
/// the tiles. Throws InputError.
ShardedModel plannedModel(const ShardedModel& source, const Job& job, const Progress& progress = {});

} // namespace shardscope
