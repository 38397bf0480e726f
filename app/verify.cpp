#include "app/runs.h"
#include "core/report/convert_report.h"

#include "app/console.h"
#include <cmath>

namespace shardscope {
namespace {

const Option targetWeightsOption{"--target-weights", "DIR", "The converted weights"};

const Option toleranceOption{"--tolerance", "X",
                             "Accept floating-point values that differ from the source by at most X"};

Json differencesJson(const Verification& done)
{
    Json list = Json::array();
    // JSON has no infinity, so that becomes null.
    for (const ValueDistance& each : done.differences)
        list.push_back({{"name", each.name},
                        {"elements", each.elements},
                        {"differing", each.differing},
                        {"largest", each.largest},
                        {"tolerated", each.isTolerated}});
    return list;
}

ExitStatus runVerify(const Arguments& arguments)
{
    arguments.required(targetOption);
    const Path targetWeights = arguments.required(targetWeightsOption);
    const VerifyOptions options{filterArgument(arguments), castArgument(arguments),
                                codesArgument(arguments, allowOption), arguments.real(toleranceOption)};
    if (options.tolerance && !(*options.tolerance >= 0 && std::isfinite(*options.tolerance)))
        throw UsageError("--tolerance must be 0 or a positive number, such as 1e-5");
    const auto source = openSourceWithWeights(arguments);
    ShardedModel target = openTargetArgument(arguments, targetOption, *source);
    const Verification done = verifyOutput(*source, target, targetWeights, options, terminalProgress());
    if (!done.differences.empty() && !arguments.has(jsonOption)) {
        printTable(differenceTable(done), {}, limits::entries);
        printLine();
    }
    printResult(arguments, done.result, *source, &target, verifyVerdict(done),
                {{"verified", !hasErrors(done.result.findings)},
                 {"tensors_equal", done.tensors},
                 {"differences", differencesJson(done)},
                 {"bytes_read", totalJson(done.bytes)},
                 {"left_out", done.leftOut},
                 {"only_in_output", done.onlyInOutput}});
    return statusOf(done.result.findings);
}

const bool verifyRegistered = registerCommand({
    .name = "verify",
    .summary = "Check that a converted checkpoint holds the same values as its source",
    .options = withSourceOptions({pathOption, targetOption, targetWeightsOption, excludeOption, weightsOnlyOption,
                                  described(dtypeOption, "The type that the floating-point weights were cast to"),
                                  toleranceOption, allowOption, jsonOption}),
    .run = runVerify,
});

} // namespace
} // namespace shardscope
