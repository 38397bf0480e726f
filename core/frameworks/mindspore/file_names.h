#pragma once

#include "core/base/files.h"

#include <optional>

namespace shardscope {

/// The number in a file's name that can be its rank: the one after "rank", or else the one at the end of the stem.
std::optional<Rank> rankInName(const Path& path);

/// N for a folder named "rank_N".
std::optional<Rank> rankOfFolder(const Path& folder);

/// A file's name without its suffix, taken apart: "net-1_10.ckpt" has the pattern "net-#_#" and the numbers 1 and 10.
struct NumberedName {
    explicit NumberedName(const Path& path);

    /// In lower case.
    std::string pattern;
    std::vector<Index> numbers;
    /// The numbers as they are written.
    std::vector<std::string> digits;

    /// "<prefix>-<epoch>_<step>", which ModelCheckpoint writes.
    bool hasEpochAndStep() const;
    /// "<prefix>model-<rank>-<count>" with seven digits each, which MindFormers writes.
    bool isIterationFile() const;
    /// How many of the last numbers tell apart the files of one save, as in "net_part1" and "model-00001-of-00002".
    std::size_t partNumbers() const;
    /// N for "<prefix>rank_N" and "<prefix>rank_N-<epoch>_<step>".
    std::optional<Rank> rank() const;
};

/// In a merged strategy, "1-w" is the parameter "w" of stage 1.
std::pair<std::optional<Index>, std::string_view> splitStagePrefix(std::string_view name);

} // namespace shardscope
