#include "core/report/model_text.h"

#include "core/base/text.h"
#include "core/layout/explain.h"

#include "core/checkpoint/checkpoint.h"
#include "core/report/job_axes.h"
#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <map>
#include <ranges>

namespace shardscope {
namespace {

std::string tuplesText(const std::vector<Shape>& strategy)
{
    std::vector<std::string> inputs;
    inputs.reserve(strategy.size());
    for (const Shape& parts : strategy)
        inputs.push_back(fmt::format("({})", fmt::join(parts, ", ")));
    return fmt::format("({})", fmt::join(inputs, ", "));
}

std::string_view nounOf(StrategyFormat format)
{
    switch (format) {
    case StrategyFormat::Protobuf:
        return "protobuf file";
    case StrategyFormat::Json:
        return "JSON file";
    case StrategyFormat::Metadata:
        return "MindFormers metadata file";
    case StrategyFormat::Operators:
        return "operator-strategy file";
    case StrategyFormat::Groups:
        break;
    }
    return "group-info file";
}

bool areDegreesStated(const ShardedModel& model)
{
    return model.job || model.provenance.namesAxes();
}

std::string devicesText(const ShardedModel& model)
{
    std::string text = countText(model.devices(), "device");
    if (model.provenance.hasOnlySlices() && !model.provenance.arrangement.empty())
        text = model.provenance.arrangement;
    else if (!model.provenance.knowsDevices())
        text = model.parameters.empty() ? "at least " + text : "an unknown number of devices";
    if (model.stages.count > 1)
        text += fmt::format(" in {} stages of {}", model.stages.count, numberText(model.stages.devicesEach));
    return text;
}

} // namespace

const MindSporeRun& runOf(const ShardedModel& model)
{
    static const MindSporeRun none;
    return model.mindspore ? *model.mindspore : none;
}

std::string guessWord(const ShardedModel& model)
{
    return model.provenance.layouts == LayoutSource::Predicted ? "predicted" : "a guess";
}

std::string degreesText(const ShardedModel& model)
{
    if (!model.degrees)
        return {};
    std::string text = model.degrees->text();
    text = replacedText(text, "tp ", tensorAxisName(model) + ' ');
    if (text.starts_with("dp "))
        text.replace(0, 2, dataAxisName(model));
    if (!areDegreesStated(model))
        return text + " (inferred)";
    return model.provenance.isByRules() ? fmt::format("{} ({})", text, guessWord(model)) : text;
}

std::string axisNamesText(const ShardedModel& model)
{
    if (model.provenance.isByRules())
        return model.provenance.note;
    if (model.job || !model.marksOptimizerCuts || !model.mindspore)
        return {};
    return model.degrees
               ? fmt::format("The file does not name its axes. The names are inferred: its layouts look like {}.",
                             model.degrees->text())
               : "The file does not name its axes. Here ax0 is the rightmost axis, which the tensor map calls 0.";
}

std::string parametersText(double count)
{
    for (const auto& [unit, name] : {std::pair(1e12, "T"), {1e9, "B"}, {1e6, "M"}}) {
        if (count >= unit * 0.9995)
            return fmt::format("{:.{}g} {}", count / unit, count < unit * 999.5 ? 3 : 4, name);
    }
    return numberText(std::llround(count));
}

std::string headlineText(const ShardedModel& model, const MemoryUse& use)
{
    std::vector<std::string> parts;
    if (model.architecture && !model.architecture->recognised)
        parts.emplace_back(model.architecture->family->title);
    else if (model.configuration && !model.configuration->modelType.empty())
        parts.push_back(fmt::format("{:.40}", model.configuration->modelType));
    if (const auto count = static_cast<double>(use.parameters.value_or(0)); count >= 1e6) {
        parts.push_back(parametersText(count) + " parameters");
    } else if (use.parameters) {
        parts.push_back(countText(*use.parameters, "parameter"));
    } else if (!model.parameters.empty()) {
        parts.push_back(countText(std::ssize(model.parameters), "tensor"));
    }
    if (use.activeParameters)
        parts.back() += fmt::format(", {} active", parametersText(static_cast<double>(*use.activeParameters)));
    if (model.degrees)
        parts.push_back(countText(model.devices(), "device") + " = " + degreesText(model));
    else if (model.provenance.hasOnlySlices() && !model.provenance.arrangement.empty())
        parts.push_back(model.provenance.arrangement);
    else if (model.provenance.knowsDevices() || (model.parameters.empty() && !model.configuration))
        parts.push_back(devicesText(model));
    else if (!model.parameters.empty())
        parts.emplace_back(model.provenance.layouts == LayoutSource::Unknown ? "mesh unknown" : "whole tensors");
    return fmt::format("{}", fmt::join(parts, " · "));
}

std::string optimizerText(const ShardedModel& model)
{
    if (!model.degrees || model.degrees->op == 1)
        return {};
    return fmt::format("The optimizer shards weights and state {} ways over {}.", model.degrees->op,
                       model.degrees->cp > 1 ? "dp and cp" : "dp");
}

std::string sizesText(const ShardedModel& model)
{
    std::vector<std::string> parts;
    const auto add = [&](Setting setting, std::string_view noun) {
        if (model.architecture && (*model.architecture)[setting] > 0)
            parts.push_back(noun.ends_with(' ') ? fmt::format("{}{}", noun, numberText((*model.architecture)[setting]))
                                                : countText((*model.architecture)[setting], noun));
    };
    add(Setting::Layers, "layer");
    add(Setting::PredictionLayers, "prediction layer");
    add(Setting::Hidden, "hidden size ");
    add(Setting::Heads, "attention head");
    if (model.architecture && (*model.architecture)[Setting::KvRank] == 0)
        add(Setting::KvHeads, "KV head");
    if (model.architecture && model.architecture->layersWith(Site::LinearLayer) > 0)
        parts.push_back("linear attention in " + countText(model.architecture->layersWith(Site::LinearLayer), "layer"));
    if (model.architecture && model.architecture->hasExperts())
        add(Setting::Experts, "expert");
    add(Setting::Vocabulary, "vocabulary ");
    if (model.architecture && model.architecture->hasTower())
        parts.emplace_back("a vision tower");
    return fmt::format("{}{}", fmt::join(parts, ", "),
                       !parts.empty() && model.architecture->recognised ? " (read from the tensors)" : "");
}

std::string summaryText(const ShardedModel& model)
{
    if (model.provenance.layouts == LayoutSource::Whole && model.architecture)
        return countText(std::ssize(model.parameters), "whole tensor");
    std::string text = devicesText(model);
    if (model.degrees && model.devices() > 1)
        text += fmt::format(" ({}{})", model.degrees->text(), areDegreesStated(model) ? "" : ", inferred");
    for (const auto& [count, noun] : {std::pair(model.parameters.size(), "tensor"),
                                      {runOf(model).operators.size(), "operator"},
                                      {runOf(model).groups.size(), "group"}}) {
        if (count > 0)
            text += ", " + countText(count, noun);
    }
    return text;
}

std::vector<std::string> strategyPlaces(const ShardedModel& model)
{
    std::map<Path, std::vector<const Path*>> byFolder;
    for (const Path& file : model.files)
        byFolder[file.parent_path()].push_back(&file);
    std::vector<std::string> places;
    for (const auto& [folder, files] : byFolder | std::views::reverse)
        places.push_back((files.size() == 1 ? *files.front() : folder).string());
    return places;
}

std::string inputsText(const ShardedModel& model)
{
    std::string text = model.files.empty() ? model.path.string() : someOf(strategyPlaces(model));
    const Checkpoint* saved = model.checkpoint.get();
    const bool ownValues = model.provenance.listsSlices() && saved && saved->path == model.path;
    if (ownValues || model.files.size() > 1)
        text += fmt::format(" ({})", countText((ownValues ? saved->files : model.files).size(), "file"));
    if (model.configuration && model.configuration->path() != model.path
        && (model.origin == Origin::Files || model.mindspore))
        text += ", the configuration " + model.configuration->path().string();
    if (saved && !ownValues)
        text += fmt::format(", and the weights in {} ({}{})", saved->path.string(),
                            saved->step.empty() ? "" : trainingStepText(saved->step) + "; ",
                            countText(saved->files.size(), "file"));
    return text;
}

namespace {

std::string placesText(const ShardedModel& model)
{
    if (model.provenance.isByRules())
        return model.provenance.note;
    if (model.origin != Origin::Files)
        return model.wholeKind ? "One device holds every tensor whole." : "From a saved scene.";
    const std::string configured = model.configuration ? shortPath(model.configuration->path()) : "";
    if (model.provenance.listsSlices())
        return fmt::format("From {} in {}{}. {}", model.provenance.format, shortPath(model.path),
                           configured.empty() ? "" : ", and " + configured, model.provenance.note);
    if (model.files.empty() && !model.checkpoint)
        return fmt::format("From {}.", configured);
    if (model.files.empty())
        return fmt::format("From the weights in {}{}.", shortPath(model.checkpoint->path),
                           configured.empty() ? "" : ", and " + configured);
    const MindSporeRun& run = runOf(model);
    const bool oneKind = model.mindspore && (run.groups.empty() || run.format == StrategyFormat::Groups);
    std::vector<std::string> places = strategyPlaces(model);
    std::ranges::transform(places, places.begin(), shortPath);
    const std::string files = fmt::format(
        "{}{}{}", countText(model.files.size(), oneKind ? nounOf(run.format) : "file"),
        model.files.size() == 1 ? ", " : " in ", someOf(places) + (configured.empty() ? "" : ", and " + configured));
    if (model.parameters.empty())
        return fmt::format("From {}. This kind of file lists no tensors.", files);
    if (model.tensorSource.empty())
        return fmt::format("From {}. The strategy has no shapes. The weights or a configuration would give them.",
                           files);
    return fmt::format("From {}, with {}.", files, model.tensorSource);
}

} // namespace

std::string sourcesText(const ShardedModel& model)
{
    return model.provenance.choices.empty() ? placesText(model) : placesText(model) + ' ' + model.provenance.choices;
}

std::string tensorText(const TensorType& tensor)
{
    if (!tensor.shape)
        return "unknown";
    return fmt::format("{}{}", tensor.dtype ? tensor.dtype->name : "", listText(*tensor.shape));
}

std::string splitText(const StageLayout& entry)
{
    return entry.layout ? splitText(*entry.layout) : "invalid";
}

std::string groupText(const RankGroup& group)
{
    return group.standIns ? "ranks whose files can replace each other" : group.name;
}

std::string strategyText(const OperatorStrategy& op)
{
    std::vector<std::string> parts;
    if (!op.strategy.empty())
        parts.push_back(tuplesText(op.strategy));
    if (!op.outStrategy.empty())
        parts.push_back("out " + tuplesText(op.outStrategy));
    for (const OperatorLayout& layout : op.layouts)
        parts.push_back(fmt::format("{} {}: {} on {}{}", layout.output ? "out" : "in", layout.position,
                                    layout.written.tensorMapText(), listText(layout.written.devMatrix),
                                    layout.interleaved ? ", interleaved" : ""));
    return parts.empty() ? "set by Layout" : fmt::format("{}", fmt::join(parts, "; "));
}

} // namespace shardscope
