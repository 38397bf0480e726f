#pragma once

#include "core/base/json.h"
#include "core/formats/strategy_file.h"
#include <string>

namespace shardscope {

/// [0, -1], or [[1, 0], [-1]] for a nested map.
Json tensorMapJson(const MindSporeLayout& written);

/// The layouts and operators of `file` as MindSpore reads them: as JSON if that is its format, and otherwise as
/// protobuf. Every entry must be readable. Throws InputError for a nested map that JSON cannot have.
std::string strategyFileBytes(const StrategyFile& file);

} // namespace shardscope
