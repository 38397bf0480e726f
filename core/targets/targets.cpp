#include "core/targets/targets.h"

#include "core/base/natural_order.h"
#include "core/family/wrappers.h"
#include "core/model/description.h"
#include "core/model/names.h"
#include "core/model/scales.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {

namespace {

/// Whether the source has Hugging Face's or inference's names for a model that MindFormers trains under others.
bool needsTrainersNames(const ShardedModel& source)
{
    if (source.architecture)
        return source.architecture->inForm(Form::Training).form != source.architecture->form;
    return source.configuration && !source.provenance.knowsDevices() && !isYamlName(source.configuration->path());
}

/// Whether the files have the head only as another name for the embedding's bytes.
bool isSecondName(const ShardedModel& source, const std::string& head)
{
    const auto embedding = std::ranges::find_if(source.parameters, [&](const Parameter& parameter) {
        return source.architecture->find(parameter.name) == Weight{&source.architecture->embedding()};
    });
    if (!source.checkpoint || embedding == source.parameters.end() || !source.checkpoint->holds(head)
        || !source.checkpoint->holds(embedding->name))
        return false;
    return std::ranges::equal(source.checkpoint->survey(head).listed.slices,
                              source.checkpoint->survey(embedding->name).listed.slices,
                              [](const StoredSlice& left, const StoredSlice& right) {
                                  return left.file == right.file && left.extents == right.extents
                                         && left.region == right.region && left.strides == right.strides
                                         && left.inlined == right.inlined;
                              });
}

/// The source's weights that transformers loads, although the family's table does not list them.
void addUnlistedWeights(ShardedModel& whole, const ShardedModel& source)
{
    const Scales scales = scalesOf(source);
    for (const Parameter& parameter : source.parameters) {
        // PyTorch saves a tied head a second time. Keeping that copy loses nothing.
        const std::optional<Weight> weight = source.architecture->find(parameter.name);
        const bool isTiedHead = weight && source.architecture->isTiedHead(*weight);
        if (isTiedHead && isSecondName(source, parameter.name))
            continue;
        if (isTiedHead)
            whole.parameters.emplace_back(wholeTensor(parameter)).name = source.architecture->nameOf(*weight);
        else if (scales.contains(parameter.name) || (parameter.role == Role::Weight && isAdapterTensor(parameter.name))
                 || (!weight && parameter.role == Role::Weight && source.architecture->passesOver(parameter.name)))
            whole.parameters.push_back(wholeTensor(parameter));
    }
}

/// A folder that transformers loads keeps its names, which may be those that an older release saved.
void keepLoadedNames(ShardedModel& whole, const ShardedModel& source)
{
    std::map<Weight, std::string_view> own;
    for (const Parameter& parameter : source.parameters) {
        if (const std::optional<Weight> weight = source.architecture->findLoaded(parameter.name))
            own.emplace(*weight, parameter.name);
    }
    for (Parameter& parameter : whole.parameters) {
        const std::optional<Weight> weight = source.architecture->find(parameter.name);
        if (weight && own.contains(*weight))
            parameter.name = own.at(*weight);
    }
}

/// Whether no table lists all tensors of the source. A Hugging Face model can then still be cast, or packed into other
/// files.
bool hasOwnTensors(const ShardedModel& source)
{
    if (source.provenance.isStrategy() || !source.configuration)
        return false;
    if (source.architecture)
        return source.architecture->form == Form::HuggingFace
               && (source.configuration->isQuantized() || source.architecture->head == Head::Unknown);
    return !source.configuration->architecture && !isYamlName(source.configuration->path());
}

bool isModelWeight(const Parameter& parameter)
{
    return parameter.role == Role::Weight && !isKnownState(parameter.name);
}

std::string unwrappedNameIn(const ShardedModel& source, const Parameter& weight)
{
    if (isAdapterTensor(weight.name))
        return savedAdapterName(weight.name);
    return source.architecture ? unwrappedName(weight.name) : withoutInnerWrappers(weight.name);
}

/// Only arrays count, because a script may keep single numbers of its own beside the model.
std::string wrapperOfArrays(const ShardedModel& source)
{
    std::vector<std::string> arrays;
    for (const Parameter& weight : source.parameters | std::views::filter(isModelWeight)) {
        if (!isAdapterTensor(weight.name) && weight.tensor.shape && checkedProduct(*weight.tensor.shape) > 1)
            arrays.push_back(unwrappedNameIn(source, weight));
    }
    return commonWrapperOf(std::move(arrays), isNamedByScript(source));
}

} // namespace

