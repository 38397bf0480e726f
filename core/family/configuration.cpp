#include "core/family/configuration.h"
#include "core/base/text.h"
#include "core/family/config_values.h"
#include "core/family/dynamic_job.h"
#include "core/family/layer_kinds.h"
#include "core/family/pretrained_sizes.h"
#include "core/family/static_job.h"
#include "core/formats/file_kind.h"
#include "core/formats/yaml.h"
#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

Configuration readConfigJson(const Path& path)
{
    return namingFile(path, [&] {
        std::string text = InputFile(path).readAll(limits::configurationBytes);
        // transformers refuses a byte order mark.
        text.erase(0, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
        const Json object = parsePythonJson(text);
        if (!object.is_object() || !optionalMember(object, "model_type"))
            throw InputError("config-invalid", "has no model_type, so the kind of model is unknown",
                             "Give the config.json of a Hugging Face model, or a MindFormers YAML.");
        Configuration configuration = configurationOf(path, {}, object);
        configuration.pretrainedPath = path;
        configuration.pretrainedText = std::move(text);
        return configuration;
    });
}

/// The sizes that follow from others.
void deriveSizes(Architecture& architecture, const Json& model, bool ofYaml)
{
    using enum Setting;
    Settings& settings = architecture.settings;
    for (const auto& usual : architecture.family->usual) {
        // Without a YAML, only the tensors' names can tell whether they are fused.
        if (ofYaml || usual.first != FusedLatent)
            settings.insert(usual);
    }
    for (const Setting part : {TiedHead, QkvBias, OutputBias, PredictionLayers})
        settings.emplace(part, 0);
    if (ofYaml)
        settings.emplace(Fused, 0);
    if (!settings.contains(Heads) || !settings.contains(Hidden))
        return;
    settings.emplace(KvHeads, settings[Heads]);
    settings.emplace(HeadSize, std::max<Index>(1, settings[Hidden] / settings[Heads]));
    // transformers builds a model whose default KV heads do not fit, and latent attention has none.
    const bool statesKvHeads =
        std::ranges::any_of(keysOf(KvHeads), [&](std::string_view key) { return model.contains(key); });
    if (settings[Heads] % settings[KvHeads] != 0 && (ofYaml || statesKvHeads) && !architecture.hasLatentAttention())
        throw InputError("config-invalid",
                         fmt::format("{} cannot share {} evenly", countText(settings[Heads], "attention head"),
                                     countText(settings[KvHeads], "KV head")),
                         "Make num_attention_heads a multiple of num_key_value_heads.");
    if (architecture.naming().legacy && ofYaml) {
        const Json* factor = valueAt(model, "ffn_dim_multiplier");
        if (factor && (!factor->is_number() || *factor <= 0 || *factor > 1000))
            throw InputError(
                "config-invalid",
                fmt::format("ffn_dim_multiplier must be a positive number, but is {:.60}", jsonText(*factor)),
                "Correct the value.");
        const auto wide =
            static_cast<Index>((factor ? factor->get<double>() + 0.01 : 1) * static_cast<double>(4 * settings[Hidden]));
        const Index step = countAt(model, "multiple_of", 256);
        settings.emplace(MlpWidth, std::clamp<Index>(ceilDiv(2 * wide / 3, step) * step, 1, limits::modelSize));
    }
}

void takeStandardSizes(Configuration& configuration)
{
    std::vector<std::string> taken;
    for (const auto& [setting, value] : configuration.architecture->family->standard) {
        if (configuration.architecture->settings.emplace(setting, value).second)
            taken.push_back(fmt::format("{} {}", keyOf(setting), value));
    }
    if (!taken.empty())
        configuration.doubts.push_back(
            {.code = "prediction-incomplete",
             .severity = Severity::Note,
             .file = configuration.path().string(),
             .message =
                 fmt::format("leaves out some sizes, so MindFormers' defaults are used: {}", fmt::join(taken, ", ")),
             .remedy = "If the model has other sizes, pass its config.json with --config."});
}

void readPretrained(Configuration& configuration, const Family& family)
{
    std::vector<Setting> assumed;
    Architecture& architecture =
        configuration.architecture.emplace(pretrainedArchitecture(family, configuration.model, assumed));
    deriveSizes(architecture, configuration.model, false);
    const auto doubt = [&](Severity severity, std::string message, std::string remedy) {
        configuration.doubts.push_back({"prediction-incomplete",
                                        severity,
                                        configuration.path().string(),
                                        {},
                                        std::move(message),
                                        std::move(remedy)});
    };
    std::vector<std::string> sizes;
    sizes.reserve(assumed.size());
    for (const Setting setting : assumed)
        sizes.push_back(fmt::format("{} {}", keyOf(setting), architecture[setting]));
    if (!sizes.empty())
        doubt(Severity::Note,
              fmt::format("leaves out some sizes, so transformers' defaults are used: {}", fmt::join(sizes, ", ")),
              "If the model has other sizes, add them.");
    if (configuration.isQuantized())
        doubt(Severity::Note,
              "describes a quantized model. Its weights are listed and counted as they were before quantization",
              "Open the weights to see their real types and sizes.");
    if (architecture.head == Head::Unknown)
        doubt(Severity::Warning,
              "names a class whose head Shardscope does not know, so the head is not listed or counted",
              "Open the weights to see all tensors.");
}

/// `experts` has what a legacy job says of them.
void readArchitecture(Configuration& configuration, const Family& family, const Json& sizes, const Json& experts)
{
    const Form form = configuration.job && configuration.job->serves ? Form::Inference : Form::Training;
    Architecture& architecture = configuration.architecture.emplace(Architecture{&family}.inForm(form));
    // One at a time, because the two may use different keys for one size.
    readSizes(architecture, sizes);
    readSizes(architecture, configuration.ownSettings);
    readSizes(architecture, experts);
    readOwnSettings(architecture, experts.empty() ? configuration.model : experts);
    architecture.settings.erase(Setting::Labels);
    if (configuration.missingFolder.empty())
        takeStandardSizes(configuration);
    deriveSizes(architecture, configuration.model, true);
    if (const Json* frequency = statedValue(configuration.model, "moe_layer_freq");
        frequency && architecture.hasExperts())
        readExpertFrequency(architecture, *frequency);
    if (!experts.empty())
        architecture.settings[Setting::ExpertWidth] = architecture[Setting::MlpWidth];
}

/// A dynamic graph has one order of rows, and always joins the down-projections of latent attention.
void makeDynamic(Architecture& architecture)
{
    using enum Setting;
    for (const auto& [setting, value] :
         Settings{{Dynamic, 1}, {FusedLatent, 1}, {ContiguousQkv, 0}, {InterleavedMlp, 1}})
        architecture.settings[setting] = value;
}

/// Whether the family's rows are those of this model.
bool describes(const Family& family, const Json& model, bool ofYaml)
{
    if (ofYaml ? family.keepsNames() : family.trainerOnly || model.value("num_hidden_layers", Json()) == 0)
        return false;
    return std::ranges::none_of(family.unsupported, [&](std::string_view key) {
        const bool isNegated = key.starts_with("not ");
        const Json* value = statedValue(model, key.substr(isNegated ? 4 : 0));
        return value && (*value == false || *value == 0) == isNegated;
    });
}

Configuration interpret(Configuration configuration, const Json& yaml, const Json& sizes)
{
    const bool ofYaml = yaml.is_object();
    const Json* section = ofYaml ? valueAt(yaml, "model.model_config") : nullptr;
    section = section || !ofYaml ? section : valueAt(yaml, "model");
    const Json own = section && section->is_object() ? *section : Json::object();
    configuration.model = sizes.is_object() ? sizes : Json::object();
    configuration.model.update(own);
    configuration.ownSettings = ofYaml ? own : Json();
    const Json& model = configuration.model;

    const bool legacy = ofYaml && switchAt(yaml, "use_legacy", !yaml.contains("parallelism"));
    configuration.modelType = textAt(model, legacy && own.contains("type") ? "type" : "model_type");
    configuration.dtype = typeAt(model, {"dtype", "torch_dtype"});
    if (const Json* text = optionalMember(model, "text_config"); text && text->is_object() && !configuration.dtype)
        configuration.dtype = typeAt(*text, {"dtype", "torch_dtype"});
    const bool dynamic = ofYaml && yaml.contains("parallelism");
    if (ofYaml && !dynamic)
        configuration.job = staticJobOf(yaml, model, legacy);
    const Family* family = findFamily(configuration.modelType);
    const Json experts = legacy && family == findFamily("llama") ? legacyExpertsOf(yaml) : Json::object();
    family = experts.empty() ? family : findFamily("llama_moe");
    if (family && describes(*family, model, ofYaml) && !(dynamic && family->namings.front().legacy)) {
        if (ofYaml)
            readArchitecture(configuration, *family, sizes, experts);
        else
            readPretrained(configuration, *family);
    }
    std::optional<Architecture>& architecture = configuration.architecture;
    if (dynamic)
        configuration.job = dynamicJobOf(yaml, model, architecture ? (*architecture)[Setting::Layers] : 0);
    if (dynamic && architecture)
        makeDynamic(*architecture);
    if (configuration.job && architecture && !architecture->hasExperts())
        configuration.job->degrees.ep = configuration.job->degrees.etp = 1;
    configuration.unused = unusedSettingsOf(configuration, yaml);
    if (std::optional<Finding> error = unusedSettingsError(configuration, OnLayouts))
        configuration.doubts.insert(configuration.doubts.begin(), std::move(*error));
    return configuration;
}

} // namespace

