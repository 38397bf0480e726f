#pragma once

#include "core/frameworks/block_checkpoint.h"

namespace shardscope::orbax {

/// Gives the tensors the layouts in a _sharding file, if all that are sharded have one mesh. Any other tensor is on
/// every device. Throws InputError.
void takeShardings(BlockCheckpoint& checkpoint, const Json& shardings);

} // namespace shardscope::orbax
