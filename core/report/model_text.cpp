#include "core/report/model_text.h"

#include "core/base/text.h"
#include "core/layout/explain.h"

#include "core/checkpoint/checkpoint.h"
#include <algorithm>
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

} // namespace

const MindSporeRun& runOf(const ShardedModel& model)
{
    static const MindSporeRun none;
    return model.mindspore ? *model.mindspore : none;
}

std::string summaryText(const ShardedModel& model)
{
    std::string text = countText(model.devices(), "device");
    if (!model.devicesKnown)
        text = model.parameters.empty() ? "at least " + text : "an unknown number of devices";
    if (model.stages.count > 1)
        text += fmt::format(" in {} stages of {}", model.stages.count, numberText(model.stages.devicesEach));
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
    if (model.files.size() > 1)
        text += fmt::format(" ({})", countText(model.files.size(), "file"));
    if (const Checkpoint* saved = model.checkpoint.get())
        text += fmt::format(", and the weights in {} ({}{})", saved->path.string(),
                            saved->step.empty() ? "" : trainingStepText(saved->step) + "; ",
                            countText(saved->files.size(), "file"));
    return text;
}

std::string sourcesText(const ShardedModel& model)
{
    if (model.origin == Origin::Guess)
        return model.guess;
    if (model.origin != Origin::Files)
        return model.origin == Origin::Merged ? "One device holds every tensor whole." : "From a saved scene.";
    const MindSporeRun& run = runOf(model);
    const bool oneKind = model.mindspore && (run.groups.empty() || run.format == StrategyFormat::Groups);
    std::vector<std::string> places = strategyPlaces(model);
    std::ranges::transform(places, places.begin(), shortPath);
    const std::string files =
        fmt::format("{}{}{}", countText(model.files.size(), oneKind ? nounOf(run.format) : "file"),
                    model.files.size() == 1 ? ", " : " in ", someOf(places));
    if (model.parameters.empty())
        return fmt::format("From {}. This kind of file lists no tensors.", files);
    if (model.tensorSource.empty())
        return fmt::format("From {}. The strategy has no shapes; the weights would give them.", files);
    return fmt::format("From {}, with {}.", files, model.tensorSource);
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