Architecture Configuration::builtArchitecture() const
{
    Architecture built = *architecture;
    if (!ownSettings.is_object())
        built.settings[Setting::PredictionLayers] = 0;
    return built;
}

bool isYamlName(const Path& path)
{
    const std::string suffix = lowerCase(path.extension().string());
    return suffix == ".yaml" || suffix == ".yml";
}

bool isConfigurationFile(const Path& path)
{
    if (isFolder(path))
        return false;
    if (isYamlName(path) || lowerCase(path.filename().string()) == "config.json")
        return true;
    try {
        return kindOfFile(path) == FileKind::Json && !isMeantAsStrategy(path)
               && parsePythonJson(InputFile(path).readAll(limits::configurationBytes)).contains("model_type");
    } catch (const InputError&) {
        return false;
    }
}

Configuration configurationOf(const Path& path, const Json& yaml, const Json& sizes)
{
    return interpret({.files = {path}, .pretrained = sizes}, yaml, sizes);
}

Configuration readConfiguration(const Path& path, SizesFrom sizes)
{
    std::error_code ignored;
    if (isFolder(path))
        return readConfiguration(path / "config.json");
    if (!isYamlName(path) && (kindOfFile(path) == FileKind::Json || lowerCase(path.extension().string()) == ".json"))
        return readConfigJson(path);

    Configuration configuration;
    const Json yaml = readYamlWithBases(path, configuration.files);
    return namingFile(path, [&] {
        if (std::ranges::none_of(std::array{"model", "parallel_config", "pretrained_model_dir"},
                                 [&](const char* key) { return yaml.contains(key); }))
            throw InputError(
                "file-wrong-kind",
                "is no MindFormers configuration: it has no model, parallel_config or pretrained_model_dir",
                "Give the YAML that the job is started with.");
        const std::string folder = textAt(yaml, "pretrained_model_dir");
        std::optional<Configuration> named;
        for (const Path& candidate : {path.parent_path() / folder / "config.json", Path(folder) / "config.json"}) {
            if (!folder.empty() && !named && !(sizes.other && sizes.preferred)
                && std::filesystem::exists(candidate, ignored))
                named = readConfigJson(candidate);
        }
        const Configuration* other = named ? &*named : sizes.other;
        if (!other) {
            configuration.missingFolder = folder;
            return interpret(configuration, yaml, {});
        }
        configuration.pretrained = other->pretrained;
        configuration.pretrainedPath = other->pretrainedPath;
        configuration.pretrainedText = other->pretrainedText;
        configuration.files.insert(configuration.files.end(), other->files.begin(), other->files.end());
        // The other job's pipeline and row order are not this one's.
        Json base = other->model;
        for (const char* key : {"offset", "pp_interleave_num", "use_contiguous_weight_layout_attention",
                                "use_interleaved_weight_layout_mlp"})
            base.erase(key);
        return interpret(configuration, yaml, base);
    });
}

