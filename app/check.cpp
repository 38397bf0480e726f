#include "app/runs.h"
#include "core/report/model_text.h"

#include "core/base/text.h"
#include "core/check/finite_weights.h"
#include <algorithm>
#include <fmt/format.h>
#include <ranges>
#include <set>

namespace shardscope {
namespace {

const Option crcOption{"--crc", "",
                       "Also read the weight files whole, test their checksums, and look for NaN and infinite weights"};

const Option failOnOption{"--fail-on", "LEVEL",
                          "The findings that give exit status 1: error, which is the default, warning or note"};
const Option ignoreOption{"--ignore", "CODE", "Leave out the findings with this code. It can be given several times",
                          true};

ExitStatus runCheck(const Arguments& arguments)
{
    const std::string failOn = arguments.choice(failOnOption, {"error", "warning", "note"}).value_or("error");
    const CodeSet codes = codesArgument(arguments, ignoreOption);
    const CodeSet allowed = codesArgument(arguments, allowOption);
    const auto pair = arguments.has(targetOption) ? openPair(arguments, targetOption) : nullptr;
    const auto source = pair ? pair->source : openSource(arguments);
    CheckResult result = pair ? checkConversion(*pair, terminalProgress()) : checkModel(*source, terminalProgress());
    if (arguments.has(crcOption)) {
        const CheckResult sums = checkChecksums(*source, terminalProgress());
        const CheckResult values = checkFiniteWeights(*source, terminalProgress());
        result.findings.insert(result.findings.end(), values.findings.begin(), values.findings.end());
        result.notChecked.insert(result.notChecked.end(), values.notChecked.begin(), values.notChecked.end());
        std::ranges::replace(
            result.notChecked, unreadValuesText(*source),
            std::string(
                "Whether the values are the right ones. \"shardscope verify\" compares them with a reference."));
        result.findings.insert(result.findings.begin(), sums.findings.begin(), sums.findings.end());
        result.notChecked.insert(result.notChecked.end(), sums.notChecked.begin(), sums.notChecked.end());
    }
    const ShardedModel* target = pair ? pair->target.get() : nullptr;
    Exclusions(filterArgument(arguments), *source, target).applyTo(result);
    allowErrors(result.findings, allowed);
    sortBySeverity(result.findings);

    std::vector<std::string> ignored;
    std::erase_if(result.findings, [&](const Finding& finding) {
        if (codes.contains(finding.code))
            ignored.push_back(finding.code);
        return codes.contains(finding.code);
    });
    Json extra{{"ignored", ignored}};
    if (target && target->provenance.isByRules())
        extra["guess"] = target->provenance.note;
    const bool configuredOnly = source->configuration && source->files.empty() && !source->checkpoint;
    printResult(
        arguments, result, *source, target,
        fmt::format("Checked {}{}{}{}.{}", configuredOnly ? "the configuration only: " : "", summaryText(*source),
                    source->checkpoint ? ", with weights" : "", target ? ", against " + target->path.string() : "",
                    ignored.empty()
                        ? ""
                        : fmt::format(" Ignored {}: {}.", countText(std::ssize(ignored), "finding"), someOf(ignored))),
        extra);
    Severity least = Severity::Note;
    if (failOn == "error")
        least = Severity::Error;
    else if (failOn == "warning")
        least = Severity::Warning;
    return std::ranges::any_of(result.findings, [&](const Finding& finding) { return finding.severity >= least; })
               ? InputHasErrors
               : Fine;
}

const bool checkRegistered = registerCommand({
    .name = "check",
    .summary = "Find what is wrong with a strategy, its weights, or their conversion to a target",
    .options = withSourceOptions({pathOption, targetOption, crcOption, excludeOption, weightsOnlyOption, failOnOption,
                                  ignoreOption, allowOption, jsonOption}),
    .run = runCheck,
});

} // namespace
} // namespace shardscope
