#include "core/convert/needs.h"
#include "app/runs.h"
#include "core/base/text.h"
#include "core/model/memory.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

void appendList(std::string& text, std::span<const Rank> ranks)
{
    text += '[';
    for (const Rank rank : ranks) {
        const fmt::format_int digits(rank);
        text.append(digits.data(), digits.size()) += ',';
    }
    text.resize(text.size() - (ranks.empty() ? 0 : 1));
    text += ']';
}

void beginNeedsJson(Needs& needs, Range ranks, const std::string& guess)
{
    const Progress progress = terminalProgress();
    std::string text = "{\"ranks\":[";
    for (Rank rank = ranks.begin; rank < ranks.end; ++rank) {
        progress.report("Listing ranks", rank, ranks.end);
        text += fmt::format("{}{{\"rank\":{},\"mindspore\":", rank == ranks.begin ? "" : ",", rank);
        if (const auto asked = needs.mindspore(rank))
            appendList(text, *asked);
        else
            text += "null";
        appendList(text += ",\"enough\":", needs.enough(rank));
        printRaw(text += '}');
        text.clear();
    }
    printRaw(guess.empty() ? "]" : "],\"guess\":" + jsonText(guess));
}

void printNeeds(Needs& needs, Range ranks)
{
    constexpr Index longest = 64;
    std::vector<std::vector<std::string>> rows{{"Target rank", "MindSpore asks for", "Files", "Enough", "Files"}};
    for (Rank rank = ranks.begin; rank < std::min(ranks.end, ranks.begin + longest); ++rank) {
        const auto asked = needs.mindspore(rank);
        const std::vector<Rank> enough = needs.enough(rank);
        rows.push_back({std::to_string(rank), asked ? ranksText(*asked) : "no list",
                        asked ? numberText(std::ssize(*asked)) : "", ranksText(enough),
                        numberText(std::ssize(enough))});
    }
    printTable(rows);
    if (ranks.length() > longest)
        printLine(fmt::format("… and {} more; --rank shows one, --json all", numberText(ranks.length() - longest)));
}

void printStandIns(const Strategy& source, const std::vector<Rank>& enough)
{
    constexpr std::size_t longest = 16;
    std::vector<std::vector<std::string>> rows{{"If lost", "Can stand in"}};
    for (const Rank rank : std::span(enough).first(std::min(longest, enough.size())))
        rows.push_back({fmt::format("rank {}", rank), ranksText(standInsFor(source, rank))});
    printLine();
    printTable(rows);
    if (enough.size() > longest)
        printLine(fmt::format("… and {} more", numberText(enough.size() - longest)));
}

ExitStatus runNeeds(const Arguments& arguments)
{
    arguments.required("TARGET");
    const Strategy source = openSource(arguments);
    const Strategy target = openTargetArgument(arguments, "TARGET", source);
    const std::optional<Rank> rank = arguments.integer("--rank");
    checkRank(rank, target.devices(), "the target");
    const Range ranks = rank ? Range{*rank, *rank + 1} : Range{0, target.devices()};
    const Comparison comparison = compareStrategies(source, target, terminalProgress());
    Needs needs(comparison);
    std::vector<Finding> findings = readersFindings(source, target);
    std::ranges::copy_if(needs.refusals(), std::back_inserter(findings), [&](const Finding& refusal) {
        return std::ranges::count(findings, refusal.code, &Finding::code) == 0;
    });
    if (arguments.has(jsonOption.name)) {
        beginNeedsJson(needs, ranks, target.guess);
        endJson(findings);
    } else {
        printNeeds(needs, ranks);
        if (rank)
            printStandIns(source, needs.enough(*rank));
        reportFindings(findings);
    }
    return statusOf(findings);
}

const bool registered = registerCommand({
    .name = "needs",
    .summary = "List the source ranks whose files each target rank needs",
    .options = {pathOption,
                targetOption("TARGET"),
                {"--rank", "R", "Only this target rank, with the replicas that can stand in for its files"},
                jsonOption},
    .run = runNeeds,
});

} // namespace
} // namespace shardscope
