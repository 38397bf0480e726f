#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <utility>

namespace shardscope {
namespace {

/// The code point and its length in bytes. For text that is not UTF-8 it gives the first byte, and length 0.
std::pair<std::uint32_t, int> firstCharacter(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text[0]);
    const int length = std::countl_one(lead);
    if (length < 2 || length > 4 || length > std::ssize(text))
        return {lead, length == 0 ? 1 : 0};
    std::uint32_t letter = lead & (0x7fU >> length);
    for (const unsigned char next : text.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80)
            return {lead, 0};
        letter = letter << 6 | (next & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 3> smallest{0x80, 0x800, 0x10000};
    const bool valid = letter >= smallest[length - 2] && letter <= 0x10ffff && (letter < 0xd800 || letter > 0xdfff);
    return valid ? std::pair(letter, length) : std::pair<std::uint32_t, int>(lead, 0);
}

} // namespace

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
        digits.insert(at, 1, ',');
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

std::string replacedText(std::string_view text, std::string_view part, std::string_view replacement)
{
    std::string result;
    for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part)) {
        result.append(text.substr(0, at)).append(replacement);
        text.remove_prefix(at + part.size());
    }
    return result.append(text);
}

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view spaces = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    return text.substr(0, text.find_last_not_of(spaces) + 1);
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
    while (!text.empty()) {
        const auto [letter, length] = firstCharacter(text);
        const bool steersDirection = (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
        if (length == 0 || letter < 0x20 || (letter >= 0x7f && letter < 0xa0))
            result += fmt::format("\\x{:02x}", letter);
        else if (letter == 0xfffe || letter == 0xffff || steersDirection)
            result += fmt::format("\\u{:04x}", letter);
        else
            result += text.substr(0, length);
        text.remove_prefix(std::max(length, 1));
    }
    return result;
}

std::string someOf(std::span<const std::string> names)
{
    constexpr std::size_t most = 4;
    const std::string more = names.size() > most ? fmt::format(" and {} more", numberText(names.size() - most)) : "";
    return fmt::format("{}{}", fmt::join(names.first(std::min(most, names.size())), ", "), more);
}

std::optional<Index> integerOf(std::string_view text)
{
    Index number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

bool containsAny(std::string_view name, std::initializer_list<std::string_view> parts)
{
    return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

} // namespace shardscope
