#pragma once

#include "core/frameworks/block_checkpoint.h"

namespace shardscope::deepspeed {

inline constexpr std::string_view modelPattern = "mp_rank_#_model_states.pt";
inline constexpr std::string_view rankModelPattern = "zero_pp_rank_#_mp_rank_#_model_states.pt";
inline constexpr std::string_view optimizerPattern = "zero_pp_rank_#_mp_rank_#_optim_states.pt";
/// The 16 of bf16 is its first number.
inline constexpr std::string_view bf16OptimizerPattern = "bf#_zero_pp_rank_#_mp_rank_#_optim_states.pt";

/// ZeRO 0 to 3, or a universal checkpoint. If the user has opened a model file of ZeRO 0 to 2, it reads the weights in
/// the model files, and not the f32 master weights. Throws InputError if nothing can be shown.
void readZero(BlockCheckpoint& checkpoint, const ReadContext& context);

} // namespace shardscope::deepspeed
