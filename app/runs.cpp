#include "app/runs.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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
    const std::set known(findings.begin(), findings.end());
    std::ranges::copy_if(target.findings, std::back_inserter(findings),
                         [&](const Finding& finding) { return !known.contains(finding); });
    return findings;
}

ExitStatus printReport(const Arguments& arguments, const Report& report, const std::string& verdict, Json extra)
{
    if (arguments.has(jsonOption.name)) {
        extra["not_checked"] = report.notChecked;
        beginJson(extra);
        endJson(report.findings);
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
