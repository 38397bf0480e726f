#pragma once

#include "core/frameworks/block_checkpoint.h"

namespace shardscope::orbax {

inline constexpr std::string_view metadataPattern = "_metadata";
/// One item of a checkpoint, with or without OCDBT, in zarr 2 or 3. Throws InputError if nothing can be shown.
void readOrbax(BlockCheckpoint& checkpoint, const ReadContext& context);

} // namespace shardscope::orbax
