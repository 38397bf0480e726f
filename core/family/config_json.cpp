#include "core/family/config_json.h"

#include "core/base/text.h"
#include "core/family/job_settings.h"
#include "core/family/rotary.h"
#include "core/formats/file_kind.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// A key of config.json that changes no tensor, and that a job follows.
struct PassedKey {
    /// config.json has the first. A YAML may use any.
    std::vector<std::string_view> names;
    /// transformers refuses a whole number here.
    bool isFloat = false;
    /// The key matters only to families that have this setting.
    Setting needs = Setting::Hidden;
};

const std::vector<PassedKey> passedKeys{
    {{"hidden_act"}},
    {{"rms_norm_eps", "layernorm_epsilon"}, true},
    {{"max_position_embeddings", "max_position_embedding"}},
    {{"bos_token_id"}},
    {{"eos_token_id"}},
    {{"pad_token_id"}},
    {{"norm_topk_prob"}, false, Setting::Experts},
    {{"routed_scaling_factor", "moe_router_topk_scaling_factor"}, true, Setting::KvRank},
    {{"n_group", "moe_router_num_groups"}, false, Setting::KvRank},
    {{"topk_group", "moe_router_group_topk"}, false, Setting::KvRank},
};

/// transformers follows these keys, but MindFormers trains as if they had these values.
constexpr std::string_view ignoredKeys =
    R"({"use_sliding_window": false, "mlp_only_layers": [], "decoder_sparse_step": 1, "rope_interleave": true})";

void writeSizes(Json& config, const Architecture& architecture)
{
    using enum Setting;
    const Family& family = *architecture.family;
    const std::optional<Architecture> stated =
        config.contains("model_type") ? configurationOf({}, {}, config).architecture : std::nullopt;
    std::set<Setting> used{Layers, KvHeads, TiedHead};
    for (const auto& standard : family.standard)
        used.insert(standard.first);
    for (const WeightRow& row : architecture.rows()) {
        for (const Formula& length : architecture.shapeFormula({&row}))
            used.merge(length.unknownsIn({}));
    }
    for (const Setting setting : used) {
        if (!architecture.settings.contains(setting)
            || (stated && stated->settings.contains(setting) && (*stated)[setting] == architecture[setting]))
            continue;
        for (const std::string_view key : keysOf(setting))
            config.erase(key);
        const Index value = architecture[setting];
        Json& written =
            config[setting == Experts && used.contains(SharedExperts) ? "n_routed_experts" : keyOf(setting)];
        if (isSwitch(setting))
            written = value != 0;
        else if (setting != QueryRank || value > 0)
            written = value;
        // That list has one entry for each layer.
        if (setting == Layers)
            config.erase("layer_types");
    }
}

void passKeys(Json& config, const JobSettings& job)
{
    const Architecture& sizes = job.architecture;
    if (sizes.naming().legacy && job.usesDefaults()) {
        config["rms_norm_eps"] = 1e-5;
        config.emplace("max_position_embeddings", job.configuration.model.value("seq_length", Json(2048)));
    }
    for (const auto& [names, isFloat, needs] : passedKeys) {
        const Json* value = job.find(names);
        if (value && sizes.family->standard.contains(needs))
            config[names.front()] = isFloat ? Json(job.number(names, 0)) : *value;
    }
    if (const Json* stated = optionalMember(config, "hidden_act")) {
        const std::string word = lowerCase(jsonString(*stated, "hidden_act"));
        config["hidden_act"] = word.ends_with("swiglu") ? "silu" : word;
    }
    if (const Json* pad = optionalMember(config, "pad_token_id"); pad && *pad >= sizes[Setting::Vocabulary])
        config.erase("pad_token_id");
    if (!job.trains())
        return;
    if (config.value("use_sliding_window", Json()) == true)
        config.erase("layer_types");
    const Json ignored = parseJson(ignoredKeys);
    for (const auto& [key, value] : ignored.items()) {
        if (optionalMember(config, key))
            config[key] = value;
    }
}

void writeRouting(Json& config, JobSettings& job)
{
    const Index chosen = job.architecture[Setting::ActiveExperts];
    if (!job.trains() || !job.architecture.hasExperts())
        return;
    // MindFormers does not normalize the weight of a single expert.
    if (chosen == 1)
        config["norm_topk_prob"] = false;
    if (!job.architecture.hasLatentAttention())
        return;
    if (const Json& own = job.configuration.model; own.contains("n_group") && !statedValue(own, "n_group"))
        config.update({{"n_group", 1}, {"topk_group", 1}});
    const Index groups = configuredCount(config.value("n_group", Json(8)), "n_group", 1, limits::modelSize);
    const Index kept = configuredCount(config.value("topk_group", Json(4)), "topk_group", 1, limits::modelSize);
    if (kept < groups && chosen / kept != 2)
        job.refuse(fmt::format("scores each group of experts by its best {}, but transformers always takes the best 2",
                               chosen / kept));
}

