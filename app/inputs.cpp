#include "app/inputs.h"

#include "app/runs.h"
#include "core/base/text.h"
#include "core/layout/sharding.h"
#include "core/model/flattened_maps.h"

#include <fmt/format.h>

#include "core/layout/shape_gap.h"
#include "core/model/held_units.h"
#include <algorithm>

namespace shardscope {
namespace {

SlicesInput inputFromText(const Arguments& arguments, const TensorType& given, std::optional<Rank> rank)
{
    ParsedLayout parsed = layoutArgument(arguments, layoutOption, given);
    if (rank)
        checkRank(rank, parsed.layout.mesh().ranks().back() + 1, "the layout");
    if (parsed.target)
        parsed.notes.emplace_back(
            "The text names two layouts, and this is the first. \"shardscope plan --from\" shows the change.");
    return {.layouts = {parsed.layout}, .tensor = parsed.tensor, .rank = rank, .notes = parsed.notes};
}

SlicesInput inputFromFile(const Arguments& arguments, const TensorType& given, std::optional<Rank> rank)
{
    const std::string& name = arguments.required(paramOption);
    const auto opened = openSource(arguments);
    const ShardedModel& model = *opened;
    checkRank(rank, model.devices(), "the strategy");
    Parameter parameter = requireParameter(model, name);
    if (given.shape)
        parameter = withShape(parameter, *given.shape);
    SlicesInput input{.tensor = parameter.tensor,
                      .name = parameter.name,
                      .rank = rank,
                      .notes = notesOn(model, parameter),
                      .model = opened};
    input.bands = bandsOf(model, name, input.tensor.shape);
    if (given.dtype)
        input.tensor.dtype = given.dtype;
    input.tensor.names = given.names;
    addModelRemarks(model, "strategy", name, input.notes, input.findings);
    for (const StageLayout& stage : parameter.stages)
        input.layouts.push_back(requireLayout(parameter, stage));
    return input;
}

} // namespace

TensorType tensorTypeArgument(const Arguments& arguments, const Option& option)
{
    try {
        return parseTensorType(arguments.text(option).value_or(""));
    } catch (const ParseError& error) {
        if (error.finding.code != "text-invalid" && error.finding.code != "dtype-unknown")
            throw;
        throw UsageError(fmt::format("{} takes sizes such as 8,8 or bf16[8,8]: {}", option.name, error.what()));
    }
}

std::optional<DType> dtypeArgument(const Arguments& arguments)
{
    try {
        const auto name = arguments.text(dtypeOption);
        return name ? std::optional(parseDType(*name)) : std::nullopt;
    } catch (const InputError& error) {
        throw UsageError(fmt::format("--dtype: {}. {}", error.what(), error.finding.remedy));
    }
}

void addModelRemarks(const ShardedModel& model, std::string_view side, const std::string& name,
                     std::vector<std::string>& notes, std::vector<Finding>& findings)
{
    Index elsewhere = 0;
    for (const Finding& finding : model.findings) {
        if (std::ranges::count(finding.parameters, name) > 0
            || (finding.parameters.empty() && finding.severity == Severity::Warning))
            findings.push_back(finding);
        else
            elsewhere += finding.severity == Severity::Error ? 1 : 0;
    }
    if (elsewhere > 0)
        notes.push_back(fmt::format("The {} has {} elsewhere. Run \"shardscope check\" to see more.", side,
                                    countText(elsewhere, "error")));
}

ParsedLayout layoutArgument(const Arguments& arguments, const Option& option, const TensorType& given, const Mesh* mesh)
{
    ParsedLayout parsed = parseLayout(arguments.required(option), given, mesh);
    TensorType& tensor = parsed.tensor;
    if (given.shape && tensor.shape && given.shape != tensor.shape)
        throw InputError("shape-mismatch", fmt::format("the layout is for shape {}, but the tensor has shape {}. {}",
                                                       listText(*tensor.shape), listText(*given.shape),
                                                       shapeGapText(*tensor.shape, *given.shape)));
    if (given.shape)
        tensor.shape = given.shape;
    if (given.dtype)
        tensor.dtype = given.dtype;
    DimNames names = given.names;
    adoptNames(names, tensor.names);
    tensor.names = names;
    if (tensor.shape)
        static_cast<void>(Sharding(parsed.layout, *tensor.shape));
    return parsed;
}

std::vector<Option> slicesOptions()
{
    return withSourceOptions(
        {pathOption, paramOption, layoutOption, shapeOption, described(rankOption, "Show only this rank")});
}

SlicesInput readSlicesInput(const Arguments& arguments)
{
    const bool fromText = arguments.has(layoutOption);
    if (fromText == (arguments.has(pathOption) || arguments.has(paramOption)))
        throw UsageError("give either PATH and --param, or --layout");
    if (fromText && arguments.has(weightsOption))
        throw UsageError("--weights goes with PATH, not with --layout");
    const TensorType given = tensorTypeArgument(arguments, shapeOption);
    const auto rank = arguments.integer(rankOption);
    return fromText ? inputFromText(arguments, given, rank) : inputFromFile(arguments, given, rank);
}

} // namespace shardscope
