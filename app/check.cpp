#include "app/runs.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

const Option crcOption{"--crc", "", "Also read the weight files whole, and test their checksums"};

ExitStatus runCheck(const Arguments& arguments)
{
    const auto pair = arguments.has(targetOption) ? openPair(arguments, targetOption) : nullptr;
    const auto source = pair ? pair->source : openSource(arguments);
    CheckResult result = pair ? checkConversion(*pair, terminalProgress()) : checkModel(*source, terminalProgress());
    if (arguments.has(crcOption)) {
        const CheckResult sums = checkChecksums(*source, terminalProgress());
        result.findings.insert(result.findings.begin(), sums.findings.begin(), sums.findings.end());
        result.notChecked.insert(result.notChecked.end(), sums.notChecked.begin(), sums.notChecked.end());
    }
    Json extra = Json::object();
    if (pair && pair->target->origin == Origin::Guess)
        extra["guess"] = pair->target->guess;
    return printResult(arguments, result,
                       fmt::format("Checked {}{}{}.", summaryText(*source), source->checkpoint ? ", with weights" : "",
                                   pair ? ", against " + pair->target->path.string() : ""),
                       extra);
}

const bool checkRegistered = registerCommand({
    .name = "check",
    .summary = "Find what is wrong with a strategy, its weights, or their conversion to a target",
    .options = {pathOption, weightsOption, targetOption, crcOption, jsonOption},
    .run = runCheck,
});

} // namespace
} // namespace shardscope
