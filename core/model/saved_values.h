#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Throws InputError unless the model has a checkpoint whose files belong together.
const Checkpoint& requireCheckpoint(const ShardedModel& model);

/// Throws InputError unless the parameter's entries are valid and the checkpoint holds slices that fit them.
void requireStored(const Parameter& parameter, const Checkpoint& checkpoint);

/// Where the tensor's values are. Throws InputError, also for a name that the checkpoint lacks.
StoredTensor locateTensor(const ShardedModel& model, std::string_view name);

/// Throws InputError if `output` is one of the model's files, or any other strategy or weight file.
void refuseInputAsOutput(const ShardedModel& model, const Path& output);

} // namespace shardscope
