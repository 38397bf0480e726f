#include "core/frameworks/mindspore/file_names.h"

#include "core/base/text.h"

#include <algorithm>
#include <charconv>
#include <limits>

namespace shardscope {
namespace {

constexpr std::string_view decimalDigits = "0123456789";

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

std::pair<std::optional<Index>, std::string_view> splitStagePrefix(std::string_view name)
{
    const std::string_view digits = leadingDigits(name);
    const std::optional<Index> stage = numberOf(digits);
    if (!stage || !name.substr(digits.size()).starts_with('-'))
        return {std::nullopt, name};
    return {stage, name.substr(digits.size() + 1)};
}

} // namespace shardscope
