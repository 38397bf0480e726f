#include "core/check/verify.h"
#include "app/runs.h"
#include "core/base/text.h"

#include "core/convert/forms.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

const Option targetWeightsOption{"--target-weights", "DIR", "The converted weights"};

ExitStatus runVerify(const Arguments& arguments)
{
    arguments.required(targetOption);
    const Path targetWeights = arguments.required(targetWeightsOption);
    const auto source = openSourceWithWeights(arguments);
    ShardedModel target = openTargetArgument(arguments, targetOption, *source);
    const TensorMapping mapping = mappingBetween(*source, target, true);
    target = openOutput(*source, std::move(target), targetWeights, mapping, terminalProgress());
    const Verification done = verifyConversion(*source, target, mapping, filterArgument(arguments), terminalProgress());
    const bool verified = !hasErrors(done.result.findings);
    const bool unconfirmed = std::ranges::count(done.result.findings, "shape-unconfirmed", &Finding::code) > 0;
    const std::string verdict =
        verified ? fmt::format("{} equal, bit for bit{}.", countText(done.tensors, "tensor is", "tensors are"),
                               unconfirmed ? ", but they may be only one rank's slices" : "")
                 : fmt::format("The conversion is NOT verified. No difference was found in {}.",
                               countText(done.tensors, "tensor"));
    printResult(arguments, done.result, *source, &target, fmt::format("{} Read {}.", verdict, bytesText(done.bytes)),
                {{"verified", verified},
                 {"tensors_equal", done.tensors},
                 {"bytes_read", totalJson(done.bytes)},
                 {"left_out", done.leftOut},
                 {"only_in_output", done.onlyInOutput}});
    return statusOf(done.result.findings);
}

const bool verifyRegistered = registerCommand({
    .name = "verify",
    .summary = "Check that a converted checkpoint holds the same values as its source",
    .options = {pathOption, weightsOption, stepOption, configOption, targetOption, targetWeightsOption, excludeOption,
                weightsOnlyOption, jsonOption},
    .run = runVerify,
});

} // namespace
} // namespace shardscope
