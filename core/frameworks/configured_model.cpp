#include "core/frameworks/configured_model.h"

#include "core/base/text.h"
#include "core/frameworks/configuration_choice.h"
#include "core/frameworks/mindspore/run.h"
#include "core/targets/rule_layout.h"
#include "core/targets/targets.h"

namespace shardscope {

ShardedModel openConfigured(const OpenRequest& request, const std::shared_ptr<const Configuration>& configuration,
                            const Progress& progress)
{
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
