#pragma once

#include "core/formats/strategy_file.h"
#include "core/model/sharded_model.h"

namespace shardscope {

/// MindSpore tells the format by the suffix. None unless that is .json or .ckpt.
std::optional<StrategyFormat> strategyFormatOf(const Path& path);

/// Writes the model's strategy as one file, atomically. Operators and entries that were not edited stay as the model's
/// own files have them, valid or not. Throws InputError, also if the file would replace or join the model's own.
void saveStrategy(const ShardedModel& model, const Path& path);

} // namespace shardscope
