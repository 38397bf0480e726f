#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The last number in a file's name that can be its rank: after "rank", or else at the end of the stem.
std::optional<Rank> rankInName(const Path& path);

/// N for a folder named "rank_N".
std::optional<Rank> rankOfFolder(const Path& folder);

/// The runs of digits in a text.
std::vector<Index> numbersIn(std::string_view text);

/// "1-w" in a merged file is parameter "w" of stage 1.
std::pair<std::optional<Index>, std::string_view> splitStagePrefix(std::string_view name);

/// The role that a name's prefix gives it with MindSpore's and MindFormers' own optimizers.
Role roleByPrefix(std::string_view name);

/// Sets every role. Beside the known prefixes, one counts if all its several names repeat other parameters' names.
void assignRoles(Strategy& strategy);

/// Up to three parameters whose names are close to `name`, the closest first.
std::vector<std::string> nearMatches(const Strategy& strategy, std::string_view name);

} // namespace shardscope
