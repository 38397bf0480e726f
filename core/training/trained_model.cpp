#include "core/training/trained_model.h"

#include "core/base/text.h"
#include "core/family/parameter_counts.h"
#include "core/formats/file_kind.h"
#include "core/model/memory.h"
#include "core/targets/rule_layout.h"
#include "core/training/request.h"
#include "core/training/stored_states.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

ParameterCounts countsOfRow(const Architecture& architecture, const WeightRow& row)
{
    const auto elements = static_cast<double>(row.trained ? architecture.elementsOf(row) : 0);
    if (row.split == Split::Experts)
        return {.experts = elements};
    return architecture.family->isCutByTp(row) ? ParameterCounts{.matrices = elements}
                                               : ParameterCounts{.whole = elements};
}

void countParameters(TrainedModel& model)
{
    const Architecture trained = model.architecture->inForm(Form::Training);
    model.layers.resize(model[Setting::Layers]);
    for (const WeightRow& row : trained.rows()) {
        const ParameterCounts counts = countsOfRow(trained, row);
        if (!isInLayer(row.site)) {
            (row.site == Site::Embedding || row.site == Site::Tower ? model.embedding : model.head).add(counts);
            continue;
        }
        for (Index layer = 0; layer < std::ssize(model.layers); ++layer)
            model.layers[layer].add(counts, trained.inLayer(row.site, layer) ? 1 : 0);
        if (trained.has({.row = &row, .layer = 0, .predicts = true, .joined = true}))
            model.head.add(counts, static_cast<double>(model[Setting::PredictionLayers]));
    }
    if (model[Setting::TiedHead] != 0 && trained.head == Head::Tokens)
        model.tiedCopy = countsOfRow(trained, trained.embedding());
    model.parameters = parametersOf(trained);
}

void measureLayers(TrainedModel& model)
{
    const Architecture& architecture = *model.architecture;
    model.hasExperts = architecture.hasExperts() && architecture.layersWith(Site::ExpertLayer) > 0;
    model.hasTower = architecture.hasTower();
    model.knowsActivations = architecture.layersWith(Site::LinearLayer) == 0;
    model.denseLayer = layerSizesOf(architecture, false);
    model.expertLayer = layerSizesOf(architecture, model.hasExperts);
    if (model.hasExperts)
        model.activeShare = real(model[Setting::ActiveExperts]) / real(model[Setting::Experts]);
    model.headProducts =
        model.head.whole + model.head.matrices + model.activeShare * model.head.experts + model.tiedCopy.total();
    if (architecture.head == Head::Tokens || architecture.head == Head::Unknown)
        model.logitsPerToken = real(model[Setting::Vocabulary]);
}

/// `configuration` may be null.
TrainedModel modelWith(std::string title, const std::optional<Architecture>& architecture,
                       const Configuration* configuration)
{
    TrainedModel model{std::move(title)};
    if (architecture && architecture->lacking().empty()) {
        model.architecture = architecture;
        countParameters(model);
        measureLayers(model);
    }
    if (architecture && architecture->head == Head::Unknown)
        model.problems.push_back(
            {.code = "prediction-incomplete",
             .severity = Severity::Warning,
             .file = configuration ? configuration->path().string() : "",
             .message =
                 "names a class whose head Shardscope does not know, so the step leaves the head's weights out"});
    if (configuration && configuration->isQuantized())
        model.problems.push_back(
            {.code = "prediction-incomplete",
             .severity = Severity::Note,
             .file = configuration->path().string(),
             .message = "describes a quantized model, but the step trains all its weights without quantization"});
    if (auto error = configuration ? unusedSettingsError(*configuration, OnMemory) : std::nullopt)
        model.problems.push_back(std::move(*error));
    for (const char* key : {"n_positions", "max_position_embeddings", "seq_length"}) {
        const Json* value = configuration ? optionalMember(configuration->model, key) : nullptr;
        if (value && value->is_number_integer() && *value > 0
            && (*value < model.usualSequence || key == std::string_view("seq_length")))
            model.usualSequence = *value;
    }
    return model;
}

TrainedModel configuredModel(std::string title, const Configuration& configuration)
{
    requireComplete(configuration);
    return modelWith(std::move(title), configuration.builtArchitecture(), &configuration);
}

