#include "app/runs.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

Option targetOption(const std::string& name)
{
    return {name, name.starts_with('-') ? "PATH" : "",
            "The target's strategy, \"merged\" for whole tensors, or degrees such as dp=2,tp=8,pp=1 for a guess"};
}

Strategy openSource(const Arguments& arguments)
{
    return openRun(arguments.required(pathOption.name), arguments.text(weightsOption.name), terminalProgress());
}

Strategy openTargetArgument(const Arguments& arguments, const std::string& name, const Strategy& source)
{
    Strategy target = openTarget(arguments.required(name), source, terminalProgress());
    if (!target.guess.empty())
        printMessage(target.guess);
    return target;
}

std::vector<Finding> readersFindings(const Strategy& source, const Strategy& target)
{
    std::vector<Finding> findings = source.findings;
    std::ranges::copy_if(target.findings, std::back_inserter(findings),
                         [&](const Finding& finding) { return std::ranges::count(source.findings, finding) == 0; });
    return findings;
}

std::optional<Rank> targetRankArgument(const Arguments& arguments, const Strategy& target)
{
    const std::optional<Rank> rank = arguments.integer("--rank");
    if (rank >= target.devices())
        throw UsageError(fmt::format("--rank is {}, but the target has ranks 0 to {}", *rank, target.devices() - 1));
    return rank;
}

ExitStatus printReport(const Arguments& arguments, const Report& report, const std::string& verdict, Json extra)
{
    if (arguments.has(jsonOption.name)) {
        extra["findings"] = findingsJson(report.findings);
        extra["not_checked"] = report.notChecked;
        printJson(extra);
        return statusOf(report.findings);
    }
    constexpr Index shownPerCode = 8;
    std::map<std::string, Index> perCode;
    for (const Finding& finding : report.findings) {
        if (++perCode[finding.code] > shownPerCode)
            continue;
        std::ranges::for_each(findingLines(finding), printLine);
        printLine();
    }
    for (const auto& [code, count] : perCode) {
        if (count > shownPerCode) {
            printLine(fmt::format("… and {} more [{}]; --json lists them all", numberText(count - shownPerCode), code));
            printLine();
        }
    }
    printLine("Not checked:");
    for (const std::string& sentence : report.notChecked)
        printLine("  " + sentence);
    const auto count = [&](Severity severity) {
        return countText(std::ranges::count(report.findings, severity, &Finding::severity), nameOf(severity));
    };
    printLine();
    printLine(fmt::format("{}, {}, {}. {}", count(Severity::Error), count(Severity::Warning), count(Severity::Note),
                          verdict));
    return statusOf(report.findings);
}

} // namespace shardscope
