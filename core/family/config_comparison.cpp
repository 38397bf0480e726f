#include "core/family/config_comparison.h"

#include "core/family/rotary.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// Besides its sizes, its rotary positions and its own keys, a family computes with these. The values are the defaults.
constexpr std::string_view commonKeys =
    R"({"model_type": null, "hidden_act": "silu", "rms_norm_eps": 1e-6, "quantization_config": null})";

/// No model computes with these. The rotary keys among them are compared in one spelling.
constexpr auto otherKeys = std::to_array<std::string_view>(
    {"transformers_version", "_name_or_path", "_attn_implementation_autoset", "dtype", "torch_dtype", "use_cache",
     "initializer_range", "auto_map", "rope_theta", "rope_scaling", "rope_parameters", "rotary_emb_base", "rotary_pct",
     "partial_rotary_factor"});

Json sizesOf(const Architecture& architecture)
{
    Settings sizes = architecture.settings;
    std::erase_if(sizes, [&](const auto& size) {
        const bool own = architecture.family->standard.contains(size.first);
        const bool derived = size.first == Setting::HeadSize || size.first == Setting::KvHeads;
        return !own && size.first != Setting::TiedHead && (!derived || architecture.hasLatentAttention());
    });
    return settingsJson(sizes);
}

/// A list of layer types overrides max_window_layers.
Shape slidingLayersOf(const Json& config, Index layers)
{
    const Json types = config.value("layer_types", Json());
    const Json first = config.value("max_window_layers", Json(28));
    Shape sliding;
    for (Index layer = 0; layer < layers; ++layer) {
        const bool listed = types.is_array() && layer < std::ssize(types);
        if (listed ? types[layer] == "sliding_attention" : first <= layer)
            sliding.push_back(layer);
    }
    return sliding;
}

Json familyMeaning(const Json& config, const Architecture& architecture)
{
    Json meaning = parseJson(commonKeys);
    meaning.update(architecture.family->computesWith);
    for (const auto& [key, value] : meaning.items()) {
        if (const Json* stated = optionalMember(config, key))
            value = *stated == "swish" ? Json("silu") : *stated;
    }
    if (meaning.value("use_sliding_window", Json()) == true)
        meaning.update({{"sliding_window", config.value("sliding_window", Json(4096))},
                        {"max_window_layers", config.value("max_window_layers", Json(28))},
                        {"the list of sliding layers", slidingLayersOf(config, architecture[Setting::Layers])}});
    meaning.update(rotaryOf(config));
    meaning.emplace("partial_rotary_factor", 1);
    meaning.update(sizesOf(architecture));
    return meaning;
}

/// The settings of all parts of the model, under names such as "text_config.hidden_size".
void addAllKeys(Json& meaning, const Json& config, const std::string& prefix)
{
    Json own = config;
    for (const std::string_view key : otherKeys)
        own.erase(key);
    own.update(rotaryOf(config));
    for (const auto& [key, value] : own.items()) {
        if (value.is_object() && key.ends_with("_config"))
            addAllKeys(meaning, value, prefix + key + '.');
        else
            meaning[prefix + key] = value;
    }
}

/// None unless it is known which keys the family computes with.
std::optional<Architecture> understoodArchitecture(const Json& config)
{
    std::optional<Architecture> architecture = configurationOf({}, {}, config).architecture;
    return architecture && architecture->family->computesWith.is_object() ? architecture : std::nullopt;
}

Json meaningOf(const Json& config, bool onlySizes)
{
    if (const std::optional<Architecture> architecture = understoodArchitecture(config))
        return onlySizes ? sizesOf(*architecture) : familyMeaning(config, *architecture);
    Json meaning = Json::object();
    addAllKeys(meaning, config, "");
    return meaning;
}

} // namespace

ConfigComparison compareConfigs(const Json& expected, const Json& actual, bool onlySizes)
{
    const Json wanted = meaningOf(expected, onlySizes);
    const Json found = meaningOf(actual, onlySizes);
    const bool known = understoodArchitecture(expected).has_value();
    ConfigComparison comparison;
    for (const auto& [key, value] : wanted.items()) {
        if (const Json other = found.value(key, Json()); other != value)
            comparison.differences.push_back(fmt::format(
                "{} is {:.40} instead of {:.40}", key, other.is_null() ? "missing" : jsonText(other), jsonText(value)));
    }
    for (const auto& [key, value] : found.items()) {
        if (!wanted.contains(key) && known && !onlySizes && !isSettingKey(key))
            comparison.differences.push_back(fmt::format("{} is added, with {:.40}", key, jsonText(value)));
        else if (!wanted.contains(key))
            comparison.unjudged.push_back(key);
    }
    return comparison;
}

} // namespace shardscope