void requireComplete(const Configuration& configuration)
{
    if (configuration.isComplete())
        return;
    std::vector<std::string_view> keys;
    if (configuration.architecture) {
        for (const Setting setting : configuration.architecture->lacking())
            keys.push_back(keyOf(setting));
    }
    if (!configuration.architecture && !configuration.modelType.empty())
        throw InputError(unknownFamily(configuration, Severity::Error));
    throw fileError(
        configuration.path(), "config-incomplete",
        fmt::format(
            "{}gives no {}",
            configuration.missingFolder.empty()
                ? ""
                : fmt::format("names the pretrained_model_dir \"{}\", which has no config.json. The YAML itself ",
                              configuration.missingFolder),
            keys.empty() ? "model_type" : fmt::format("{}", fmt::join(keys, ", "))),
        isYamlName(configuration.path()) ? "Pass the model's config.json with --config." : "Add what is missing.");
}

Finding unknownFamily(const Configuration& configuration, Severity severity)
{
    // A known family may have classes with other names for their tensors.
    const Json classes = configuration.model.value("architectures", Json());
    const bool isVariant = findFamily(configuration.modelType) && classes.is_array() && !classes.empty();
    return {"family-unknown",
            severity,
            configuration.path().string(),
            {},
            fmt::format("describes a model of {} {:.60}, whose tensors, heads and row orders Shardscope does not know",
                        isVariant ? "the class" : "type",
                        jsonText(isVariant ? classes.front() : Json(configuration.modelType))),
            "Open a strategy or the weights to see the tensors. Or describe the family in a file, and pass that with "
            "--family."};
}

} // namespace shardscope
