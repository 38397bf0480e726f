#include "app/runs.h"
#include "core/report/diff_report.h"
#include "core/report/model_text.h"

namespace shardscope {
namespace {

void printDiff(const std::shared_ptr<const ConversionReport>& report)
{
    printLine("Source: " + summaryText(*report->pair->source));
    printLine("Target: " + summaryText(*report->pair->target));
    printLine(report->summary);
    Table table = changeGroupTable(report);
    table.columns.push_back({"Such as", 1, [&](Index row) { return report->groups[row].example().parameter().name; }});
    printTable(table);
    if (const std::string caveat = report->measure.caveat(); report->measure.inBytes() && !caveat.empty())
        printLine(caveat);
}

void writeDiff(JsonWriter& json, const ConversionReport& report)
{
    const auto side = [](const ShardedModel& model) {
        Json object = degreesMembers(model);
        object.update({{"devices", model.devices()}, {"stages", model.stages.count}});
        return object;
    };
    const ShardedModel& target = *report.pair->target;
    json.members({{"source", side(*report.pair->source)},
                  {"target", side(target)},
                  {"inputs", inputsJson(*report.pair->source, &target)}});
    if (target.provenance.isByRules())
        json.key("guess").value(target.provenance.note);
    const std::string caveat = report.measure.caveat();
    json.key("notes").value(caveat.empty() ? Json::array() : Json::array({caveat}));
    json.key("groups").beginList();
    for (const ChangeGroup& group : report.groups)
        json.beginObject()
            .members({{"change", nameOf(group.change)},
                      {"problem", group.error ? Json(group.error->code) : Json()},
                      {"source", group.from},
                      {"target", group.to},
                      {"bytes", report.measure.inBytes() ? totalJson(static_cast<Total>(group.amount)) : Json()}})
            .list("parameters", group.members, [](const ParameterChange* member) { return member->parameter().name; })
            .end();
    json.end();
}

ExitStatus runDiff(const Arguments& arguments)
{
    const auto report = std::make_shared<const ConversionReport>(openPair(arguments, targetArgument));
    const std::vector<Finding> findings = report->pair->findings();
    if (arguments.has(jsonOption)) {
        writeDiff(beginAnswer(), *report);
        endAnswer(findings);
    } else {
        printDiff(report);
        printLine();
        printInputs(*report->pair->source, report->pair->target.get());
        reportFindings(findings);
    }
    return statusOf(findings);
}

const bool diffRegistered = registerCommand({
    .name = "diff",
    .summary = "Show which tensors change their layout or their stage between two strategies",
    .options = withSourceOptions({pathOption, targetArgument, jsonOption}),
    .run = runDiff,
});

} // namespace
} // namespace shardscope
