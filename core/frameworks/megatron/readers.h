#pragma once

#include "core/frameworks/block_checkpoint.h"

namespace shardscope::megatron {

/// Takes the job's arguments from common.pt, if the checkpoint has that file. A damaged file gives a warning.
void readCommonFile(BlockCheckpoint& checkpoint);

inline constexpr std::array<std::string_view, 3> rankPatterns{"mp_rank_#", "mp_rank_#_#", "mp_rank_#_#_#"};
/// A folder for each rank. The tensors get the names and the stacked layers of torch_dist. Throws InputError if nothing
/// can be shown.
void readRankFolders(BlockCheckpoint& checkpoint, const ReadContext& context);

} // namespace shardscope::megatron
