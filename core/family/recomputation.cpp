#include "core/family/recomputation.h"

#include "core/base/text.h"
#include "core/family/config_values.h"
#include "core/family/settings.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

bool isListOfPatterns(const Json& value)
{
    return value.is_array() && !value.empty() && std::ranges::all_of(value, &Json::is_string);
}

/// A number of layers for each stage, or such a list for each round. An empty result stands for all layers.
Shape layersByStage(const Json& value, std::string_view key, Index stages)
{
    if (!value.is_array())
        return configuredSwitch(value, key) ? Shape() : Shape(stages);
    Shape layers(stages);
    const auto add = [&](Index stage, const Json& count) {
        const Index whole = count == true ? limits::layers : 0;
        layers[stage] += count.is_boolean()
                             ? whole
                             : configuredCount(count, fmt::format("each number of {}", key), 0, limits::layers);
    };
    for (const Json& round : std::ranges::any_of(value, &Json::is_array) ? value : Json::array({value})) {
        for (Index stage = 0; stage < (round.is_array() ? std::min(std::ssize(round), stages) : stages); ++stage)
            add(stage, round.is_array() ? round[stage] : round);
    }
    return layers;
}

/// Each pattern with its layers. `usual` is the pattern that a switch or a list of numbers stands for.
Json layersByPattern(const Json& selection, const char* usual)
{
    if (selection.is_object())
        return selection;
    if (!isListOfPatterns(selection))
        return {{usual, selection}};
    Json all;
    for (const Json& pattern : selection)
        all[pattern.get<std::string>()] = true;
    return all;
}

} // namespace

void Recomputation::choose(LayerPart part, const Shape& counts)
{
    if (!counts.empty() && std::ranges::max(counts) == 0)
        return;
    Shape& chosen = parts.try_emplace(part, counts).first->second;
    if (counts.empty())
        chosen.clear();
    for (std::size_t stage = 0; stage < chosen.size(); ++stage)
        chosen[stage] = std::max(chosen[stage], counts[stage]);
}

std::optional<unsigned> partOfModule(std::string_view pattern)
{
    static const std::map<std::string_view, unsigned> byName{{"core_attention", AttentionCore},
                                                             {"flash_attention", AttentionCore},
                                                             {"attention", Attention},
                                                             {"self_attention", Attention},
                                                             {"mlp", Mlp},
                                                             {"feed_forward", Mlp},
                                                             {"reshape", 0},
                                                             {"cast", 0}};
    const std::string_view name = pattern.substr(pattern.rfind('.') + 1);
    if (const auto found = byName.find(name); found != byName.end())
        return found->second;
    if (name.ends_with("norm"))
        return 0;
    if (containsAny(pattern, {"feed_forward", "mlp"}) && containsAny(name, {"mul", "silu", "swiglu", "activat"})
        && !containsAny(name, {"matmul"}))
        return MlpProducts;
    return std::nullopt;
}

Recomputation staticRecomputationOf(const Json& yaml, const Json& model, Index stages)
{
    Recomputation read;
    const auto valueOf = [&](const char* key) {
        const Json* value = valueAt(yaml, key);
        return value && *value != "None" ? *value : Json(false);
    };
    constexpr const char* whole = "recompute_config.recompute";
    read.layers = layersByStage(valueOf(whole), whole, stages);
    // MindFormers passes the first on only if all layers are recomputed, the second only to ChatGLM, and
    // mp_comm_recompute to no model.
    read.slicesInputs = switchAt(yaml, "recompute_config.recompute_slice_activation", false) && read.layers.empty();
    read.gathersAgain = switchAt(yaml, "recompute_config.parallel_optimizer_comm_recompute", false)
                        && textAt(model, "type") == "ChatGLM2Config";

    constexpr const char* selected = "recompute_config.select_recompute";
    for (const Json chosen = layersByPattern(valueOf(selected), "mlp.mul"); const auto& entry : chosen.items()) {
        if (const unsigned part = partOfModule(entry.key()).value_or(0))
            read.choose(static_cast<LayerPart>(part), layersByStage(entry.value(), selected, stages));
    }
    // A norm's collective is the gather of sequence parallelism.
    constexpr const char* gathered = "recompute_config.select_comm_recompute";
    for (const Json chosen = layersByPattern(valueOf(gathered), "norm"); const auto& entry : chosen.items()) {
        if (entry.key().ends_with("norm"))
            read.choose(SequenceGathers, layersByStage(entry.value(), gathered, stages));
    }
    return read;
}

std::vector<std::string> unknownModulesIn(const Json& selection)
{
    std::vector<std::string> unknown;
    for (const Json chosen = layersByPattern(selection, "mlp"); const auto& entry : chosen.items()) {
        if (!partOfModule(entry.key()))
            unknown.push_back(entry.key());
    }
    return unknown;
}

} // namespace shardscope
