#include "core/check/verify.h"
#include "app/runs.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

ExitStatus runVerify(const Arguments& arguments)
{
    arguments.required("--target");
    const Path targetWeights = arguments.required("--target-weights");
    const Strategy source = openSource(arguments);
    if (!source.weights)
        arguments.required(weightsOption.name);
    const Verification result =
        verifyConversion(source, openTargetArgument(arguments, "--target", source), targetWeights, terminalProgress());
    return printReport(arguments, result.report,
                       fmt::format("{} equal, bit for bit; {} read.",
                                   countText(result.tensors, "tensor is", "tensors are"), bytesText(result.bytes)),
                       {{"tensors_equal", result.tensors}, {"bytes_read", totalJson(result.bytes)}});
}

const bool registered = registerCommand({
    .name = "verify",
    .summary = "Prove that a converted checkpoint holds the same tensors as its source",
    .options = {pathOption,
                weightsOption,
                targetOption("--target"),
                {"--target-weights", "DIR", "The converted weights"},
                jsonOption},
    .run = runVerify,
});

} // namespace
} // namespace shardscope
