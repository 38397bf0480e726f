#include "app/runs.h"
#include "core/base/text.h"
#include "core/report/model_report.h"
#include "core/report/model_text.h"

#include "app/inputs.h"
#include "core/convert/mindspore/strategy_output.h"
#include "core/formats/strategy_writer.h"
#include "core/model/saved_values.h"
#include "core/notation/notation.h"
#include "core/repair/saved_strategy.h"
#include "core/report/finding_text.h"
#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace shardscope {
namespace {

const Option allOption{"--all", "", "List every tensor and operator, instead of folding the layers"};

Json parameterJson(const Parameter& parameter)
{
    const StageLayout& first = parameter.stages.front();
    const MindSporeLayout* written = first.spelling();
    Json object{{"name", parameter.name},
                {"stages", Json::array()},
                {"shape", parameter.tensor.shape ? Json(*parameter.tensor.shape) : Json()},
                {"dtype", parameter.tensor.dtype ? Json(parameter.tensor.dtype->name) : Json()},
                {"dev_matrix", written ? Json(written->devMatrix) : Json()},
                {"tensor_map", written ? tensorMapJson(*written) : Json()},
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
    } else if (first.layout && first.layout->mesh().size() > 1) {
        object["layout"] = layoutText(*first.layout);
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
                                                                        {"tensor_map", tensorMapJson(layout.written)},
                                                                        {"alias_name", layout.axisNames},
                                                                        {"interleaved_parallel", layout.interleaved}});
    return object;
}

Json groupJson(const RankGroup& group)
{
    return {
        {"name", group.standIns ? Json() : Json(group.name)}, {"ranks", group.ranks}, {"stand_ins", group.standIns}};
}

Json memoryJson(const MemoryUse& use)
{
    Json stages = use.measure.inBytes() ? Json::array() : Json();
    for (std::size_t stage = 0; use.measure.inBytes() && stage < use.perDevice.size(); ++stage) {
        const auto bytes = [&](Role role) {
            return totalJson(static_cast<Total>(std::round(use.perDevice[stage][role])));
        };
        stages.push_back({{"stage", stage},
                          {"weights", bytes(Role::Weight)},
                          {"state", bytes(Role::OptimizerState)},
                          {"gradients", bytes(Role::Gradient)}});
    }
    return stages;
}

JsonWriter& beginInfoJson(const ShardedModel& model, const MemoryUse& use, Json inputs)
{
    return beginAnswer()
        .members({{"devices", model.devices()},
                  {"stages", model.stages.count},
                  {"devices_per_stage", model.stages.devicesEach},
                  {"files", model.files.size()},
                  {"inputs", std::move(inputs)},
                  {"model_type", model.configuration && !model.configuration->modelType.empty()
                                     ? Json(model.configuration->modelType)
                                     : Json()},
                  {"parameter_count", use.parameters ? totalJson(*use.parameters) : Json()},
                  {"active_parameter_count", use.activeParameters ? totalJson(*use.activeParameters) : Json()},
                  {"guess", model.provenance.isByRules() ? Json(model.provenance.note) : Json()},
                  {"chosen", model.provenance.choices.empty() ? Json() : Json(model.provenance.choices)},
                  {"memory", model.provenance.hasOnlySlices() ? Json() : memoryJson(use)},
                  {"notes", use.caveats}})
        .members(degreesMembers(model))
        .list("parameters", model.parameters, parameterJson)
        .list("operators", runOf(model).operators, operatorJson)
        .list("groups", runOf(model).groups, groupJson);
}

void printSentence(const std::string& sentence)
{
    if (!sentence.empty())
        printLine(asSentence(sentence));
}

