#pragma once

#include "core/frameworks/block_checkpoint.h"
#include "core/frameworks/numbered_name.h"

// These throw InputError if nothing can be shown. Each gives all tensors their layouts, or none.

namespace shardscope::pytorch {

inline constexpr std::string_view dcpPattern = "__#_#.distcp";
inline constexpr std::string_view rankMetadataPattern = "__#.metadata";
/// torch.distributed.checkpoint
void readDcp(BlockCheckpoint& checkpoint, const ReadContext& context);

inline constexpr std::string_view shardPattern = "shard-#-model-#-of-#.safetensors";
/// What HuggingFaceStorageWriter saves.
void readSafetensorShards(BlockCheckpoint& checkpoint, const ReadContext& context);

inline constexpr std::string_view dTensorPattern = "model_world_size_#_rank_#.pt";
/// One torch.save of DTensors for each rank.
void readDTensorFiles(BlockCheckpoint& checkpoint, const ReadContext& context);

} // namespace shardscope::pytorch
