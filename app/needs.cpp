#include "app/runs.h"
#include "core/base/text.h"
#include "core/report/needs_report.h"

#include <fmt/format.h>

#include "core/pairing/convert_advice.h"
#include <algorithm>

namespace shardscope {
namespace {

void writeNeeds(JsonWriter& json, NeedsReport& needs, Range ranks)
{
    const Progress progress = terminalProgress();
    json.key("ranks").beginList();
    for (Rank rank = ranks.begin; rank < ranks.end; ++rank) {
        progress.report("Listing ranks", rank, ranks.end);
        const auto asked = needs.asked(rank);
        const std::vector<Rank> enough = needs.enough(rank);
        json.beginObject().key("rank").number(rank).key("mindspore");
        if (asked)
            json.numbers(*asked);
        else
            json.value(nullptr);
        json.key("enough").numbers(enough).end();
    }
    json.end();
}

void printNeeds(NeedsReport& needs, Index devices)
{
    constexpr Index mostRows = 64;
    const Table table = needs.table({0, std::min(devices, mostRows)});
    printLine("The source ranks whose files each target rank needs:");
    printTable(table);
    if (devices > mostRows)
        printLine(
            fmt::format("… and {} more. --rank shows one rank, and --json shows all.", numberText(devices - mostRows)));
}

ExitStatus runNeeds(const Arguments& arguments)
{
    const auto pair = openPair(arguments, targetArgument);
    const ShardedModel& target = *pair->target;
    const std::optional<Rank> rank = arguments.integer(rankOption);
    checkRank(rank, target.devices(), "the target");

    NeedsReport needs(*pair, pair->comparison.measure());
    std::vector<Finding> findings = pair->findings();
    std::ranges::copy_if(needs.refusals(), std::back_inserter(findings), [&](const Finding& refusal) {
        return std::ranges::count(findings, refusal.code, &Finding::code) == 0;
    });
    if (const auto omission = needs.omission())
        findings.push_back(*omission);
    offerConvert(findings, *pair->source, pair->target.get());
    if (arguments.has(jsonOption)) {
        JsonWriter& json = beginAnswer().key("inputs").value(inputsJson(*pair->source, &target));
        if (target.provenance.isByRules())
            json.key("guess").value(target.provenance.note);
        writeNeeds(json, needs, rank ? Range{*rank, *rank + 1} : Range{0, target.devices()});
        endAnswer(findings);
        return statusOf(findings);
    }
    if (rank)
        printFacts(needs.facts(*rank));
    else
        printNeeds(needs, target.devices());
    printLine();
    printInputs(*pair->source, &target);
    reportFindings(findings);
    return statusOf(findings);
}

const bool needsRegistered = registerCommand({
    .name = "needs",
    .summary = "List the source ranks whose files each target rank needs",
    .options = withSourceOptions(
        {pathOption, targetArgument,
         described(rankOption, "Show only this target rank, with the files that can replace lost ones"), jsonOption}),
    .run = runNeeds,
});

} // namespace
} // namespace shardscope
