#include "core/frameworks/configured_model.h"

#include "core/base/text.h"
#include "core/family/dynamic_job.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/configuration_choice.h"
#include "core/frameworks/mindspore/run.h"
#include "core/targets/rule_layout.h"
#include "core/targets/targets.h"
#include <fmt/format.h>

namespace shardscope {

namespace {

/// The YAML of a dynamic graph does not say how many devices the job has.
std::shared_ptr<const Configuration> withDevices(const std::shared_ptr<const Configuration>& configuration,
                                                 std::optional<Index> devices)
{
    if (!configuration->job || configuration->job->trainer != Trainer::Dynamic)
        return configuration;
    Configuration placed = *configuration;
    if (devices)
        placed.job = namingFile(placed.path(), [&] { return onDevices(*placed.job, *devices); });
    else
        placed.doubts.push_back(
            {.code = "prediction-incomplete",
             .severity = Severity::Note,
             .file = placed.path().string(),
             .message = fmt::format(
                 "does not say how many devices the job has, so the fewest that it can run on are assumed: {}",
                 placed.job->degrees.devices()),
             .remedy = "Pass the job's number of devices with --devices."});
    return std::make_shared<const Configuration>(std::move(placed));
}

} // namespace

ShardedModel openConfigured(const OpenRequest& request, const std::shared_ptr<const Configuration>& stated,
                            const Progress& progress)
{
    const std::shared_ptr<const Configuration> configuration = withDevices(stated, request.devices);
    const bool predicts = configuration->job && lowerCase(request.path.extension().string()) != ".json";
    ShardedModel model{.provenance = {predicts ? LayoutSource::Stated : LayoutSource::Whole},
                       .configuration = configuration};
    if (!configuration->architecture && !configuration->modelType.empty()) {
        model.findings.push_back(unknownFamily(*configuration, Severity::Warning));
        if (predicts) {
            model.job = configuration->job;
            model.degrees = model.job->degrees;
            model.stages = {model.degrees->pp, model.degrees->stageDevices()};
        }
    } else if (predicts) {
        model = predictedModel(configuration, nullptr, progress);
        model.mindspore = std::make_shared<const MindSporeRun>();
    } else {
        const bool hasOwnForm = configuration->architecture && !configuration->job;
        if (hasOwnForm)
            model.architecture = configuration->builtArchitecture();
        model = listedTensors(model, hasOwnForm ? configuration->architecture->form : Form::HuggingFace);
        model.origin = Origin::Files;
        model.findings = configuration->doubts;
    }
    model.path = request.path;
    applyEdits(model, request.edits);
    attachWeights(model, request, progress);
    return model;
}

ShardedModel openConfigurationFile(const OpenRequest& request, const Progress& progress)
{
    ShardedModel unused;
    return openConfigured(request, chooseConfiguration(request, unused), progress);
}

} // namespace shardscope
