#include "core/model/recognition.h"

#include <algorithm>
#include <map>

namespace shardscope {
namespace {

/// Solves formula = length, if exactly one setting is unknown. No formula has a setting twice in a product.
bool solve(const Formula& formula, Index length, Settings& settings)
{
    const std::set<Setting> unknown = formula.unknownsIn(settings);
    if (unknown.size() != 1 || length > limits::modelSize * limits::layers)
        return false;
    const auto valueAt = [&](Index guess) {
        Settings tried = settings;
        tried[*unknown.begin()] = guess;
        return *formula.valueFor(tried);
    };
    const Index rest = length - valueAt(0);
    const Index slope = valueAt(1) - valueAt(0);
    if (slope <= 0 || rest <= 0 || rest % slope != 0 || rest / slope > limits::modelSize)
        return false;
    settings[*unknown.begin()] = rest / slope;
    return true;
}

/// "layers.12.w1" gives "layers..w1".
std::string withoutIndices(std::string_view name)
{
    std::string kind;
    for (const char letter : name) {
        if (letter < '0' || letter > '9' || !kind.ends_with('.'))
            kind += letter;
    }
    return kind;
}

} // namespace

std::optional<Architecture> recogniseNames(const ShardedModel& model, const Family* only)
{
    constexpr std::size_t enough = 4096;
    // One name stands for all that differ from it only in the number of a layer or an expert.
    std::map<std::string, std::vector<std::string_view>> kinds;
    Index sampled = 0;
    // An odd step, so that the sample does not fall in with the layers.
    for (std::size_t at = 0; at < model.parameters.size(); at += model.parameters.size() / enough | 1) {
        const Parameter* weight = model.weightOf(model.parameters[at]);
        if (!weight)
            continue;
        const std::string_view name = weight->name;
        ++sampled;
        kinds[withoutIndices(name)].push_back(name);
    }

    std::optional<Architecture> best;
    Index most = std::max<Index>(3, sampled / 2);
    for (const Family& family : only ? std::span(only, 1) : families()) {
        for (const Form form : {Form::Training, Form::HuggingFace}) {
            const Architecture candidate{.family = &family, .form = form, .recognised = true};
            Index matches = 0;
            for (const auto& [kind, names] : kinds)
                matches += candidate.find(names.front()) ? std::ssize(names) : 0;
            if (matches > most)
                best = candidate;
            most = std::max(most, matches);
        }
    }
    return best;
}

void completeFromTensors(Architecture& architecture, const ShardedModel& model)
{
    std::map<std::pair<const WeightRow*, std::size_t>, const Parameter*> examples;
    Index layers = 0;
    for (const Parameter& parameter : model.parameters) {
        const std::optional<Weight> weight =
            parameter.role == Role::Weight ? architecture.find(parameter.name) : std::nullopt;
        if (weight)
            examples.try_emplace({weight->row, weight->piece}, &parameter);
        layers = weight && !weight->predicts ? std::max(layers, weight->layer + 1) : layers;
    }
    if (layers > 0 && layers <= limits::layers)
        architecture.settings.emplace(Setting::Layers, layers);
    for (const auto& [kind, parameter] : examples) {
        for (const Condition condition : kind.first->when) {
            const bool ofNames = condition.setting == Setting::Fused || condition.setting == Setting::FusedLatent;
            if ((ofNames && architecture.form != Form::HuggingFace) || condition.setting == Setting::QkvBias)
                architecture.settings.emplace(condition.setting, condition.on ? 1 : 0);
        }
    }
    for (bool solved = true; solved;) {
        solved = false;
        for (const auto& [kind, parameter] : examples) {
            const std::vector<Formula> formulas = architecture.shapeFormula(*architecture.find(parameter->name));
            const std::optional<Shape>& shape = parameter->tensor.shape;
            for (std::size_t dim = 0; shape && shape->size() == formulas.size() && dim < formulas.size(); ++dim)
                solved = solve(formulas[dim], (*shape)[dim], architecture.settings) || solved;
        }
    }
}

} // namespace shardscope