ShardedModel mergedTarget(const ShardedModel& source)
{
    ShardedModel merged{.origin = Origin::Made,
                        .wholeKind = WholeKind::Merged,
                        .path = "merged",
                        .configuration = source.configuration,
                        .architecture = source.architecture,
                        .tensorSource = source.tensorSource};
    merged.parameters.reserve(source.parameters.size());
    for (const Parameter& parameter : source.parameters)
        merged.parameters.push_back(wholeTensor(parameter));
    return merged;
}

ShardedModel listedTensors(const ShardedModel& model, Form form, const Job& job)
{
    if (!model.configuration && !model.setAside.failures.empty())
        throw InputError(model.setAside.failures.front());
    if (!model.configuration)
        throw fileError(model.path, "config-incomplete", "has no configuration, so the model's sizes are unknown",
                        "Pass its config.json or its YAML with --config.");
    requireComplete(*model.configuration);
    ShardedModel whole{.origin = Origin::Made,
                       .provenance = {LayoutSource::Whole},
                       .configuration = model.configuration,
                       .architecture = model.architecture.value_or(*model.configuration->architecture).inForm(form),
                       .tensorSource = "shapes from the configuration"};
    Architecture& architecture = *whole.architecture;
    architecture.tiles = architecture.expertTiles = 1;
    for (const auto& [setting, value] : architecture.family->assumed) {
        if (form == Form::Training && architecture.settings.emplace(setting, value).second)
            whole.findings.push_back(
                {.code = "prediction-incomplete",
                 .severity = Severity::Note,
                 .file = model.configuration->path().string(),
                 .message = fmt::format("does not say which weights the job joins, so {}: {} is assumed",
                                        keyOf(setting), value != 0 ? "True" : "False"),
                 .remedy = "Set that key in the job's YAML, or pass the YAML with --config."});
    }
    const std::vector<Weight> weights = architecture.weights();
    whole.parameters.reserve(weights.size());
    for (const Weight& weight : weights) {
        if (!weight.row->trained && !job.listsUntrained)
            continue;
        const std::string name = architecture.nameOf(weight);
        const Shape shape = *architecture.shapeOf(weight);
        validateShape(shape);
        for (const std::string_view prefix : {"", "adam_m.", "adam_v."}) {
            if (!prefix.empty() && (form != Form::Training || !job.trains || !weight.row->trained))
                break;
            Parameter& parameter =
                whole.parameters.emplace_back(Parameter{.name = std::string(prefix) + name,
                                                        .tensor = {.shape = shape},
                                                        .stages = wholeStages(std::ssize(shape)),
                                                        .role = prefix.empty() ? Role::Weight : Role::OptimizerState});
            takeConfiguredType(parameter, form == Form::HuggingFace ? model.configuration->dtype
                                                                    : job.dtypeOf(weight.row->site == Site::Embedding));
        }
    }
    sortByName(whole.parameters);
    return whole;
}

