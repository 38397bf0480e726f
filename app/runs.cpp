#include "app/runs.h"

#include "core/base/text.h"
#include "core/frameworks/frameworks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope {

std::shared_ptr<const ShardedModel> openSource(const Arguments& arguments)
{
    return std::make_shared<const ShardedModel>(
        openModel({arguments.required(pathOption), arguments.text(weightsOption)}, terminalProgress()));
}

ShardedModel openTargetArgument(const Arguments& arguments, const Option& option, const ShardedModel& source)
{
    ShardedModel target = openTarget(arguments.required(option), source, terminalProgress());
    if (target.origin == Origin::Guess)
        printMessage(target.guess);
    return target;
}

std::shared_ptr<const ModelPair> openPair(const Arguments& arguments, const Option& target)
{
    arguments.required(target);
    const auto source = openSource(arguments);
    return std::make_shared<const ModelPair>(
        source, std::make_shared<const ShardedModel>(openTargetArgument(arguments, target, *source)), byName,
        terminalProgress());
}

std::vector<Finding> readersFindings(const ModelPair& pair)
{
    std::vector<Finding> findings = pair.source->findings;
    const std::set known(findings.begin(), findings.end());
    std::ranges::copy_if(pair.target->findings, std::back_inserter(findings),
                         [&](const Finding& finding) { return !known.contains(finding); });
    return findings;
}

ExitStatus printResult(const Arguments& arguments, const CheckResult& result, const std::string& verdict,
                       const Json& extra)
{
    if (arguments.has(jsonOption)) {
        beginAnswer().members(extra).key("not_checked").value(result.notChecked);
        endAnswer(result.findings);
        return statusOf(result.findings);
    }
    constexpr Index shownPerCode = 8;
    std::map<std::string, Index> perCode;
    for (const Finding& finding : result.findings) {
        if (++perCode[finding.code] > shownPerCode)
            continue;
        std::ranges::for_each(findingLines(finding), printLine);
        printLine();
    }
    for (const auto& [code, count] : perCode) {
        if (count > shownPerCode) {
            printLine(
                fmt::format("… and {} more [{}]. --json lists them all.", numberText(count - shownPerCode), code));
            printLine();
        }
    }
    printLine("Not checked:");
    for (const std::string& sentence : result.notChecked)
        printLine("  " + sentence);
    const auto count = [&](Severity severity) {
        return countText(std::ranges::count(result.findings, severity, &Finding::severity), nameOf(severity));
    };
    printLine();
    printLine(fmt::format("{}, {}, {}. {}", count(Severity::Error), count(Severity::Warning), count(Severity::Note),
                          verdict));
    return statusOf(result.findings);
}

} // namespace shardscope
