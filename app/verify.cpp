#include "core/check/verify.h"
#include "app/runs.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

const Option targetWeightsOption{"--target-weights", "DIR", "The converted weights"};

ExitStatus runVerify(const Arguments& arguments)
{
    arguments.required(targetOption);
    const Path targetWeights = arguments.required(targetWeightsOption);
    const auto source = openSource(arguments);
    if (!source->checkpoint)
        arguments.required(weightsOption);
    const auto [result, tensors, bytes] = verifyOutput(*source, openTargetArgument(arguments, targetOption, *source),
                                                       targetWeights, byName, terminalProgress());
    return printResult(arguments, result,
                       fmt::format("{} equal, bit for bit. Read {}.", countText(tensors, "tensor is", "tensors are"),
                                   bytesText(bytes)),
                       {{"tensors_equal", tensors}, {"bytes_read", totalJson(bytes)}});
}

const bool verifyRegistered = registerCommand({
    .name = "verify",
    .summary = "Check that a converted checkpoint holds the same values as its source",
    .options = {pathOption, weightsOption, targetOption, targetWeightsOption, jsonOption},
    .run = runVerify,
});

} // namespace
} // namespace shardscope
