#include "core/model/description.h"
#include "core/base/text.h"
#include "core/family/divisibility.h"
#include "core/model/contradictions.h"
#include "core/model/names.h"
#include "core/model/parallelism.h"
#include "core/model/recognition.h"
#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

std::optional<Architecture> architectureOf(const ShardedModel& model, bool serves)
{
    const Configuration* configuration = model.configuration.get();
    const bool known = configuration && configuration->architecture;
    if (configuration && !known && !configuration->modelType.empty())
        return std::nullopt;
    std::optional<Architecture> found = recogniseNames(model, known ? configuration->architecture->family : nullptr);
    if (!found)
        return std::nullopt;
    Architecture architecture = known ? *configuration->architecture : *found;
    architecture.namingIndex = found->namingIndex;
    architecture = architecture.inForm(serves && found->form == Form::Training ? Form::Inference : found->form);
    completeFromTensors(architecture, model);
    return architecture;
}

/// Whether the tensors may rightly have names that the family's rows do not know. A class with another head may keep
/// its layers elsewhere, and MindSpore's models of a family that keeps its names have names of their own.
bool isOtherVariant(const ShardedModel& model, const Architecture& architecture)
{
    const bool mayBe =
        architecture.head == Head::Unknown || (architecture.family->keepsNames() && model.provenance.isStrategy());
    return mayBe && !recogniseNames(model, architecture.family);
}

/// The configuration's degrees where they fit the layouts, and otherwise those that can be inferred.
void findDegrees(ShardedModel& model)
{
    std::optional<Job> job = model.configuration ? model.configuration->job : std::nullopt;
    if (!model.provenance.knowsDevices() || model.parameters.empty()) {
        // Whole tensors that were joined from tiles have the row orders of that job.
        if (job && model.architecture)
            model.architecture->tiles = job->degrees.tp;
        return;
    }
    Degrees degrees = likeliestDegrees(model, job ? job->degrees.cp : 1);
    if (job && job->trainer == Trainer::Dynamic)
        job->degrees.dp = std::max<Index>(1, model.stages.devicesEach / (job->degrees.cp * job->degrees.tp));
    // The layouts of these experts do not show which cut is ep's.
    if (job && (job->trainer == Trainer::Dynamic || job->degrees.etp > 1)
        && degrees.stageDevices() % (job->degrees.ep * job->degrees.etp) == 0) {
        degrees.ep = job->degrees.ep;
        degrees.etp = job->degrees.etp;
    }
    if (job && !contradictsJob(model, degrees, *job))
        model.job = job;
    else if (job)
        degrees = likeliestDegrees(model);
    if (model.job || explainsMost(model, degrees))
        setDegrees(model, degrees);
}

} // namespace

void setDegrees(ShardedModel& model, const Degrees& degrees)
{
    model.degrees = degrees;
    if (!model.architecture)
        return;
    model.architecture->tiles = degrees.tp;
    model.architecture->expertTiles = std::max<Index>(1, degrees.stageDevices() / degrees.ep);
}

void checkDegrees(ShardedModel& model)
{
    if (!model.architecture || !model.degrees)
        return;
    const Architecture& architecture = *model.architecture;
    for (IndivisibleSize& found : indivisibleSizes(architecture, *model.degrees)) {
        const Setting size = found.size;
        Finding& finding = found.finding;
        if (std::ranges::count(model.findings, finding.code, &Finding::code) > 0)
            continue;
        finding.file = model.path.string();
        if (!architecture.family->keepsNames())
            finding.remedy.insert(0, "MindFormers refuses such a job. ");
        for (const Parameter& parameter : model.parameters) {
            const std::optional<Weight> weight =
                parameter.role == Role::Weight ? architecture.find(parameter.name) : std::nullopt;
            const auto uses = [&](const Formula& length) { return length.unknownsIn({}).contains(size); };
            if (weight && weight->row->split != Split::Whole && weight->row->split != Split::Router
                && weight->row->trained && std::ranges::any_of(architecture.shapeFormula(*weight), uses))
                finding.parameters.push_back(parameter.name);
        }
        if (!finding.parameters.empty())
            model.findings.insert(model.findings.begin(), std::move(finding));
    }
}

void takeConfiguredType(Parameter& parameter, std::optional<DType> ofWeights)
{
    if (parameter.tensor.dtype || !ofWeights
        || (parameter.storage != Storage::Unknown && parameter.storage != Storage::Absent))
        return;
    parameter.tensor.dtype = parameter.role == Role::OptimizerState ? parseDType("f32") : ofWeights;
    parameter.typeConfigured = true;
}

void describeModel(ShardedModel& model, std::shared_ptr<const Configuration> configuration, bool serves,
                   const Progress& progress)
{
    if (configuration && configuration->architecture && isOtherVariant(model, *configuration->architecture)) {
        Configuration unknown = *configuration;
        unknown.architecture.reset();
        configuration = std::make_shared<const Configuration>(std::move(unknown));
    }
    model.configuration = std::move(configuration);
    model.architecture = architectureOf(model, serves);
    const bool ofMindSpore = !model.provenance.listsSlices();
    if (ofMindSpore)
        findDegrees(model);
    if (model.configuration && !model.parameters.empty())
        fitToConfiguration(model, progress);
    // The rest is about MindSpore's axes and MindFormers' rules.
    if (!ofMindSpore)
        return;
    if (model.degrees)
        nameAxes(model, progress);
    // The compiler has accepted these degrees, so sizes that were only recognised must not refute them.
    if (model.architecture && !model.architecture->recognised)
        checkDegrees(model);

    const std::optional<Job> job = model.configuration ? model.configuration->job : std::nullopt;
    model.shardsGradients = model.job && model.job->shardsGradients;
    for (Parameter& parameter : model.parameters) {
        if (job && model.architecture) {
            const std::optional<Weight> weight =
                job->embeddingDtype ? model.architecture->find(weightNameOf(parameter)) : std::nullopt;
            takeConfiguredType(parameter, job->dtypeOf(weight && weight->row->site == Site::Embedding));
        }
        if (parameter.role == Role::Gradient && parameter.storage == Storage::Slices
            && parameter.stages.front().layout->optimizerShards() > 1)
            model.shardsGradients = true;
    }
}

void takeSourceSizes(const ShardedModel& source, ShardedModel& target)
{
    if (!source.architecture || !target.architecture || !target.architecture->recognised)
        return;
    Architecture& own = *target.architecture;
    const Architecture& known = *source.architecture;
    const auto agrees = [&](const auto& setting) {
        return isSwitch(setting.first) || own.form == Form::Inference || !known.settings.contains(setting.first)
               || known[setting.first] == setting.second;
    };
    if (!recogniseNames(target, known.family) || !std::ranges::all_of(own.settings, agrees))
        return;
    own.family = known.family;
    own.recognised = known.recognised;
    for (const auto& [setting, value] : known.settings)
        own.settings[setting] = isSwitch(setting) && own.settings.contains(setting) ? own.settings[setting] : value;
    if (!known.recognised)
        checkDegrees(target);
}

} // namespace shardscope
