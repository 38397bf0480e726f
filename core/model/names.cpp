#include "core/model/names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <unordered_map>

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

std::string_view prefixOf(std::string_view name)
{
    const std::size_t dot = name.find('.');
    return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

std::size_t editDistance(std::string_view left, std::string_view right)
{
    std::vector<std::size_t> row(right.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : left) {
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const std::size_t replaced = diagonal + (letter == right[at - 1] ? 0 : 1);
            diagonal = row[at];
            row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
        }
    }
    return row.back();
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

Role roleByPrefix(std::string_view name)
{
    static constexpr auto states = std::to_array<std::string_view>(
        {"adam_m", "adam_v", "exp_avg", "exp_avg_sq", "lamb_m", "lamb_v", "moment1", "moment2", "moments", "muon_m"});
    const std::string_view prefix = prefixOf(name);
    if (prefix == "accu_grads")
        return Role::Gradient;
    return std::ranges::find(states, prefix) != states.end() ? Role::OptimizerState : Role::Weight;
}

void assignRoles(Strategy& strategy)
{
    // Per prefix, how many names repeat another parameter's; -1 once one does not.
    std::unordered_map<std::string_view, Index> copies;
    for (Parameter& parameter : strategy.parameters) {
        parameter.role = roleByPrefix(parameter.name);
        const std::string_view prefix = prefixOf(parameter.name);
        if (parameter.role != Role::Weight || prefix.empty())
            continue;
        if (Index& count = copies[prefix]; count >= 0)
            count = strategy.find(std::string_view(parameter.name).substr(prefix.size() + 1)) ? count + 1 : -1;
    }
    for (Parameter& parameter : strategy.parameters) {
        if (const auto found = copies.find(prefixOf(parameter.name)); found != copies.end() && found->second > 1)
            parameter.role = Role::OptimizerState;
    }
}

std::vector<std::string> nearMatches(const Strategy& strategy, std::string_view name)
{
    constexpr std::size_t longest = 200;
    const std::string wanted = lowerCase(name.substr(0, longest));
    const std::size_t tolerated = 1 + wanted.size() / 3;
    std::vector<std::pair<std::size_t, const Parameter*>> scored;
    // Edit distances are costly, so a huge model gets them only for as many names as a large one has.
    Index budget = 50'000;
    for (const Parameter& parameter : strategy.parameters) {
        const std::string other = lowerCase(std::string_view(parameter.name).substr(0, longest));
        const std::size_t gap = std::max(other.size(), wanted.size()) - std::min(other.size(), wanted.size());
        if (other.find(wanted) != std::string::npos) {
            scored.emplace_back(gap, &parameter);
        } else if (gap <= tolerated && budget-- > 0) {
            if (const std::size_t distance = editDistance(wanted, other); distance <= tolerated)
                scored.emplace_back(distance, &parameter);
        }
    }
    std::ranges::sort(scored);
    scored.resize(std::min<std::size_t>(scored.size(), 3));
    std::vector<std::string> names;
    names.reserve(scored.size());
    for (const auto& [distance, parameter] : scored)
        names.push_back(parameter->name);
    return names;
}

} // namespace shardscope
