#include "app/runs.h"
#include "core/base/text.h"
#include "core/checkpoint/values.h"
#include "core/formats/elements.h"
#include "core/model/input_guard.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

std::optional<Region> targetRegion(const Arguments& arguments, const Strategy& source, const std::string& name,
                                   const Path& output)
{
    if (!arguments.has("--target"))
        return std::nullopt;
    const Strategy target = openTargetArgument(arguments, "--target", source);
    refuseInputAsOutput(target, output);
    const std::optional<Rank> given = arguments.integer("--rank");
    checkRank(given, target.devices(), "the target");
    if (!given && target.devices() > 1)
        throw UsageError("--target needs --rank, the target rank whose slice is wanted");
    const PlanRequest request = conversionOf(source, target, name, given.value_or(0)).request;
    // Without a shape the weights lack the tensor, which extracting reports.
    return request.shape ? Sharding(request.to, *request.shape).regionOf(given.value_or(0)) : std::nullopt;
}

ExitStatus runExtract(const Arguments& arguments)
{
    const std::string& name = arguments.required("--param");
    const Path output = arguments.required("--output");
    if (arguments.has("--rank") && !arguments.has("--target"))
        throw UsageError(
            "--rank is a rank of the target, so it needs --target; give PATH there for the source's own slice");
    const Strategy source = openSource(arguments);
    if (!source.weights)
        arguments.required(weightsOption.name);
    refuseInputAsOutput(source, output);
    reportFindings(source.findings);
    const std::optional<Region> region = targetRegion(arguments, source, name, output);
    const TensorType written = extractTensor(source, name, region, output, terminalProgress());
    if (!numpyHas(*written.dtype))
        printMessage(fmt::format("NumPy has no {}, so the file holds its raw bits as {}.", written.dtype->name,
                                 npyType(*written.dtype)));
    if (arguments.has(jsonOption.name))
        printJson({{"file", output.string()},
                   {"shape", *written.shape},
                   {"dtype", written.dtype->name},
                   {"npy_dtype", npyType(*written.dtype)}});
    else
        printLine(fmt::format("Wrote {}{}, {} of {}, to {}", written.dtype->name, listText(*written.shape),
                              region ? "the slice " + regionText(*region) : "the whole", name, output.string()));
    return Fine;
}

const bool registered = registerCommand({
    .name = "extract",
    .summary = "Merge one parameter from its rank files, or cut a target rank's slice, into a .npy file",
    .options = {pathOption,
                weightsOption,
                {"--param", "NAME", "The parameter"},
                targetOption("--target"),
                {"--rank", "R", "The target rank whose slice is wanted"},
                {"-o,--output", "FILE.npy", "The file to write"},
                jsonOption},
    .run = runExtract,
});

} // namespace
} // namespace shardscope
