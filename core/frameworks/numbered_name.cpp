#include "core/frameworks/numbered_name.h"

#include "core/base/text.h"

#include <algorithm>
#include <charconv>

namespace shardscope {

std::string_view leadingDigits(std::string_view text)
{
    return {text.begin(), std::ranges::find_if_not(text, isDigit)};
}

std::optional<Index> numberOf(std::string_view digits)
{
    Index number = 0;
    const bool fits = std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
    return fits ? std::optional(number) : std::nullopt;
}

NumberedName::NumberedName(const Path& path)
{
    const std::string stem = lowerCase(path.stem().string());
    std::string_view rest = stem;
    // MindSpore adds this word to the save that it makes after a crash.
    if (constexpr std::string_view crash = "_breakpoint"; rest.ends_with(crash))
        rest.remove_suffix(crash.size());
    while (!rest.empty()) {
        const std::string_view run = leadingDigits(rest);
        if (!run.empty())
            pattern += '#';
        else if (rest[0] == '#')
            pattern += '?';
        else
            pattern += rest[0];
        if (!run.empty()) {
            digits.emplace_back(run);
            numbers.push_back(numberOf(run).value_or(std::numeric_limits<Index>::max()));
        }
        rest.remove_prefix(std::max<std::size_t>(run.size(), 1));
    }
}

bool NumberedName::hasEpochAndStep() const
{
    return pattern.ends_with("-#_#");
}

bool NumberedName::isIterationFile() const
{
    return pattern.ends_with("-#-#") && digits.back().size() == 7 && digits.rbegin()[1].size() == 7;
}

std::size_t NumberedName::partNumbers() const
{
    if (pattern.ends_with("-#-of-#") || isIterationFile())
        return 2;
    return pattern.ends_with("_part#") || pattern == "part#" ? 1 : 0;
}

std::optional<Rank> NumberedName::rank() const
{
    std::string_view prefix = pattern;
    std::size_t after = 0;
    if (hasEpochAndStep()) {
        // A second job in the same folder adds "_1" to the prefix.
        after = prefix.ends_with("rank_#_#-#_#") ? 3 : 2;
        prefix.remove_suffix(2 * after);
    }
    const bool named = prefix.ends_with("rank_#") || prefix.ends_with("rank-#") || prefix.ends_with("rank#");
    return named ? std::optional(numbers[numbers.size() - 1 - after]) : std::nullopt;
}

std::optional<Shape> numbersInName(const Path& file, std::string_view pattern)
{
    const std::string suffix = lowerCase(file.extension().string());
    if (!pattern.ends_with(suffix))
        return std::nullopt;
    const NumberedName name(file);
    const auto isTooLarge = [](Index number) { return number >= limits::devices; };
    if (name.pattern + suffix != pattern || std::ranges::any_of(name.numbers, isTooLarge))
        return std::nullopt;
    return name.numbers;
}

} // namespace shardscope
