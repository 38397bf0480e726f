#pragma once

#include "core/base/files.h"
#include "core/frameworks/numbered_name.h"

#include <optional>

namespace shardscope {

/// The number in a file's name that can be its rank: the one after "rank", or else the one at the end of the stem.
std::optional<Rank> rankInName(const Path& path);

/// N for a folder named "rank_N".
std::optional<Rank> rankOfFolder(const Path& folder);

/// In a merged strategy, "1-w" is the parameter "w" of stage 1.
std::pair<std::optional<Index>, std::string_view> splitStagePrefix(std::string_view name);

} // namespace shardscope
