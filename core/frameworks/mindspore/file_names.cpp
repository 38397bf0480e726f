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
    const std::string name = folder.filename().string();
    if (!name.starts_with(prefix) || name.find_first_not_of(decimalDigits, prefix.size()) != std::string::npos)
        return std::nullopt;
    return numberOf(std::string_view(name).substr(prefix.size()));
}

std::vector<Index> numbersIn(std::string_view text)
{
    std::vector<Index> numbers;
    for (std::size_t at = 0; (at = text.find_first_of(decimalDigits, at)) != std::string_view::npos;) {
        const std::string_view digits = leadingDigits(text.substr(at));
        numbers.push_back(numberOf(digits).value_or(std::numeric_limits<Index>::max()));
        at += digits.size();
    }
    return numbers;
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
