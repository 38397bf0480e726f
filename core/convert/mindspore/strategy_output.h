#pragma once

#include "core/formats/strategy_file.h"
#include "core/model/sharded_model.h"

namespace shardscope {

/// The model's layouts as a strategy file, in the merged form if there are several stages. With `only`, it is
/// the file that the ranks of that stage write.
/// Throws InputError if an entry is invalid, or if MindSpore cannot spell a layout.
std::string strategyBytesOf(const ShardedModel& model, StrategyFormat format, std::optional<Index> only = {});

} // namespace shardscope
