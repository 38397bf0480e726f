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

inline constexpr std::string_view binPattern = "pytorch_model.bin";
inline constexpr std::string_view fullFsdpPattern = "pytorch_model_fsdp.bin";
inline constexpr std::string_view binPartPattern = "pytorch_model-#-of-#.bin";
inline constexpr std::string_view binIndexName = "pytorch_model.bin.index.json";
/// Whole tensors, as transformers and accelerate save them with torch.save.
void readBinFiles(BlockCheckpoint& checkpoint, const ReadContext& context);

inline constexpr std::string_view dTensorPattern = "model_world_size_#_rank_#.pt";
/// One torch.save of DTensors or ShardedTensors for each rank.
void readDTensorFiles(BlockCheckpoint& checkpoint, const ReadContext& context);

} // namespace shardscope::pytorch