ShardedModel unifiedTarget(const ShardedModel& source)
{
    const bool renames = needsTrainersNames(source);
    ShardedModel unified = renames ? listedTensors(source, Form::Training, {.trains = false}) : mergedTarget(source);
    unified.path = "unified";
    unified.wholeKind = WholeKind::Unified;
    std::erase_if(unified.parameters, [&](const Parameter& parameter) {
        return parameter.role == Role::Gradient || (renames && isKnownState(parameter.name));
    });
    if (!unified.architecture)
        return unified;
    Architecture& architecture = *unified.architecture;
    if (architecture.hasTiledRows() && source.configuration && source.configuration->job)
        unified.findings.push_back(
            {.code = "row-order-differs",
             .severity = Severity::Warning,
             .file = source.configuration->path().string(),
             .message = "orders fused rows by tile, but unified tensors have MindFormers' default order. They can be "
                        "served, but this job must not load them",
             .remedy = "To go on training with this job, pass its YAML as the target."});
    architecture.settings.erase(Setting::ContiguousQkv);
    architecture.settings.erase(Setting::InterleavedMlp);
    architecture.tiles = architecture.expertTiles = 1;
    return unified;
}

bool isNamedByScript(const ShardedModel& model)
{
    return model.provenance.listsSlices()
           || (model.checkpoint && model.checkpoint->index.filename() == "param_name_map.json");
}

std::map<std::string, std::string> wrappedWeightsOf(const ShardedModel& source)
{
    const std::string key = source.architecture ? "" : wrapperOfArrays(source);
    const auto plainNameOf = [&](const Parameter& weight) {
        return strippedName(unwrappedNameIn(source, weight), key);
    };
    std::map<std::string, std::string> wrapped;
    for (const Parameter& weight : source.parameters | std::views::filter(isModelWeight)) {
        const std::string name = plainNameOf(weight);
        if (name == weight.name)
            continue;
        const Parameter* namesake = source.find(name);
        const bool isTaken = namesake && isModelWeight(*namesake) && plainNameOf(*namesake) == name;
        if (isTaken || !wrapped.emplace(name, weight.name).second)
            throw fileError(source.path, "tensor-duplicate",
                            fmt::format("has two tensors that would both be called {}", name),
                            "Use the target merged, which keeps all names.");
    }
    return wrapped;
}

ShardedModel huggingFaceTarget(const ShardedModel& source)
{
    const bool keeps = hasOwnTensors(source);
    // A script's checkpoint gets the names that transformers saves, which has the experts apart.
    ShardedModel sizes{.path = source.path,
                       .configuration = source.configuration,
                       .setAside = source.setAside,
                       .architecture = source.architecture};
    if (sizes.architecture && isNamedByScript(source))
        sizes.architecture->settings.erase(Setting::PackedExperts);
    ShardedModel whole = keeps ? mergedTarget(source) : listedTensors(sizes, Form::HuggingFace);
    whole.path = "hf";
    whole.wholeKind = WholeKind::HuggingFace;
    std::erase_if(whole.parameters, std::not_fn(isModelWeight));
    if (!keeps && (!source.architecture || source.architecture->form != Form::HuggingFace))
        return whole;

    std::map<std::string, std::string> plainNames;
    for (const auto& [plain, wrapped] : wrappedWeightsOf(source))
        plainNames.emplace(wrapped, plain);
    if (!keeps)
        addUnlistedWeights(whole, source);
    if (!keeps && !isNamedByScript(source))
        keepLoadedNames(whole, source);
    for (Parameter& parameter : whole.parameters) {
        // A name from the family's table has no wrapper, and so belongs to no parameter of the source.
        if (const auto plain = plainNames.find(parameter.name); plain != plainNames.end())
            parameter.name = plain->second;
    }
    sortByName(whole.parameters);
    return whole;
}

bool isInAdapter(std::string_view name)
{
    return name.starts_with(peftModel);
}

OutputForm outputFormOf(const ShardedModel& target)
{
    if (target.wholeKind)
        return target.wholeKind == WholeKind::HuggingFace ? OutputForm::HuggingFace : OutputForm::Unified;
    if (target.provenance.knowsDevices())
        return OutputForm::Ranks;
    return target.architecture && target.architecture->form == Form::HuggingFace ? OutputForm::HuggingFace
                                                                                 : OutputForm::Unified;
}

} // namespace shardscope
