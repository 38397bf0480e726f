#include "app/runs.h"
#include "core/base/text.h"
#include "core/model/memory.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

Json mapJson(const MindSporeLayout& written)
{
    Json map = Json::array();
    for (const std::vector<Index>& axes : written.tensorMap)
        map.push_back(written.nested || axes.size() != 1 ? Json(axes) : Json(axes[0]));
    return map;
}

Json parameterJson(const Parameter& parameter)
{
    const StageLayout& first = parameter.stages.front();
    const MindSporeLayout* written = first.spelling();
    Json object{{"name", parameter.name},
                {"stages", Json::array()},
                {"shape", parameter.tensor.shape ? Json(*parameter.tensor.shape) : Json()},
                {"dtype", parameter.tensor.dtype ? Json(parameter.tensor.dtype->name) : Json()},
                {"dev_matrix", written ? Json(written->devMatrix) : Json()},
                {"tensor_map", written ? mapJson(*written) : Json()},
                {"valid", first.layout != nullptr}};
    for (const StageLayout& entry : parameter.stages)
        object["stages"].push_back(entry.stage);
    if (written) {
        object["opt_weight_shard_size"] = written->optShardSize;
        object["opt_weight_shard_step"] = written->optShardStep;
        if (written->field != 0)
            object["field"] = written->field;
        if (!written->splitRows.empty())
            object["param_split_shape"] = written->splitRows;
    }
    if (!parameter.notes.empty())
        object["notes"] = parameter.notes;
    return object;
}

Json operatorJson(const OperatorStrategy& op)
{
    Json object{{"name", op.name}, {"stage", op.stage}, {"strategy", op.strategy}};
    if (!op.outStrategy.empty())
        object["out_strategy"] = op.outStrategy;
    for (const OperatorLayout& layout : op.layouts)
        object[layout.output ? "out_layouts" : "in_layouts"].push_back({{"position", layout.position},
                                                                        {"dev_matrix", layout.written.devMatrix},
                                                                        {"tensor_map", mapJson(layout.written)},
                                                                        {"alias_name", layout.axisNames},
                                                                        {"interleaved_parallel", layout.interleaved}});
    return object;
}

Json groupJson(const RankGroup& group)
{
    return {
        {"name", group.standIns ? Json() : Json(group.name)}, {"ranks", group.ranks}, {"stand_ins", group.standIns}};
}

void printInfoJson(const Strategy& strategy)
{
    beginJson({{"devices", strategy.devices()},
               {"stages", strategy.stages},
               {"devices_per_stage", strategy.devicesPerStage},
               {"files", strategy.files.size()}});
    const auto printing = [](auto jsonOf) { return [jsonOf](const auto& item) { printRaw(jsonText(jsonOf(item))); }; };
    printJsonList("parameters", strategy.parameters, printing(parameterJson));
    printJsonList("operators", strategy.operators, printing(operatorJson));
    printJsonList("groups", strategy.groups, printing(groupJson));
    endJson(strategy.findings);
}

/// Prints the first rows, since a terminal is no place for thousands.
template <typename Item, typename Row>
void printSection(std::vector<std::string> heading, const std::vector<Item>& items, const Row& rowOf)
{
    constexpr std::size_t longest = 400;
    if (items.empty())
        return;
    std::vector<std::vector<std::string>> rows{std::move(heading)};
    for (const Item& item : std::span(items).first(std::min(longest, items.size())))
        rows.push_back(rowOf(item));
    printLine();
    printTable(rows);
    if (items.size() > longest)
        printLine(fmt::format("… and {} more; --json lists them all", numberText(items.size() - longest)));
}

void printParameters(const Strategy& strategy)
{
    // A copy that is laid out like its weight is named in the weight's row.
    std::vector<const Parameter*> shown;
    std::map<const Parameter*, std::vector<std::string>> copies;
    std::map<std::string, Index> notes;
    for (const Parameter& parameter : strategy.parameters) {
        const Parameter* weight = parameter.role == Role::Weight ? nullptr : strategy.find(parameter.weightName());
        if (weight && weight->role == Role::Weight
            && std::ranges::equal(weight->stages, parameter.stages, {}, &StageLayout::layout, &StageLayout::layout))
            copies[weight].push_back(parameter.name.substr(0, parameter.name.find('.')));
        else
            shown.push_back(&parameter);
        for (const std::string& note : parameter.notes)
            ++notes[note];
    }
    printSection({"Parameter", "Stage", "Tensor", "Mesh", "Map", "Split", copies.empty() ? "" : "Also for"}, shown,
                 [&](const Parameter* parameter) {
                     const StageLayout& first = parameter->stages.front();
                     const MindSporeLayout* written = first.spelling();
                     return std::vector<std::string>{parameter->name + (parameter->notes.empty() ? "" : " *"),
                                                     stagesText(*parameter),
                                                     tensorText(parameter->tensor),
                                                     written ? listText(written->devMatrix) : "",
                                                     written ? written->tensorMapText() : "",
                                                     splitText(first),
                                                     fmt::format("{}", fmt::join(copies[parameter], ", "))};
                 });
    for (const auto& [note, count] : notes)
        printLine(fmt::format("* {} ({})", note, countText(count, "entry", "entries")));
}

void printMemory(const Strategy& strategy)
{
    const Footprint footprint = footprintOf(strategy);
    const Measure& measure = footprint.measure;
    if (!measure.inBytes())
        return;
    printSection({"Per device", "Weights", "Optimizer state", "Gradients", "Total"}, footprint.perDevice,
                 [&](const RoleAmounts& stage) {
                     return std::vector{fmt::format("stage {}", &stage - footprint.perDevice.data()),
                                        measure.text(stage[Role::Weight]), measure.text(stage[Role::OptimizerState]),
                                        measure.text(stage[Role::Gradient]), measure.text(stage.total())};
                 });
    if (const std::string caveat = measure.caveat(); !caveat.empty())
        printLine(caveat);
}

void printInfo(const Strategy& strategy)
{
    printLine(fmt::format("{}: {}", strategy.path.string(), summaryText(strategy)));
    printLine(sourcesText(strategy));
    printParameters(strategy);
    printMemory(strategy);
    printSection({"Operator", "Stage", "Strategy"}, strategy.operators, [](const OperatorStrategy& op) {
        return std::vector{op.name, std::to_string(op.stage), strategyText(op)};
    });
    printSection({"Group", "Ranks"}, strategy.groups,
                 [](const RankGroup& group) { return std::vector{groupText(group), ranksText(group.ranks)}; });
    reportFindings(strategy.findings);
}

ExitStatus runInfo(const Arguments& arguments)
{
    const Strategy strategy = openSource(arguments);
    if (arguments.has(jsonOption.name))
        printInfoJson(strategy);
    else
        printInfo(strategy);
    return statusOf(strategy.findings);
}

const bool registered = registerCommand({
    .name = "info",
    .summary = "List the devices, stages, parameters and operators of a strategy",
    .options = {pathOption, weightsOption, jsonOption},
    .run = runInfo,
});

} // namespace
} // namespace shardscope
