#pragma once

#include "core/base/sizes.h"

#include <optional>
#include <string>
#include <string_view>

namespace shardscope {

/// "[8, 4]"; a long list is abbreviated.
std::string listText(std::span<const Index> values);

/// "0, 2, 4", "0-7" or "0, 4, 8, …, 1020 (256)": never more than a line.
std::string ranksText(std::span<const Rank> ranks);

/// "rank 3" or "ranks 0, 2, 4"
std::string namedRanks(std::span<const Rank> ranks);

/// "1,048,576"
std::string numberText(Total number);

/// "1 device", "8 devices". Give `plural` if it is not the noun plus "s".
std::string countText(Total count, std::string_view noun, std::string_view plural = {});

/// "512 B", "1.5 KiB", "64 MiB"
std::string bytesText(Total bytes);

/// "3/8", "1" or "0", in lowest terms.
std::string fractionText(Total part, Total whole);

std::string lowerCase(std::string_view text);
/// Without the spaces at its ends.
std::string_view trimmed(std::string_view text);

/// None unless all of the text is one integer.
std::optional<Index> integerOf(std::string_view text);

bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts);

/// Replaces every `part`, which must not be empty.
std::string replacedText(std::string_view text, std::string_view part, std::string_view replacement);

/// "a, b, c, d and 12 more"
std::string someOf(std::span<const std::string> names);

/// Writes control characters, and bytes that are not UTF-8, as escapes. A name from a file then cannot steer a
/// terminal, break a line or make an SVG file invalid.
std::string printable(std::string_view text);

/// True only for 0 to 9, in any locale.
constexpr bool isDigit(char letter)
{
    return letter >= '0' && letter <= '9';
}

} // namespace shardscope
