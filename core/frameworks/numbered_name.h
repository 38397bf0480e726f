#pragma once

#include "core/base/files.h"

#include <optional>

namespace shardscope {

std::string_view leadingDigits(std::string_view text);
/// The number with which the text begins. None if there is none, or if it is too large.
std::optional<Index> numberOf(std::string_view digits);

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

/// The numbers in a file's name, if the name has the pattern. The pattern is in lower case and has the suffix. Each #
/// stands for a number below the limit of devices.
std::optional<Shape> numbersInName(const Path& file, std::string_view pattern);

} // namespace shardscope
