#include "app/runs.h"
#include "core/report/model_text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

ExitStatus runCheck(const Arguments& arguments)
{
    const Strategy source = openSource(arguments);
    std::optional<Strategy> target;
    if (arguments.has("--target"))
        target = openTargetArgument(arguments, "--target", source);
    Report report = checkStrategy(source, target ? &*target : nullptr, terminalProgress());
    if (arguments.has("--crc")) {
        const Report sums = checkChecksums(source, terminalProgress());
        report.findings.insert(report.findings.begin(), sums.findings.begin(), sums.findings.end());
        report.notChecked.insert(report.notChecked.end(), sums.notChecked.begin(), sums.notChecked.end());
    }
    Json extra = Json::object();
    if (target && !target->guess.empty())
        extra["guess"] = target->guess;
    return printReport(arguments, report,
                       fmt::format("Checked {}{}{}.", summaryText(source), source.weights ? ", with weights" : "",
                                   target ? ", against " + target->path.string() : ""),
                       std::move(extra));
}

const bool registered = registerCommand({
    .name = "check",
    .summary = "Find what is wrong with a strategy, its weights, or their conversion to a target",
    .options = {pathOption,
                weightsOption,
                targetOption("--target"),
                {"--crc", "", "Also read the weight files whole and test their checksums"},
                jsonOption},
    .run = runCheck,
});

} // namespace
} // namespace shardscope
