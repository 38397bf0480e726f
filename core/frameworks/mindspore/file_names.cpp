#include "core/frameworks/mindspore/file_names.h"

#include "core/base/text.h"

#include <algorithm>
#include <charconv>
#include <limits>

namespace shardscope {
namespace {

constexpr std::string_view decimalDigits = "0123456789";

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

} // namespace

std::optional<Rank> rankInName(const Path& path)
{
    const std::string stem = lowerCase(path.stem().string());
    std::size_t at = stem.find_last_not_of(decimalDigits) + 1;
    if (const std::size_t word = stem.rfind("rank"); word != std::string::npos)
        at = std::min(stem.find_first_not_of("_-", word + 4), stem.size());
    return numberOf(leadingDigits(std::string_view(stem).substr(at)));
}

std::optional<Rank> rankOfFolder(const Path& folder)
{
    constexpr std::string_view prefix = "rank_";
    const std::string name = lowerCase((folder.has_filename() ? folder : folder.parent_path()).filename().string());
    if (!name.starts_with(prefix) || name.find_first_not_of(decimalDigits, prefix.size()) != std::string::npos)
        return std::nullopt;
    return numberOf(std::string_view(name).substr(prefix.size()));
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
        pattern += !run.empty() ? '#' : rest[0] == '#' ? '?' : rest[0];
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

std::pair<std::optional<Index>, std::string_view> splitStagePrefix(std::string_view name)
{
    const std::string_view digits = leadingDigits(name);
    const std::optional<Index> stage = numberOf(digits);
    if (!stage || !name.substr(digits.size()).starts_with('-'))
        return {std::nullopt, name};
    return {stage, name.substr(digits.size() + 1)};
}

} // namespace shardscope
