#include "app/runs.h"
#include "core/report/model_text.h"

#include "core/base/text.h"
#include <algorithm>
#include <fmt/format.h>
#include <ranges>
#include <set>

namespace shardscope {
namespace {

const Option crcOption{"--crc", "", "Also read the weight files whole, and test their checksums"};

const Option failOnOption{"--fail-on", "LEVEL",
                          "The findings that give exit status 1: error, which is the default, warning or note"};
const Option ignoreOption{"--ignore", "CODE", "Leave out the findings with this code. It can be given several times",
                          true};

std::set<std::string> ignoredCodes(const Arguments& arguments)
{
    std::set<std::string> codes;
    for (const std::string& list : arguments.all(ignoreOption)) {
        for (const auto part : std::views::split(list, ',')) {
            std::string code = lowerCase({part.begin(), part.end()});
            std::erase(code, ' ');
            if (!isFindingCode(code))
                throw UsageError(
                    fmt::format("--ignore takes the code of a finding, such as steps-several, not \"{}\"", code));
            codes.insert(code);
        }
    }
    return codes;
}

ExitStatus runCheck(const Arguments& arguments)
{
    const std::string failOn = arguments.choice(failOnOption, {"error", "warning", "note"}).value_or("error");
    const std::set<std::string> codes = ignoredCodes(arguments);
    const auto pair = arguments.has(targetOption) ? openPair(arguments, targetOption) : nullptr;
    const auto source = pair ? pair->source : openSource(arguments);
    CheckResult result = pair ? checkConversion(*pair, terminalProgress()) : checkModel(*source, terminalProgress());
    if (arguments.has(crcOption)) {
        const CheckResult sums = checkChecksums(*source, terminalProgress());
        result.findings.insert(result.findings.begin(), sums.findings.begin(), sums.findings.end());
        result.notChecked.insert(result.notChecked.end(), sums.notChecked.begin(), sums.notChecked.end());
    }
    const ShardedModel* target = pair ? pair->target.get() : nullptr;
    Exclusions(filterArgument(arguments), *source, target).applyTo(result);

    std::vector<std::string> ignored;
    std::erase_if(result.findings, [&](const Finding& finding) {
        if (codes.contains(finding.code))
            ignored.push_back(finding.code);
        return codes.contains(finding.code);
    });
    Json extra{{"ignored", ignored}};
    if (target && target->origin == Origin::Guess)
        extra["guess"] = target->guess;
    printResult(arguments, result, *source, target,
                fmt::format("Checked {}{}{}.{}", summaryText(*source), source->checkpoint ? ", with weights" : "",
                            target ? ", against " + target->path.string() : "",
                            ignored.empty() ? ""
                                            : fmt::format(" Ignored {}: {}.", countText(std::ssize(ignored), "finding"),
                                                          someOf(ignored))),
                extra);
    const Severity least = failOn == "error"     ? Severity::Error
                           : failOn == "warning" ? Severity::Warning
                                                 : Severity::Note;
    return std::ranges::any_of(result.findings, [&](const Finding& finding) { return finding.severity >= least; })
               ? InputHasErrors
               : Fine;
}

const bool checkRegistered = registerCommand({
    .name = "check",
    .summary = "Find what is wrong with a strategy, its weights, or their conversion to a target",
    .options = {pathOption, weightsOption, stepOption, configOption, targetOption, crcOption, excludeOption,
                weightsOnlyOption, failOnOption, ignoreOption, jsonOption},
    .run = runCheck,
});

} // namespace
} // namespace shardscope
