#include "app/runs.h"
#include "core/base/text.h"
#include "core/convert/comparison.h"
#include "core/model/memory.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

std::string perDeviceText(const Strategy& strategy)
{
    const Footprint footprint = footprintOf(strategy);
    if (!footprint.measure.inBytes())
        return "";
    return fmt::format("; up to {} per device", footprint.measure.text(footprint.fullest()));
}

void printDiff(const Comparison& comparison, const std::vector<ChangeGroup>& groups)
{
    printLine(fmt::format("Source: {}{}", summaryText(comparison.source), perDeviceText(comparison.source)));
    printLine(fmt::format("Target: {}{}", summaryText(comparison.target), perDeviceText(comparison.target)));
    const bool sized = comparison.measure.inBytes();
    std::vector<std::vector<std::string>> rows{
        {"Change", "Entries", sized ? "Size" : "", "Source", "Target", "Such as"}};
    for (const ChangeGroup& group : groups)
        rows.push_back({group.title(), numberText(std::ssize(group.members)),
                        sized ? comparison.measure.text(group.amount) : "", group.from, group.to,
                        group.example().parameter().name});
    printLine();
    printTable(rows);
    if (const std::string caveat = comparison.measure.caveat(); sized && !caveat.empty())
        printLine(caveat);
}

void printGroupJson(const Measure& measure, const ChangeGroup& group)
{
    beginJson({{"change", nameOf(group.change)},
               {"problem", group.example().trouble() ? Json(group.example().trouble()->code) : Json()},
               {"source", group.from},
               {"target", group.to},
               {"bytes", measure.inBytes() ? totalJson(static_cast<Total>(group.amount)) : Json()}});
    printJsonList("parameters", group.members,
                  [](const ParameterChange* member) { printRaw(jsonText(member->parameter().name)); });
    printRaw("}");
}

void beginDiffJson(const Comparison& comparison, const std::vector<ChangeGroup>& groups)
{
    const auto side = [](const Strategy& strategy) {
        return Json{{"devices", strategy.devices()}, {"stages", strategy.stages}};
    };
    Json object{{"source", side(comparison.source)}, {"target", side(comparison.target)}};
    if (!comparison.target.guess.empty())
        object["guess"] = comparison.target.guess;
    if (const std::string caveat = comparison.measure.caveat(); !caveat.empty())
        object["notes"] = {caveat};
    beginJson(object);
    printJsonList("groups", groups, [&](const ChangeGroup& group) { printGroupJson(comparison.measure, group); });
}

ExitStatus runDiff(const Arguments& arguments)
{
    arguments.required("TARGET");
    const Strategy source = openSource(arguments);
    const Strategy target = openTargetArgument(arguments, "TARGET", source);
    const Comparison comparison = compareStrategies(source, target, terminalProgress());
    const std::vector<ChangeGroup> groups = groupChanges(comparison);
    const std::vector<Finding> findings = readersFindings(source, target);
    if (arguments.has(jsonOption.name)) {
        beginDiffJson(comparison, groups);
        endJson(findings);
    } else {
        printDiff(comparison, groups);
        reportFindings(findings);
    }
    return statusOf(findings);
}

const bool registered = registerCommand({
    .name = "diff",
    .summary = "Compare two strategies by who owns what",
    .options = {pathOption, targetOption("TARGET"), jsonOption},
    .run = runDiff,
});

} // namespace
} // namespace shardscope
