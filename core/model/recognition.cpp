#include "core/model/recognition.h"
#include "core/family/wrappers.h"
#include "core/model/scales.h"

#include <algorithm>
#include <map>

namespace shardscope {
namespace {

/// Finds the one unknown setting with which the formula gives this length, and adds it to the settings.
/// It takes the formula for a straight line in that setting, which two points determine.
bool solve(const Formula& formula, Index length, Settings& settings)
{
    const std::set<Setting> unknown = formula.unknownsIn(settings);
    if (unknown.size() != 1 || length > limits::modelSize * limits::layers)
        return false;
    const auto valueAt = [&](Index guess) {
        Settings tried = settings;
        tried[*unknown.begin()] = guess;
        return formula.valueFor(tried).value_or(0);
    };
    const Index rest = length - valueAt(0);
    const Index slope = valueAt(1) - valueAt(0);
    if (slope <= 0 || rest <= 0 || rest % slope != 0 || rest / slope > limits::modelSize
        || valueAt(rest / slope) != length)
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

std::vector<Architecture> candidatesAmong(const Family* only)
{
    std::vector<Architecture> candidates;
    for (const Family& family : families()) {
        if (only ? &family != only : family.keepsNames())
            continue;
        for (std::size_t naming = 0; naming < family.namings.size(); ++naming) {
            if (!family.namings[naming].keepsNames)
                candidates.push_back({.family = &family, .recognised = true, .namingIndex = naming});
        }
        if (only || !family.trainerOnly)
            candidates.push_back({.family = &family, .form = Form::HuggingFace, .recognised = true});
    }
    return candidates;
}

/// Only the tensors show how the experts are stored.
void readExpertForm(Architecture& architecture, const Weight& weight, const std::optional<Shape>& shape)
{
    Settings& settings = architecture.settings;
    if (architecture.form == Form::Training && !architecture.naming().legacy && shape && shape->size() == 3)
        settings[Setting::Dynamic] = 1;
    if (architecture.form != Form::HuggingFace)
        return;
    settings[Setting::PackedExperts] = weight.joined ? 1 : 0;
    Architecture turned = architecture;
    turned.settings[Setting::TurnedExperts] = 1;
    if (architecture.family->turnsExperts && shape != architecture.shapeOf(weight) && shape == turned.shapeOf(weight))
        architecture = std::move(turned);
}

} // namespace

std::optional<Architecture> recogniseNames(const ShardedModel& model, const Family* only)
{
    // The match is tried once for each kind of name, because a model has thousands of layers and experts.
    struct Kind {
        std::string_view example;
        Index count = 0;
    };
    std::map<std::string, Kind> kinds;
    Index sampled = 0;
    // Layers repeat after an even number of tensors more often than not, so an odd step meets more kinds.
    constexpr std::size_t enough = 4096;
    const std::size_t step = (model.parameters.size() / enough) | 1;
    for (std::size_t at = 0; at < model.parameters.size(); at += step) {
        if (const Parameter* weight = model.weightOf(model.parameters[at]); weight && !isAdapterTensor(weight->name)) {
            ++kinds.try_emplace(withoutIndices(weight->name), Kind{weight->name}).first->second.count;
            ++sampled;
        }
    }
    const bool quantized = model.configuration && model.configuration->isQuantized();
    std::optional<Architecture> best;
    Index most = std::max<Index>(3, sampled / 2);
    for (const Architecture& candidate : candidatesAmong(only)) {
        Index matches = 0;
        for (const auto& [pattern, kind] : kinds) {
            if (candidate.find(kind.example) || (quantized && quantizedWeightOf(candidate, kind.example)))
                matches += kind.count;
        }
        if (matches > most) {
            best = candidate;
            most = matches;
        }
    }
    return best;
}

void completeFromTensors(Architecture& architecture, const ShardedModel& model)
{
    std::map<std::pair<const WeightRow*, std::size_t>, const Parameter*> examples;
    Index layers = 0;
    bool predicts = false;
    for (const Parameter& parameter : model.parameters) {
        const std::optional<Weight> weight =
            parameter.role == Role::Weight ? architecture.find(parameter.name) : std::nullopt;
        if (!weight)
            continue;
        if (examples.try_emplace({weight->row, weight->piece}, &parameter).second
            && weight->row->split == Split::Experts)
            readExpertForm(architecture, *weight, parameter.tensor.shape);
        predicts = predicts || weight->predicts;
        if (!weight->predicts)
            layers = std::max(layers, weight->layer + 1);
    }
    if (layers > 0 && layers <= limits::layers)
        architecture.settings.emplace(Setting::Layers, layers);
    // transformers keeps the number of prediction layers in config.json, but does not build or save them.
    if (architecture.form == Form::HuggingFace && !predicts && architecture[Setting::PredictionLayers] > 0)
        architecture.settings[Setting::PredictionLayers] = 0;
    // A row that is there shows that its conditions hold. Hugging Face's names are the same for fused rows.
    for (const auto& [kind, parameter] : examples) {
        for (const Condition condition : kind.first->when) {
            const bool ofNames = condition.setting == Setting::Fused || condition.setting == Setting::FusedLatent
                                 || condition.setting >= Setting::FirstOwn;
            if ((ofNames && architecture.form != Form::HuggingFace) || condition.setting == Setting::QkvBias)
                architecture.settings.emplace(condition.setting, condition.on ? 1 : 0);
        }
    }
    // One size can make another solvable: the hidden size gives the heads, for example.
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
