#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace shardscope {

std::string listText(std::span<const Index> values)
{
    constexpr std::size_t longest = 20;
    if (values.size() <= longest)
        return fmt::format("[{}]", fmt::join(values, ", "));
    return fmt::format("[{}, …, {}] ({} entries)", fmt::join(values.first(6), ", "), values.back(), values.size());
}

std::string ranksText(std::span<const Rank> ranks)
{
    if (ranks.empty())
        return "none";
    const bool consecutive =
        std::ranges::adjacent_find(ranks, [](Rank a, Rank b) { return b != a + 1; }) == ranks.end();
    if (consecutive && ranks.size() > 4)
        return fmt::format("{}-{}", ranks.front(), ranks.back());
    if (ranks.size() <= 8)
        return fmt::format("{}", fmt::join(ranks, ", "));
    return fmt::format("{}, …, {} ({})", fmt::join(ranks.first(3), ", "), ranks.back(), numberText(std::ssize(ranks)));
}

std::string namedRanks(std::span<const Rank> ranks)
{
    return (ranks.size() == 1 ? "rank " : "ranks ") + ranksText(ranks);
}

std::string numberText(Total number)
{
    std::string digits = fmt::format("{}", number);
    const Index sign = number < 0 ? 1 : 0;
    for (Index at = std::ssize(digits) - 3; at > sign; at -= 3)
        digits.insert(at, ",");
    return digits;
}

std::string countText(Total count, std::string_view noun, std::string_view plural)
{
    if (count != 1 && !plural.empty())
        return fmt::format("{} {}", numberText(count), plural);
    return fmt::format("{} {}{}", numberText(count), noun, count == 1 ? "" : "s");
}

std::string bytesText(Total bytes)
{
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    auto amount = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < units.size(); ++unit)
        amount /= 1024;
    return amount < 100 ? fmt::format("{:.3g} {}", amount, units[unit]) : fmt::format("{:.0f} {}", amount, units[unit]);
}

std::string fractionText(Total part, Total whole)
{
    Total divisor = whole;
    for (Total rest = part; rest != 0;)
        divisor = std::exchange(rest, divisor % rest);
    return whole == divisor ? fmt::format("{}", part / divisor) : fmt::format("{}/{}", part / divisor, whole / divisor);
}

std::string lowerCase(std::string_view text)
{
    std::string lower(text);
    for (char& letter : lower)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return lower;
}

std::string printable(std::string_view text)
{
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto byte = static_cast<unsigned char>(text[at]);
        const auto next = static_cast<unsigned char>(at + 1 < text.size() ? text[at + 1] : 0);
        if (byte < 0x20 || byte == 0x7f) {
            result += fmt::format("\\x{:02x}", byte);
        } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) { // the C1 controls, in UTF-8
            result += fmt::format("\\x{:02x}", next);
            ++at;
        } else {
            result += text[at];
        }
    }
    return result;
}

} // namespace shardscope