/// A mesh may have one axis of replicas that shard the weights, and another that only copies them.
Index shardedReplicasOf(const ShardedModel& checkpoint)
{
    Index slices = 1;
    for (const Parameter& parameter : checkpoint.parameters) {
        if (parameter.role == Role::Weight && parameter.isValid())
            slices = std::max(slices, parameter.stages.front().layout->sliceCount());
    }
    return std::min(checkpoint.degrees->dp, ceilDiv(slices, checkpoint.degrees->tp));
}

void takeJob(TrainedModel& trained, const std::shared_ptr<const ShardedModel>& model,
             const std::shared_ptr<const Configuration>& configuration)
{
    const bool ofJob = configuration && configuration->job && configuration->job->trains && configuration->isComplete();
    if (ofJob && configuration->job->trainer == Trainer::Dynamic) {
        trained.job = model->job.value_or(*configuration->job);
        trained.tiedCopy = trained[Setting::PredictionLayers] > 0 ? trained.embedding : trained.tiedCopy;
    } else if (model->provenance.listsSlices() && model->degrees) {
        trained.job.degrees = *model->degrees;
        trained.zeroShards = shardedReplicasOf(*model);
    } else if (model->provenance.isStrategy() && model->degrees) {
        trained.run = model;
    } else if (ofJob && !model->provenance.knowsDevices() && !model->provenance.listsSlices()) {
        trained.run = std::make_shared<const ShardedModel>(predictedModel(configuration, nullptr));
    }
    if (!trained.run)
        return;
    trained.job = trained.run->job.value_or(Job{.degrees = *trained.run->degrees});
    trained.stored = std::make_shared<const StoredStates>(trained.run);
}

/// Whether a finding about a model also casts doubt on its estimate.
bool bearsOnEstimate(const Finding& finding, const TrainedModel& trained, const Configuration* configuration)
{
    // The settings that change the memory have an error of their own.
    if (const auto error = configuration ? unusedSettingsError(*configuration, OnLayouts) : std::nullopt;
        error && error->message == finding.message)
        return false;
    if (finding.code == "prediction-incomplete")
        return finding.severity == Severity::Error
               && std::ranges::count(trained.problems, finding.code, &Finding::code) == 0;
    return finding.severity == Severity::Error || finding.code == "shape-unconfirmed"
           || (trained.run && finding.severity == Severity::Warning);
}

} // namespace

void ParameterCounts::add(const ParameterCounts& other, double times)
{
    whole += times * other.whole;
    matrices += times * other.matrices;
    experts += times * other.experts;
}

TrainedModel namedModel(std::string_view name)
{
    if (const Preset* preset = findPreset(name))
        return configuredModel(preset->title, configurationOf(preset->name, {}, preset->config));
    if (const std::optional<Index> count = parseParameterCount(name))
        return {.title = "A model of unknown shape", .parameters = *count};
    std::vector<std::string> names(presets().size());
    std::ranges::transform(presets(), names.begin(), &Preset::name);
    throw InputError("model-unknown",
                     fmt::format("\"{:.200}\" is not a preset, a number of parameters or a file", name),
                     fmt::format("The presets are {}. Write a number like 7.5B.", fmt::join(names, ", ")));
}

TrainedModel trainedModelOf(const std::shared_ptr<const ShardedModel>& model)
{
    const auto& configuration = model->configuration ? model->configuration : model->savedConfiguration;
    TrainedModel trained = modelWith((model->path.parent_path().filename() / model->path.filename()).string(),
                                     model->architecture, configuration.get());
    if (!trained.architecture)
        trained.parameters = memoryUseOf(*model).parameters.value_or(0);
    if (trained.parameters == 0)
        throw fileError(model->path, "config-incomplete", "does not give the sizes of the model",
                        "Add the model's YAML or config.json with --config, or its weights with --weights.");
    takeJob(trained, model, configuration);
    for (const Finding& finding : model->findings) {
        if (bearsOnEstimate(finding, trained, configuration.get()))
            trained.problems.push_back(finding);
    }
    return trained;
}

TrainedModel openTrainedModel(const OpenRequest& request, const Progress& progress)
{
    if (std::error_code ignored; !std::filesystem::exists(request.path, ignored))
        return namedModel(request.path.string());
    if (request.family)
        addFamily(*request.family);
    if (isConfigurationFile(request.path) && !isYamlName(request.path))
        return configuredModel(request.path.string(), readConfiguration(request.path));
    return trainedModelOf(std::make_shared<const ShardedModel>(openModel(request, progress)));
}

} // namespace shardscope