void printInfo(const std::shared_ptr<const ShardedModel>& model, const MemoryUse& use, bool all)
{
    printLine(headlineText(*model, use));
    for (const std::string& sentence : {sizesText(*model), optimizerText(*model), sourcesText(*model)})
        printSentence(sentence);
    if (use.measure.inBytes()) {
        printTable(memoryTable(*model, use), {}, all ? limits::devices : 16);
        std::ranges::for_each(use.caveats, printLine);
    }

    Index mostRows = 72;
    if (all)
        mostRows = limits::entries;
    else if (model->parameters.empty())
        mostRows = 400;
    printTable(all ? parameterTable(model, use.measure) : foldedParameterTable(*model), {}, mostRows);
    std::map<std::string, Index> notes;
    for (const Parameter& parameter : model->parameters) {
        for (const std::string& note : parameter.allNotes())
            ++notes[note];
    }
    for (const auto& [note, count] : notes)
        printLine(fmt::format("* {} ({})", note, countText(count, "tensor")));
    printSentence(all ? "" : stateText(*model));

    constexpr Index fewRows = 8;
    for (const auto& [table, noun] : {std::pair(operatorTable(model), "operator"), {groupTable(model), "group"}}) {
        if (all || model->parameters.empty() || table.count <= fewRows)
            printTable(table, {}, mostRows);
        else
            printLine(fmt::format("Not shown: {}. --all lists everything.", countText(table.count, noun)));
    }
}

/// The type that the user gives replaces those of a configuration, but not those of real tensors.
std::shared_ptr<const ShardedModel> withoutConfiguredTypes(const ShardedModel& configured)
{
    const auto model = std::make_shared<ShardedModel>(configured);
    for (Parameter& parameter : model->parameters)
        parameter.tensor.dtype = parameter.typeConfigured ? std::nullopt : parameter.tensor.dtype;
    if (std::ranges::all_of(model->parameters, [](const Parameter& parameter) {
            return parameter.tensor.dtype || !parameter.tensor.shape;
        }))
        model->findings.push_back(
            {.code = "option-unused",
             .severity = Severity::Warning,
             .message = "--dtype does not apply, because no tensor has a known shape and an unknown type",
             .remedy = "Leave the option out."});
    return model;
}

/// The strategy file to write, if one is asked for.
std::optional<std::pair<Path, StrategyFormat>> strategyOutput(const Arguments& arguments)
{
    const std::optional<Path> path = strategyOutputArgument(arguments);
    if (!path)
        return std::nullopt;
    return std::pair(*path, *strategyFormatOf(*path));
}

ExitStatus runInfo(const Arguments& arguments)
{
    const std::optional<DType> assumed = dtypeArgument(arguments);
    const auto output = strategyOutput(arguments);
    const auto source = openSource(arguments);
    auto model = arguments.has(targetArgument) ? std::make_shared<const ShardedModel>(openTarget(
                                                     arguments.required(targetArgument), *source, terminalProgress()))
                                               : source;
    const Json inputs = inputsJson(*source, model == source ? nullptr : model.get());
    const bool ofTarget = model != source;
    model = assumed ? withoutConfiguredTypes(*model) : model;
    std::vector<Finding> findings = ofTarget || output ? readersFindings(*source, *model) : model->findings;
    allowErrors(findings, codesArgument(arguments, allowOption));

    const bool writes = output && !hasErrors(findings);
    if (writes) {
        refuseInputAsOutput(*source, output->first);
        refuseInputAsOutput(*model, output->first);
        writeFile(output->first, strategyBytesOf(*model, output->second));
    }
    const MemoryUse use = memoryUseOf(*model, assumed);
    if (arguments.has(jsonOption)) {
        beginInfoJson(*model, use, inputs).key("file").value(writes ? Json(output->first.string()) : Json());
        endAnswer(findings);
        return statusOf(findings);
    }
    printInfo(model, use, arguments.has(allOption));
    reportFindings(findings);
    if (writes)
        printLine(fmt::format("Wrote the strategy of {} to {}", countText(std::ssize(model->parameters), "tensor"),
                              output->first.string()));
    else if (output)
        printMessage("No strategy was written, because of the errors.");
    return statusOf(findings);
}

const bool infoRegistered = registerCommand({
    .name = "info",
    .summary = "Show a model's degrees, memory and tensors, or predict them for other degrees",
    .options = withSourceOptions(
        {pathOption, described(targetArgument, "Show this instead: degrees such as dp=2,tp=8,pp=1, or a YAML"),
         described(dtypeOption, "The type of the tensors that no strategy or weight file gives one. The default "
                                "is the configuration's, or f32"),
         described(outputOption, "Also write the layouts as a strategy file for MindSpore: .ckpt or .json"), allOption,
         allowOption, jsonOption}),
    .run = runInfo,
});

} // namespace
} // namespace shardscope