void writeBiases(Json& config, JobSettings& job)
{
    const Family& family = *job.architecture.family;
    const bool onInputs = job.architecture[Setting::QkvBias] != 0;
    const bool legacy = job.architecture.naming().legacy;
    const bool onOutput = legacy && job.architecture[Setting::OutputBias] != 0;
    // Qwen2 is Llama with biases on q, k and v.
    const Family& loadedAs = legacy && onInputs && !onOutput ? *findFamily("qwen2") : family;
    if (config.value("model_type", Json()) != loadedAs.modelType || !config.contains("architectures"))
        config.update({{"model_type", loadedAs.modelType}, {"architectures", Json::array({loadedAs.modelClass})}});
    const bool always = loadedAs.usual.contains(Setting::QkvBias);
    if (!always && (onInputs || config.contains("attention_bias")))
        config["attention_bias"] = onInputs;
    if (always ? !onInputs : onInputs != onOutput)
        job.refuse(fmt::format("has {} on q, k and v, and {} on the attention's output. transformers' {} has no such "
                               "setting",
                               onInputs ? "biases" : "no biases", onOutput ? "one" : "none", loadedAs.title));
}

std::string textOf(const Json& config, const Configuration& configuration)
{
    return config == configuration.pretrained && !configuration.pretrainedText.empty() ? configuration.pretrainedText
                                                                                       : pythonJsonText(config);
}

/// For a family whose config.json Shardscope cannot write. The model's own file serves if it describes the same
/// tensors.
ConfigJson untranslated(const Configuration& job, const Architecture& architecture)
{
    const auto shapesOf = [](const Architecture& model) {
        std::map<std::string, std::optional<Shape>> shapes;
        for (const Weight& weight : model.weights())
            shapes[model.nameOf(weight)] = model.shapeOf(weight);
        return shapes;
    };
    const std::optional<Architecture> stated =
        job.pretrained.is_object() ? configurationOf({}, {}, job.pretrained).architecture : std::nullopt;
    std::vector<Finding> findings;
    if (std::optional<Finding> error = unusedSettingsError(job, OnComputation))
        findings.push_back(std::move(*error));
    if (!stated || shapesOf(*stated) != shapesOf(architecture.inForm(Form::HuggingFace)))
        findings.push_back(
            {.code = "config-untranslatable",
             .file = job.path().string(),
             .message = fmt::format("describes a {} model, for which Shardscope cannot write a config.json",
                                    architecture.family->title),
             .remedy = "Pass the config.json of a Hugging Face model with the same sizes with --config. Or convert to "
                       "unified."});
    return {job.pretrainedText, std::move(findings)};
}

} // namespace

std::string pretrainedConfigJson(const Configuration& configuration, const Architecture& architecture)
{
    if (architecture.family->computesWith.is_null())
        return configuration.pretrainedText;
    Json config = configuration.pretrained;
    writeSizes(config, architecture);
    return textOf(config, configuration);
}

ConfigJson jobConfigJson(const Configuration& job, const Architecture& architecture)
{
    JobSettings settings{job, architecture};
    if (std::optional<Finding> error = unusedSettingsError(job, OnComputation))
        settings.findings.push_back(std::move(*error));
    const bool made = !job.pretrained.is_object();
    if (architecture.family->computesWith.is_null())
        return untranslated(job, architecture);
    Json config = made ? Json::object() : job.pretrained;
    namingFile(job.path(), [&] {
        writeSizes(config, architecture);
        passKeys(config, settings);
        writeRotary(config, settings);
        writeRouting(config, settings);
        writeBiases(config, settings);
    });
    if (made)
        settings.findings.push_back(
            {.code = "config-made",
             .severity = Severity::Note,
             .file = job.path().string(),
             .message = "names no config.json, so one is made from this YAML and MindFormers' defaults",
             .remedy = "If the job had a config.json, pass it with --config."});
    return {textOf(config, job), std::move(settings.findings)};
}

std::string withElementType(std::string text, DType dtype, bool adds)
{
    const std::string word = dtype.name == "bf16" ? "bfloat16" : fmt::format("float{}", bitsOf(dtype));
    bool found = false;
    // Each part of a model, such as its text_config, may name the type again.
    for (const std::string_view key : {"\"dtype\"", "\"torch_dtype\""}) {
        for (std::size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + 1)) {
            const std::size_t value = text.find_first_not_of(": \t\r\n", at + key.size());
            for (const std::string_view old : {"\"bfloat16\"", "\"float16\"", "\"float32\"", "\"float64\""}) {
                if (text.compare(std::min(value, text.size()), old.size(), old) == 0) {
                    text.replace(value + 1, old.size() - 2, word);
                    found = true;
                }
            }
        }
    }
    if (found || !adds)
        return text;
    Json config = parsePythonJson(text);
    config["torch_dtype"] = word;
    return pythonJsonText(config);
}

} // namespace shardscope
