#include "core/family/config_json.h"
#include "core/base/text.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// A key of config.json that changes what the model computes, but no tensor.
struct PassedKey {
    std::string_view name;
    /// What a YAML may call it instead.
    std::string_view other;
};

constexpr auto passedKeys = std::to_array<PassedKey>({
    {"hidden_act"},
    {"rms_norm_eps", "layernorm_epsilon"},
    {"rope_theta", "theta"},
    {"rope_theta", "rotary_base"},
    {"rope_scaling"},
    {"max_position_embeddings", "max_position_embedding"},
    {"bos_token_id"},
    {"eos_token_id"},
    {"pad_token_id"},
    {"norm_topk_prob"},
    {"routed_scaling_factor", "moe_router_topk_scaling_factor"},
    {"n_group", "moe_router_num_groups"},
    {"topk_group", "moe_router_group_topk"},
    {"use_sliding_window"},
    {"sliding_window"},
    {"max_window_layers"},
});

/// MindFormers knows only the keys from before transformers 5. transformers reads both.
void useOlderKeys(Json& config)
{
    if (const Json* type = optionalMember(config, "dtype"))
        config["torch_dtype"] = Json(*type);
    config.erase("dtype");
    Json rope = config.value("rope_parameters", Json());
    if (!rope.is_object() || !rope.contains("rope_theta"))
        return;
    config["rope_theta"] = rope["rope_theta"];
    rope.erase("rope_theta");
    if (rope.value("rope_type", Json("default")) != "default")
        config["rope_scaling"] = rope;
    config.erase("rope_parameters");
}

void passYamlKeys(Json& config, const Configuration& configuration)
{
    for (const auto& [name, other] : passedKeys) {
        for (const std::string_view key : {name, other}) {
            if (const Json* value = key.empty() ? nullptr : optionalMember(configuration.model, key))
                config[name] = *value;
        }
    }
}

void writeSizes(Json& config, const Architecture& architecture)
{
    using enum Setting;
    const Family& family = *architecture.family;
    const std::optional<Architecture> stated =
        config.contains("model_type") ? configurationOf({}, {}, config).architecture : std::nullopt;
    std::set<Setting> used{Layers, KvHeads, TiedHead};
    for (const auto& standard : family.standard)
        used.insert(standard.first);
    for (const WeightRow& row : family.rows) {
        for (const Formula& length : architecture.shapeFormula({&row}))
            used.merge(length.unknownsIn({}));
    }
    for (const Setting setting : used) {
        const bool outdated = setting == Experts && config.contains("num_local_experts");
        if (!architecture.settings.contains(setting)
            || (stated && !outdated && stated->settings.contains(setting)
                && (*stated)[setting] == architecture[setting]))
            continue;
        for (const std::string_view key : keysOf(setting))
            config.erase(key);
        const Index value = architecture[setting];
        config[setting == Experts && used.contains(SharedExperts) ? "n_routed_experts" : keyOf(setting)] =
            isSwitch(setting)                    ? Json(value != 0)
            : setting == QueryRank && value == 0 ? Json()
                                                 : Json(value);
        // That list has one entry for each layer.
        if (setting == Layers)
            config.erase("layer_types");
    }
    if (!family.usual.contains(QkvBias) && architecture[QkvBias] != (stated ? (*stated)[QkvBias] : 0))
        config["attention_bias"] = architecture[QkvBias] != 0;
}

} // namespace

Json configJsonOf(const Configuration& configuration, const std::optional<Architecture>& architecture,
                  std::optional<DType> dtype, std::vector<Finding>& doubts)
{
    const auto doubt = [&](Severity severity, std::string message, std::string remedy) {
        doubts.push_back(
            {"config-made", severity, configuration.path().string(), {}, std::move(message), std::move(remedy)});
    };
    const bool made = !configuration.pretrained.is_object();
    Json config = made ? Json::object() : configuration.pretrained;
    if (made && architecture && architecture->family->legacy)
        config = {{"rms_norm_eps", 1e-5},
                  {"max_position_embeddings", configuration.model.value("seq_length", Json(2048))}};
    useOlderKeys(config);
    passYamlKeys(config, configuration);
    if (architecture) {
        writeSizes(config, *architecture);
        config.emplace("model_type", architecture->family->modelType);
        config.emplace("architectures", Json::array({architecture->family->modelClass}));
    }
    if (dtype)
        config["torch_dtype"] = dtype->name == "bf16" ? "bfloat16" : fmt::format("float{}", bitsOf(*dtype));

    if (made)
        doubt(Severity::Note,
              "names no config.json, so one is made from this YAML. Keys that the YAML leaves out get the defaults of "
              "transformers",
              "If the model has a config.json, pass it with --config.");
    const Json* method = optionalMember(configuration.model, "extend_method");
    if (method && lowerCase(jsonText(*method)) != "\"none\"" && !optionalMember(config, "rope_scaling"))
        doubt(Severity::Warning,
              fmt::format("scales its positions with extend_method {}, but the config.json that is written does not",
                          jsonText(*method)),
              "Add rope_scaling to that file, or pass the model's config.json with --config.");
    if (architecture && config.value("attention_bias", Json()) == true
        && !architecture->family->usual.contains(Setting::QkvBias)
        && (*architecture)[Setting::QkvBias] != (*architecture)[Setting::OutputBias])
        doubt(Severity::Warning,
              "gives biases to only some of the attention's projections, but config.json has one switch for all four",
              "transformers will report the other biases as missing. Check that it starts them at zero.");
    return config;
}

} // namespace shardscope
