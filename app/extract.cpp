#include "app/runs.h"
#include "core/base/text.h"
#include "core/checkpoint/values.h"
#include "core/convert/conversion.h"
#include "core/formats/npy.h"
#include "core/model/saved_values.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

/// The slice of the rank that --rank names in --target.
std::optional<Region> targetRegion(const Arguments& arguments, const ShardedModel& source, const std::string& name,
                                   const Path& output)
{
    if (!arguments.has(targetOption))
        return std::nullopt;
    const ShardedModel target = openTargetArgument(arguments, targetOption, source);
    refuseInputAsOutput(target, output);
    const std::optional<Rank> given = arguments.integer(rankOption);
    checkRank(given, target.devices(), "the target");
    if (!given && target.devices() > 1)
        throw UsageError("--target needs --rank, to say which rank's slice to write");
    const PlanRequest request = conversionOf(source, target, name, given.value_or(0)).request;
    // Without a shape the weights lack the tensor, which locating it reports.
    return request.shape ? Sharding(request.to, *request.shape).regionOf(given.value_or(0)) : std::nullopt;
}

ExitStatus runExtract(const Arguments& arguments)
{
    const std::string& name = arguments.required(paramOption);
    const Path output = arguments.required(outputOption);
    if (arguments.has(rankOption) && !arguments.has(targetOption))
        throw UsageError("--rank is a rank of the target, so it needs --target. For a slice of the source, pass PATH "
                         "as --target too");
    const auto source = openSource(arguments);
    if (!source->checkpoint)
        arguments.required(weightsOption);
    refuseInputAsOutput(*source, output);
    reportFindings(source->findings);

    const std::optional<Region> slice = targetRegion(arguments, *source, name, output);
    const StoredTensor tensor = locateTensor(*source, name);
    const Region region = slice.value_or(wholeRegion(tensor.shape));
    extractRegion(tensor, region, output, terminalProgress());
    if (!numpyHas(tensor.dtype))
        printMessage(fmt::format("NumPy has no {}, so the file holds the raw bits as {}.", tensor.dtype.name,
                                 npyType(tensor.dtype)));
    if (arguments.has(jsonOption)) {
        beginAnswer().members({{"file", output.string()},
                               {"shape", shapeOf(region)},
                               {"dtype", tensor.dtype.name},
                               {"npy_dtype", npyType(tensor.dtype)}});
        endAnswer();
    } else {
        printLine(fmt::format("Wrote {} of {} to {}, as {}{}", slice ? "the slice " + regionText(region) : "all", name,
                              output.string(), tensor.dtype.name, listText(shapeOf(region))));
    }
    return Fine;
}

const bool extractRegistered = registerCommand({
    .name = "extract",
    .summary = "Write one tensor, or one target rank's slice of it, to a .npy file",
    .options = {pathOption, weightsOption, paramOption, targetOption,
                described(rankOption, "The target rank whose slice to write"),
                described(outputOption, "The .npy file to write"), jsonOption},
    .run = runExtract,
});

} // namespace
} // namespace shardscope
