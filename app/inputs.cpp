#include "app/inputs.h"

#include "app/runs.h"
#include "core/base/text.h"
#include "core/layout/sharding.h"
#include "core/model/sharded_model.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

SlicesInput inputFromText(const Arguments& arguments, const TensorType& given, std::optional<Rank> rank)
{
    auto [layout, tensor] = layoutArgument(arguments, "--layout", given);
    if (rank)
        checkRank(rank, layout.mesh().ranks().back() + 1, "the layout");
    return {.layouts = {std::move(layout)}, .tensor = std::move(tensor), .rank = rank};
}

SlicesInput inputFromFile(const Arguments& arguments, const TensorType& given, std::optional<Rank> rank)
{
    const std::string& name = arguments.required("--param");
    const Strategy strategy = openSource(arguments);
    checkRank(rank, strategy.devices(), "the strategy");
    Parameter parameter = requireParameter(strategy, name);
    if (given.shape)
        parameter = withShape(parameter, *given.shape);
    SlicesInput input{.tensor = parameter.tensor, .name = parameter.name, .rank = rank, .notes = parameter.notes};
    if (given.dtype)
        input.tensor.dtype = given.dtype;
    if (const auto errors = std::ranges::count(strategy.findings, Severity::Error, &Finding::severity); errors > 0)
        input.notes.push_back(
            fmt::format("The strategy has {}; shardscope check says more.", countText(errors, "error")));
    for (const StageLayout& stage : parameter.stages) {
        if (!stage.layout) {
            Finding fault = *stage.fault;
            fault.parameters = {parameter.name};
            throw InputError(std::move(fault));
        }
        input.layouts.push_back(*stage.layout);
    }
    return input;
}

} // namespace

TensorType tensorTypeArgument(const Arguments& arguments, const std::string& option)
{
    try {
        return parseTensorType(arguments.text(option).value_or(""));
    } catch (const ParseError& error) {
        if (error.finding.code != "text-invalid" && error.finding.code != "dtype-unknown")
            throw;
        throw UsageError(fmt::format("{} takes sizes such as 8,8 or bf16[8,8]: {}", option, error.what()));
    }
}

ParsedLayout layoutArgument(const Arguments& arguments, const std::string& option, const TensorType& given)
{
    ParsedLayout parsed = parseLayout(arguments.required(option), given);
    TensorType& tensor = parsed.tensor;
    if (given.shape && tensor.shape && given.shape != tensor.shape)
        throw InputError("shape-mismatch", fmt::format("{} is for shape {}, not {}", option, listText(*tensor.shape),
                                                       listText(*given.shape)));
    if (given.shape)
        tensor.shape = given.shape;
    if (given.dtype)
        tensor.dtype = given.dtype;
    if (tensor.shape)
        static_cast<void>(Sharding(parsed.layout, *tensor.shape));
    return parsed;
}

std::vector<Option> slicesOptions()
{
    return {pathOption,
            weightsOption,
            {"--param", "NAME", "The parameter in PATH"},
            {"--layout", "TEXT", "A layout in any notation instead, such as \"dp=2, tp=4 (tp, None)\""},
            {"--shape", "8,8", "The tensor's shape, with its type if you like: bf16[8,8]"},
            {"--rank", "R", "Only this rank"}};
}

SlicesInput readSlicesInput(const Arguments& arguments)
{
    const bool fromText = arguments.has("--layout");
    if (fromText == (arguments.has("PATH") || arguments.has("--param")))
        throw UsageError("give either PATH and --param, or --layout");
    if (fromText && arguments.has(weightsOption.name))
        throw UsageError("--weights goes with PATH, not with --layout");
    const TensorType given = tensorTypeArgument(arguments, "--shape");
    const auto rank = arguments.integer("--rank");
    return fromText ? inputFromText(arguments, given, rank) : inputFromFile(arguments, given, rank);
}

} // namespace shardscope
