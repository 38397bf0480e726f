#include "core/repair/repair.h"

#include "app/runs.h"
#include "core/base/text.h"
#include "core/formats/strategy_writer.h"
#include "core/model/saved_values.h"
#include "core/notation/notation.h"
#include "core/pairing/convert_advice.h"
#include "core/repair/editing.h"
#include "core/repair/saved_strategy.h"

#include <fmt/format.h>

#include <ranges>

namespace shardscope {
namespace {

const Option setOption{"--set", "GLOB=LAYOUT",
                       "Give the tensors that match this layout, in any notation. It can be given several times", true};

Json fixJson(const Fix& fix)
{
    return {{"title", fix.title},
            {"detail", fix.detail},
            {"parameter", fix.tensor},
            {"in_job", !fix.edit},
            {"layout", layoutText(fix.layout)},
            {"dev_matrix", fix.layout.written()->devMatrix},
            {"tensor_map", tensorMapJson(*fix.layout.written())},
            {"shape", fix.shape ? Json(*fix.shape) : Json()},
            {"bytes_per_device", fix.bytesPerDevice ? totalJson(static_cast<Total>(*fix.bytesPerDevice)) : Json()}};
}

Json repairMembers(const Repair& repair)
{
    Json members{{"changes", Json::array()}, {"faults", Json::array()}};
    for (const auto& [name, change] : repair.model->changes) {
        const Parameter& parameter = *repair.model->find(name);
        const StageLayout& entry = parameter.stages.front();
        members["changes"].push_back({{"parameter", name},
                                      {"change", changeText(*repair.model, parameter)},
                                      {"layout", entry.layout ? Json(layoutText(*entry.layout)) : Json()},
                                      {"dev_matrix", entry.written->devMatrix},
                                      {"tensor_map", tensorMapJson(*entry.written)}});
    }
    for (const Diagnosis& diagnosis : repair.open) {
        Json fixes = Json::array();
        std::ranges::transform(diagnosis.fixes, std::back_inserter(fixes), fixJson);
        members["faults"].push_back({{"parameter", diagnosis.parameter.name},
                                     {"code", diagnosis.fault.code},
                                     {"fixes", fixes},
                                     {"advice", diagnosis.advice}});
    }
    return members;
}

void printFixes(const Diagnosis& diagnosis)
{
    constexpr std::size_t mostListed = 8;
    printLine("Ways to fix " + diagnosis.parameter.name + ':');
    for (const Fix& fix : diagnosis.fixes | std::views::take(mostListed)) {
        printLine(fmt::format("  {}. {}", fix.title, fix.detail));
        // --set cannot change a shape.
        if (fix.edit && (!fix.edit->shape || fix.edit->shape == diagnosis.parameter.tensor.shape))
            printLine("    " + shellLine({"--set", fix.tensor + '=' + layoutText(fix.layout)}));
    }
    if (diagnosis.fixes.size() > mostListed)
        printLine(fmt::format("  --json lists {} more.", diagnosis.fixes.size() - mostListed));
    printLine("  " + diagnosis.advice);
    printLine();
}

void printRepair(const Repair& repair)
{
    constexpr std::size_t mostListed = 40;
    const auto printRest = [](std::size_t count, std::string_view noun) {
        if (count > mostListed)
            printLine(fmt::format("--json lists {}.", countText(static_cast<Index>(count - mostListed), noun)));
    };
    std::vector<std::vector<std::string>> rows;
    for (const auto& [name, change] : repair.model->changes | std::views::take(mostListed))
        rows.push_back({"  " + name, changeText(*repair.model, *repair.model->find(name))});
    if (!rows.empty()) {
        printLine("Changes:");
        printColumns(rows);
        printRest(repair.model->changes.size(), "more change");
        printLine();
    }
    for (const Diagnosis& diagnosis : repair.open | std::views::take(mostListed))
        printFixes(diagnosis);
    printRest(repair.open.size(), "more faulty tensor");
}

ExitStatus runRepair(const Arguments& arguments)
{
    const std::optional<Path> output = strategyOutputArgument(arguments);
    const CodeSet allowed = codesArgument(arguments, allowOption);
    OpenRequest request{.path = arguments.required(pathOption),
                        .weights = arguments.text(weightsOption),
                        .step = stepArgument(arguments),
                        .config = arguments.text(configOption),
                        .devices = deviceCountArgument(arguments)};
    const std::vector<std::string> sets = arguments.all(setOption);
    for (const std::string& text : sets) {
        if (text.find('=') == std::string::npos)
            throw UsageError(
                fmt::format("--set takes a name, a = and a layout, as in 'w=(None, tp)'. It is \"{}\"", text));
    }
    if (!sets.empty())
        request.edits = parseEdits(openModel(request, terminalProgress()), sets);
    Repair repair = repairStrategy(request, terminalProgress());
    allowErrors(repair.result.findings, allowed);

    const bool sound = !hasErrors(repair.result.findings);
    const std::string changes = countText(std::ssize(repair.model->changes), "change");
    std::string verdict = "Nothing was written.";
    if (!repair.model->changes.empty())
        verdict = fmt::format("That is after {}. Nothing was written.", changes);
    if (output && sound) {
        refuseInputAsOutput(*repair.model, *output);
        saveStrategy(*repair.model, *output);
        verdict = fmt::format("Wrote {}, with {}.", output->string(), changes);
    } else if (sound && !repair.model->changes.empty()) {
        verdict += " Pass -o to write the repaired strategy.";
    }
    if (!arguments.has(jsonOption))
        printRepair(repair);
    Json members = repairMembers(repair);
    members["written"] = output && sound ? Json(output->string()) : Json();
    printResult(arguments, repair.result, *repair.model, nullptr, verdict, members);
    return sound ? Fine : InputHasErrors;
}

const bool repairRegistered = registerCommand({
    .name = "repair",
    .summary = "List the ways to fix a faulty strategy, or write it with the fixes that its files determine",
    .options = {pathOption, weightsOption, stepOption, configOption, devicesOption, setOption,
                described(outputOption, "Write the repaired strategy: .ckpt or .json. The opened files never change"),
                allowOption, jsonOption},
    .run = runRepair,
});

} // namespace
} // namespace shardscope
