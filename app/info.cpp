#include "app/runs.h"
#include "core/base/text.h"
#include "core/report/model_report.h"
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
    if (const std::vector<std::string> notes = parameter.allNotes(); !notes.empty())
        object["notes"] = notes;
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

void printInfoJson(const ShardedModel& model)
{
    beginAnswer()
        .members({{"devices", model.devices()},
                  {"stages", model.stages.count},
                  {"devices_per_stage", model.stages.devicesEach},
                  {"files", model.files.size()},
                  {"inputs", inputsJson(model, nullptr)}})
        .list("parameters", model.parameters, parameterJson)
        .list("operators", runOf(model).operators, operatorJson)
        .list("groups", runOf(model).groups, groupJson);
    endAnswer(model.findings);
}

void printInfo(const std::shared_ptr<const ShardedModel>& model)
{
    const MemoryUse use = memoryUseOf(*model);
    printLine(fmt::format("{}: {}", model->path.string(), summaryText(*model)));
    printLine(sourcesText(*model));
    printTable(compactParameterTable(model, use.measure));
    std::map<std::string, Index> notes;
    for (const Parameter& parameter : model->parameters) {
        for (const std::string& note : parameter.allNotes())
            ++notes[note];
    }
    for (const auto& [note, count] : notes)
        printLine(fmt::format("* {} ({})", note, countText(count, "tensor")));
    if (use.measure.inBytes()) {
        printTable(memoryTable(*model, use));
        if (const std::string caveat = use.measure.caveat(); !caveat.empty())
            printLine(caveat);
    }
    printTable(operatorTable(model));
    printTable(groupTable(model));
    reportFindings(model->findings);
}

ExitStatus runInfo(const Arguments& arguments)
{
    const auto model = openSource(arguments);
    if (arguments.has(jsonOption))
        printInfoJson(*model);
    else
        printInfo(model);
    return statusOf(model->findings);
}

const bool infoRegistered = registerCommand({
    .name = "info",
    .summary = "List the devices, stages, tensors and operators of a strategy",
    .options = {pathOption, weightsOption, stepOption, jsonOption},
    .run = runInfo,
});

} // namespace
} // namespace shardscope
