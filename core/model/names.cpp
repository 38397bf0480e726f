#include "core/model/names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <unordered_map>

namespace shardscope {
namespace {

std::string_view prefixOf(std::string_view name)
{
    const std::size_t dot = name.find('.');
    return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

/// PyTorch nests the optimizer's dictionary, as in "optimizer.state.layers.0.weight.exp_avg". Megatron puts the kind of
/// state first.
bool isTorchState(std::string_view name)
{
    static constexpr auto marks = std::to_array<std::string_view>(
        {"optimizer.state.", "optimizers.state.", "optim.state.", "optimizer.distributed.", ".param_groups."});
    static constexpr auto ends =
        std::to_array<std::string_view>({".exp_avg", ".exp_avg_sq", ".max_exp_avg_sq", ".momentum_buffer", ".step"});
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    if (!has("state.") && !has("optim") && !has("param_groups"))
        return false;
    return std::ranges::any_of(marks, has)
           || (has("state.") && std::ranges::any_of(ends, [&](std::string_view end) { return name.ends_with(end); }));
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

std::vector<std::string_view> nameParts(std::string_view name)
{
    constexpr std::size_t most = 32;
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; end != std::string_view::npos; name.remove_prefix(std::min(name.size(), end + 1))) {
        end = parts.size() < most ? name.find('.') : std::string_view::npos;
        parts.push_back(name.substr(0, end));
    }
    return parts;
}

std::optional<Index> numberIn(std::string_view part)
{
    Index number = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), number);
    return error == std::errc() && end == part.data() + part.size() && number >= 0 ? std::optional(number)
                                                                                   : std::nullopt;
}

std::optional<Layer> layerOfName(std::string_view name)
{
    for (const std::string_view part : nameParts(name)) {
        if (const std::optional<Index> number = numberIn(part))
            return Layer{name.substr(0, part.data() - name.data()), *number};
    }
    return std::nullopt;
}

std::string patternOf(std::string_view name)
{
    std::string pattern;
    for (const std::string_view part : nameParts(name))
        pattern.append(part.data() == name.data() ? "" : ".").append(numberIn(part) ? "*" : part);
    return pattern;
}

Role roleByPrefix(std::string_view name)
{
    static constexpr auto states = std::to_array<std::string_view>(
        {"adam_m", "adam_v", "exp_avg", "exp_avg_sq", "lamb_m", "lamb_v", "moment1", "moment2", "moments", "muon_m"});
    const std::string_view prefix = prefixOf(name);
    if (prefix == "accu_grads")
        return Role::Gradient;
    return std::ranges::find(states, prefix) != states.end() || isTorchState(name) ? Role::OptimizerState
                                                                                   : Role::Weight;
}

bool isKnownState(std::string_view name)
{
    const std::string_view last = name.substr(name.rfind('.') + 1);
    return roleByPrefix(name) != Role::Weight || last == "expert_load" || last == "fi_accu";
}

bool mayDifferByRank(std::string_view name)
{
    return isKnownState(name) && roleByPrefix(name) != Role::OptimizerState;
}

bool isCounterName(std::string_view name)
{
    const std::string_view last = name.substr(name.rfind('.') + 1);
    return last == name || last.ends_with("step") || last.starts_with("num_") || last.ends_with("_num")
           || last.starts_with("learning_rate") || last == "loss_scale" || last == "scale_sense";
}

void assignRoles(ShardedModel& model)
{
    // Per prefix, how many names repeat another parameter's; -1 once one does not.
    std::unordered_map<std::string_view, Index> repeats;
    for (Parameter& parameter : model.parameters) {
        parameter.role = roleByPrefix(parameter.name);
        const std::string_view prefix = prefixOf(parameter.name);
        if (parameter.role != Role::Weight || prefix.empty())
            continue;
        if (Index& count = repeats[prefix]; count >= 0)
            count = model.find(std::string_view(parameter.name).substr(prefix.size() + 1)) ? count + 1 : -1;
    }
    for (Parameter& parameter : model.parameters) {
        if (const auto found = repeats.find(prefixOf(parameter.name)); found != repeats.end() && found->second > 1)
            parameter.role = Role::OptimizerState;
    }
}

std::vector<std::string> nearMatches(const ShardedModel& model, std::string_view name)
{
    constexpr std::size_t longest = 200;
    const std::string wanted = lowerCase(name.substr(0, longest));
    const std::size_t tolerated = 1 + wanted.size() / 3;
    std::vector<std::pair<std::size_t, const Parameter*>> scored;
    // Edit distances are costly, so a huge model gets them only for as many names as a large one has.
    Index budget = 50'000;
    for (const Parameter& parameter : model.parameters) {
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
