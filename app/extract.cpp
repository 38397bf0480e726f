#include "app/runs.h"
#include "core/base/text.h"
#include "core/checkpoint/values.h"
#include "core/formats/npy.h"
#include "core/model/saved_values.h"
#include "core/pairing/layout_change.h"

#include "core/pairing/forms.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// The slice of the rank that --rank names in the target.
std::optional<Region> targetRegion(const Arguments& arguments, const ShardedModel& source, const ShardedModel& target,
                                   const std::string& name)
{
    const std::optional<Rank> given = arguments.integer(rankOption);
    checkRank(given, target.devices(), "the target");
    if (!given && target.devices() > 1)
        throw UsageError("--target needs --rank, to say which rank's slice to write");
    const PlanRequest request = layoutChangeOf(source, target, name, given.value_or(0)).request;
    // Without a shape the weights lack the tensor, which locating it reports.
    return request.shape ? Sharding(request.to, *request.shape).regionOf(given.value_or(0)) : std::nullopt;
}

std::vector<Finding> findingsBeforeExtracting(const Arguments& arguments, const ShardedModel& source,
                                              const ShardedModel* target, const std::string& name)
{
    CheckResult result{checkData(source, terminalProgress())};
    if (target) {
        for (const Finding& finding : readersFindings(source, *target)) {
            if (finding.severity == Severity::Error && std::ranges::count(result.findings, finding) == 0)
                result.findings.insert(result.findings.begin(), finding);
        }
    }
    if (target && orderTest(source, *target)(name))
        result.findings.emplace_back(rowOrderError(source, *target)).parameters = {name};
    // These two say nothing about the tensors that they do not name.
    std::erase_if(result.findings, [&](const Finding& finding) {
        return (finding.code == "weight-unlisted" || finding.code == "shape-unconfirmed")
               && std::ranges::count(finding.parameters, name) == 0;
    });
    const Exclusions excluded({arguments.all(excludeOption)}, source, target);
    if (excluded.contains(name))
        throw UsageError(fmt::format("--exclude matches {}, which is the tensor to write", name));
    excluded.applyTo(result);
    allowErrors(result.findings, codesArgument(arguments, allowOption));
    return result.findings;
}

ExitStatus runExtract(const Arguments& arguments)
{
    const std::string& name = arguments.required(paramOption);
    const Path output = outputArgument(arguments, ".npy");
    if (arguments.has(rankOption) && !arguments.has(targetOption))
        throw UsageError("--rank is a rank of the target, so it needs --target. For a slice of the source, pass PATH "
                         "as --target too");
    const auto source = openSourceWithWeights(arguments);
    const auto target = arguments.has(targetOption)
                            ? std::make_unique<ShardedModel>(openTargetArgument(arguments, targetOption, *source))
                            : nullptr;
    refuseInputAsOutput(*source, output);
    if (target)
        refuseInputAsOutput(*target, output);
    const std::vector<Finding> findings = findingsBeforeExtracting(arguments, *source, target.get(), name);
    reportFindings(findings);
    if (hasErrors(findings)) {
        printMessage("Nothing was written. If the errors are only in other tensors, leave those out with --exclude.");
        if (arguments.has(jsonOption)) {
            beginAnswer().key("inputs").value(inputsJson(*source, target.get()));
            endAnswer(findings);
        }
        return InputHasErrors;
    }
    const std::optional<Region> slice = target ? targetRegion(arguments, *source, *target, name) : std::nullopt;
    const StoredTensor tensor = locateTensor(*source, name);
    const Region region = slice.value_or(wholeRegion(tensor.shape));
    extractRegion(tensor, region, output, terminalProgress());

    if (numpyKind(tensor.dtype) == 0)
        printMessage(fmt::format("NumPy has no {}, so the file holds the raw bits as {}.", tensor.dtype.name,
                                 npyType(tensor.dtype)));
    if (lowerCase(output.extension().string()) != ".npy")
        printMessage("The file is in NumPy's .npy format, although its name does not end in .npy.");
    if (arguments.has(jsonOption)) {
        beginAnswer().members({{"file", output.string()},
                               {"shape", shapeOf(region)},
                               {"dtype", tensor.dtype.name},
                               {"npy_dtype", npyType(tensor.dtype)},
                               {"inputs", inputsJson(*source, target.get())}});
        endAnswer(findings);
        return Fine;
    }
    const bool unconfirmed = std::ranges::count(findings, "shape-unconfirmed", &Finding::code) > 0;
    printInputs(*source, target.get());
    std::string written = unconfirmed ? "what the file holds" : "all";
    if (slice)
        written = "the slice " + regionText(region);
    printLine(fmt::format("Wrote {} of {} to {}, as {}{}", written, name, output.string(), tensor.dtype.name,
                          listText(shapeOf(region))));
    return Fine;
}

const bool extractRegistered = registerCommand({
    .name = "extract",
    .summary = "Write one tensor, or one target rank's slice of it, to a .npy file",
    .options = withSourceOptions({pathOption, paramOption, targetOption,
                                  described(excludeOption, "Go on despite errors in these other tensors"),
                                  described(rankOption, "The target rank whose slice to write"),
                                  described(outputOption, "The .npy file to write"), allowOption, jsonOption}),
    .run = runExtract,
});

} // namespace
} // namespace shardscope
