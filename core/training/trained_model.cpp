#include "core/training/trained_model.h"

#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/model/memory.h"
#include "core/targets/rule_layout.h"
#include "core/training/request.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// A variant of a family has the family's layers, whatever its head and its buffers are.
std::optional<Architecture> layersOfVariant(const Configuration& configuration)
{
    const Family* family = findFamily(configuration.modelType);
    if (!family || !family->keepsNames())
        return std::nullopt;
    Json sizes = configuration.model;
    sizes["model_type"] = family->modelType;
    return namingFile(configuration.path(), [&] { return configurationOf({}, {}, sizes).architecture; });
}

void countParameters(TrainedModel& model)
{
    const Architecture& architecture = *model.architecture;
    const Architecture trained = architecture.inForm(Form::Training);
    ParameterCounts prediction;
    for (const WeightRow& row : trained.rows()) {
        if (!trained.applies(row) || !row.trained)
            continue;
        ParameterCounts counts;
        const auto elements = static_cast<double>(trained.elementsOf(row));
        if (row.split == Split::Experts)
            counts.experts = elements;
        else if (row.split == Split::Rows || row.split == Split::Columns)
            counts.matrices = elements;
        else
            counts.whole = elements;
        for (const auto& [site, sum] : {std::pair(Site::Embedding, &model.embedding),
                                        {Site::EveryLayer, &model.denseLayer},
                                        {Site::EveryLayer, &model.expertLayer},
                                        {Site::DenseLayer, &model.denseLayer},
                                        {Site::ExpertLayer, &model.expertLayer},
                                        {Site::FinalNorm, &model.head},
                                        {Site::Head, &model.head},
                                        {Site::PredictionLayer, &prediction}})
            sum->add(counts, row.site == site ? 1 : 0);
    }
    const Index layers = model[Setting::Layers];
    prediction.add(model.denseLayers() < layers ? model.expertLayer : model.denseLayer);
    model.head.add(prediction, static_cast<double>(model[Setting::PredictionLayers]));
    model.tiedCopy.matrices = model[Setting::TiedHead] != 0 ? model.embedding.matrices : 0;
    const auto total = [](const ParameterCounts& counts) { return static_cast<Total>(counts.total()); };
    model.parameters = total(model.embedding) + total(model.head) + total(model.denseLayer) * model.denseLayers()
                       + total(model.expertLayer) * (layers - model.denseLayers());
}

/// `configuration` may be null.
TrainedModel modelWith(std::string title, const std::optional<Architecture>& architecture,
                       const Configuration* configuration)
{
    TrainedModel model{std::move(title)};
    if (architecture && architecture->lacking().empty()) {
        model.architecture = architecture;
        countParameters(model);
    }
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
    return modelWith(std::move(title), configuration.architecture, &configuration);
}

/// A mesh may have one axis of replicas that shard the weights, and another that only copies them.
Index zeroShardsOf(const ShardedModel& checkpoint)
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
    if (model->provenance.listsSlices() && model->degrees) {
        trained.job.degrees = *model->degrees;
        trained.zeroShards = zeroShardsOf(*model);
    } else if (model->provenance.isStrategy() && model->degrees) {
        trained.run = model;
    } else if (ofJob && !model->provenance.knowsDevices() && !model->provenance.listsSlices()) {
        trained.run = std::make_shared<const ShardedModel>(predictedModel(configuration, nullptr));
    }
    if (trained.run)
        trained.job = trained.run->job.value_or(Job{.degrees = *trained.run->degrees});
}

/// Whether a finding about a model also casts doubt on its estimate.
bool bearsOnEstimate(const Finding& finding, const TrainedModel& trained)
{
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

Index TrainedModel::denseLayers() const
{
    const Index layers = (*this)[Setting::Layers];
    return architecture && architecture->hasExperts() ? std::min((*this)[Setting::DenseLayers], layers) : layers;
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
    const std::optional<Architecture> architecture =
        model->architecture || !configuration ? model->architecture : layersOfVariant(*configuration);
    TrainedModel trained = modelWith((model->path.parent_path().filename() / model->path.filename()).string(),
                                     architecture, configuration.get());
    if (!trained.architecture)
        trained.parameters = memoryUseOf(*model).parameters.value_or(0);
    if (trained.parameters == 0)
        throw fileError(model->path, "config-incomplete", "does not give the sizes of the model",
                        "Add the model's YAML or config.json with --config, or its weights with --weights.");
    takeJob(trained, model, configuration);
    for (const Finding& finding : model->findings) {
        if (bearsOnEstimate(finding, trained))
            trained.problems.push_back(finding);
    }
    return trained;
}

TrainedModel openTrainedModel(const OpenRequest& request, const Progress& progress)
{
    if (std::error_code ignored; !std::filesystem::exists(request.path, ignored))
        return namedModel(request.path.string());
    if (isConfigurationFile(request.path) && !isYamlName(request.path))
        return configuredModel(request.path.string(), readConfiguration(request.path));
    return trainedModelOf(std::make_shared<const ShardedModel>(openModel(request, progress)));
}

} // namespace shardscope
