#include "app/runs.h"
#include "core/report/convert_report.h"

namespace shardscope {
namespace {

const Option targetWeightsOption{"--target-weights", "DIR", "The converted weights"};

ExitStatus runVerify(const Arguments& arguments)
{
    arguments.required(targetOption);
    const Path targetWeights = arguments.required(targetWeightsOption);
    const VerifyOptions options{filterArgument(arguments), castArgument(arguments),
                                codesArgument(arguments, allowOption)};
    const auto source = openSourceWithWeights(arguments);
    ShardedModel target = openTargetArgument(arguments, targetOption, *source);
    const Verification done = verifyOutput(*source, target, targetWeights, options, terminalProgress());
    printResult(arguments, done.result, *source, &target, verifyVerdict(done),
                {{"verified", !hasErrors(done.result.findings)},
                 {"tensors_equal", done.tensors},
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
                                  allowOption, jsonOption}),
    .run = runVerify,
});

} // namespace
} // namespace shardscope
