#include "core/report/model_text.h"

#include "core/base/text.h"

#include <fmt/format.h>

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
        return "group-info file";
    case StrategyFormat::Derived:
        break;
    }
    return "file";
}

} // namespace

std::string summaryText(const Strategy& strategy)
{
    const bool lowerBound = strategy.format == StrategyFormat::Operators || strategy.format == StrategyFormat::Groups;
    std::string text = (lowerBound ? "at least " : "") + countText(strategy.devices(), "device");
    if (strategy.stages > 1)
        text += fmt::format(" in {} stages of {}", strategy.stages, numberText(strategy.devicesPerStage));
    for (const auto& [count, noun] : {std::pair(strategy.parameters.size(), "parameter"),
                                      {strategy.operators.size(), "operator"},
                                      {strategy.groups.size(), "group"}}) {
        if (count > 0)
            text += ", " + countText(count, noun);
    }
    return text;
}

std::string sourcesText(const Strategy& strategy)
{
    if (!strategy.guess.empty())
        return strategy.guess;
    if (strategy.files.empty())
        return strategy.devices() == 1 ? "One device holds the whole of every tensor." : "From a saved scene.";
    const bool assorted = !strategy.groups.empty() && strategy.format != StrategyFormat::Groups;
    const std::string files = countText(strategy.files.size(), assorted ? "file" : nounOf(strategy.format));
    if (strategy.parameters.empty())
        return fmt::format("From {}; this kind lists no parameters.", files);
    return fmt::format("From {}; {}.", files,
                       strategy.tensorSource.empty() ? "no shapes are recorded, but the weights would give them"
                                                     : strategy.tensorSource);
}

std::string stagesText(const Parameter& parameter)
{
    std::vector<Index> stages;
    stages.reserve(parameter.stages.size());
    for (const StageLayout& entry : parameter.stages)
        stages.push_back(entry.stage);
    return ranksText(stages);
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

std::string splitText(const Layout& layout)
{
    if (layout.sliceCount() == 1)
        return layout.mesh().size() == 1 ? "whole"
                                         : fmt::format("whole on {} devices", numberText(layout.mesh().size()));
    Index optimizerShards = 1;
    std::string manner;
    for (const Cut& cut : layout.dims()[0]) {
        optimizerShards *= cut.byOptimizer ? cut.axis.size : 1;
        if (cut.rule == Cut::Rule::Listed)
            manner = " of " + listText(cut.sizes) + " rows";
        else if (cut.bands > 1)
            manner = fmt::format(" in {} bands", cut.bands);
    }
    if (optimizerShards > 1)
        manner += fmt::format(" (optimizer ÷{})", optimizerShards);
    return fmt::format("{} slices{}{}", fmt::join(layout.strategy(), "×"), manner,
                       layout.replicas() > 1 ? ", " + countText(layout.replicas(), "replica") : "");
}

std::string groupText(const RankGroup& group)
{
    return group.standIns ? "can stand in for each other" : group.name;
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
