#include "core/model/names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

namespace shardscope {
namespace {

std::string_view prefixOf(std::string_view name)
{
    const std::size_t dot = name.find('.');
    return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::ranges::find(words, word) != words.end();
}

std::string_view lastPartOf(std::string_view name)
{
    return name.substr(name.rfind('.') + 1);
}

bool isStatePrefix(std::string_view prefix)
{
    return isAmong(prefix, {"adam_m",    "adam_v",       "exp_avg", "exp_avg_sq",     "max_exp_avg_sq",
                            "exp_inf",   "lamb_m",       "lamb_v",  "moment1",        "moment2",
                            "moments",   "momentum_buf", "muon_m",  "accum_update",   "main_param",
                            "mean_grad", "mean_square",  "vhat",    "pma_weight_ema", "pma_weight_sma"});
}

/// Adafactor and CAME join the kind of state and the weight's name with an underscore. Empty for other names.
std::string_view weightOfFactoredState(std::string_view name)
{
    for (const std::string_view kind :
         {"exp_avg_sq_row_", "exp_avg_sq_col_", "exp_avg_insta_row_", "exp_avg_insta_col_", "exp_avg_sq_"}) {
        if (name.starts_with(kind))
            return name.substr(kind.size());
    }
    return {};
}

/// PyTorch nests the optimizer's dictionary, as in "optimizer.state.layers.0.weight.exp_avg". This gives what follows
/// the dictionary's own keys. It is empty for other names.
std::string_view withinTorchState(std::string_view name)
{
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    if (!has("state.") && !has("optim") && !has("param_groups."))
        return {};
    const bool endsLikeState =
        isAmong(lastPartOf(name), {"exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "step", "square_avg",
                                   "acc_delta", "exp_inf", "grad_avg", "mu_product", "row_var", "col_var"})
        || ((has(".weight.") || has(".bias."))
            && isAmong(lastPartOf(name), {"sum", "ax", "eta", "mu", "prev", "step_size", "variance"}));
    bool inOptimizer = false;
    for (const std::string_view part : nameParts(name)) {
        const std::size_t next = part.data() - name.data() + part.size() + 1;
        if (next < name.size()
            && (part == "param_groups" || (part == "state" && (inOptimizer || endsLikeState))
                || (part == "distributed" && inOptimizer)))
            return name.substr(next);
        inOptimizer =
            inOptimizer || part.find("optim") != std::string_view::npos || isAmong(part, {"opt", "opt_state"});
    }
    return {};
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
    const std::optional<Index> number = integerOf(part);
    return number >= 0 ? number : std::nullopt;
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
    const std::string_view prefix = prefixOf(name);
    if (prefix == "accu_grads")
        return Role::Gradient;
    return isStatePrefix(prefix) || prefix == "opt_state" || !withinTorchState(name).empty() ? Role::OptimizerState
                                                                                             : Role::Weight;
}

bool hasAmbiguousStatePrefix(std::string_view name)
{
    return isAmong(prefixOf(name), {"accum", "ax", "ax_", "linear", "moment", "prev", "stat", "step_size"});
}

std::string_view statePrefixOf(std::string_view name)
{
    const std::string_view prefix = prefixOf(name);
    return name.substr(0, prefix == "accu_grads" || isStatePrefix(prefix) ? prefix.size() + 1 : 0);
}

std::string_view weightNameOf(const Parameter& parameter)
{
    const std::string_view name = parameter.name;
    if (parameter.role == Role::Weight)
        return name;
    const std::string_view known = weightNameOf(name);
    return known.size() < name.size() ? known : name.substr(name.find('.') + 1);
}

std::string_view weightNameOf(std::string_view name)
{
    if (const std::string_view prefix = statePrefixOf(name); !prefix.empty())
        return name.substr(prefix.size());
    if (const std::string_view weight = weightOfFactoredState(name); !weight.empty())
        return weight;
    const std::string_view rest = withinTorchState(name);
    // Megatron puts the kind of state before the weight's name, and PyTorch puts it after.
    if (isAmong(prefixOf(rest), {"exp_avg", "exp_avg_sq", "fp32_param"}))
        return rest.substr(rest.find('.') + 1);
    return rest.empty() ? name : rest.substr(0, rest.rfind('.'));
}

std::string strippedName(std::string_view name, std::string_view prefix)
{
    const std::size_t start = name.starts_with(prefix) ? 0 : weightNameOf(name).data() - name.data();
    std::string_view rest = name.substr(start);
    if (prefix.empty() || !rest.starts_with(prefix))
        return std::string(name);
    rest.remove_prefix(prefix.size());
    // "net" takes the dot of "net.w" with it, and leaves "network.w" alone.
    if (rest.starts_with('.'))
        rest.remove_prefix(1);
    else if (std::isalnum(static_cast<unsigned char>(prefix.back())) != 0)
        return std::string(name);
    return std::string(rest.empty() ? name : name.substr(0, start)).append(rest);
}

bool isKnownState(std::string_view name)
{
    return roleByPrefix(name) != Role::Weight || !weightOfFactoredState(name).empty()
           || isAmong(lastPartOf(name), {"expert_load", "fi_accu", "tokens_per_expert"})
           || name.starts_with("rng_state")
           || isAmong(prefixOf(name), {"train_state", "lr_scheduler", "lr_schedulers", "grad_scaler", "dataloader"});
}

bool mayDifferByRank(std::string_view name)
{
    return isKnownState(name) && roleByPrefix(name) != Role::OptimizerState && weightOfFactoredState(name).empty();
}

bool isCounterName(std::string_view name)
{
    const std::string_view last = lastPartOf(name);
    if (last.starts_with("learning_rate") || last.starts_with("scale_window"))
        return true;
    return !layerOfName(name)
           && isAmong(last, {"step",
                             "steps",
                             "global_step",
                             "step_num",
                             "cur_step_num",
                             "afactor_step",
                             "iteration",
                             "iter_num",
                             "epoch",
                             "epoch_num",
                             "cur_epoch_num",
                             "global_batch_size",
                             "consumed_samples",
                             "lr",
                             "momentum",
                             "beta1_power",
                             "beta2_power",
                             "loss",
                             "lm_loss",
                             "aux_loss",
                             "mtp_loss",
                             "indexer_loss",
                             "loss_scale",
                             "scale_sense",
                             "current_iterator_step",
                             "last_overflow_iterator_step",
                             "list_index"});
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
