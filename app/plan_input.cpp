#include "app/plan_input.h"

#include "app/console.h"
#include "app/inputs.h"
#include "core/base/text.h"
#include "core/convert/conversion.h"
#include "core/frameworks/frameworks.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

std::optional<Planner> plannerArgument(const Arguments& arguments)
{
    const auto name = arguments.text(plannerOption);
    if (!name)
        return std::nullopt;
    for (const Planner planner : {Planner::MindSpore, Planner::Collective, Planner::Direct}) {
        if (nameOf(planner) == lowerCase(*name))
            return planner;
    }
    throw UsageError(fmt::format("--planner takes mindspore, collective or direct, not \"{}\"", *name));
}

MindSporeForm formArgument(const Arguments& arguments)
{
    if (arguments.has(inGraphOption) || arguments.has(allToAllOption))
        return MindSporeForm::graph(arguments.has(allToAllOption));
    return {.rewrite = arguments.has(rewriteOption)};
}

TensorType givenType(const Arguments& arguments)
{
    TensorType type = tensorTypeArgument(arguments, shapeOption);
    try {
        if (const auto dtype = arguments.text(dtypeOption))
            type.dtype = parseDType(*dtype);
    } catch (const InputError& error) {
        throw UsageError(fmt::format("--dtype: {}. {}", error.what(), error.finding.remedy));
    }
    return type;
}

ParsedLayout sideArgument(const Arguments& arguments, const Option& option, const TensorType& given)
{
    try {
        return layoutArgument(arguments, option, given);
    } catch (InputError& error) {
        error.finding.message = fmt::format("{}: {}", option.name, error.finding.message);
        throw;
    }
}

PlanInput planFromText(const Arguments& arguments, const TensorType& given, const std::optional<Shape>& toShape,
                       std::optional<Rank> rank)
{
    ParsedLayout from = sideArgument(arguments, fromOption, given);
    ParsedLayout to = sideArgument(arguments, toOption, {.shape = toShape ? toShape : from.tensor.shape});
    if (!from.tensor.shape && !toShape && to.tensor.shape)
        from = sideArgument(arguments, fromOption, {given.dtype, to.tensor.shape});
    // Without a shape, a notation that leaves trailing dimensions out takes them from the other side.
    if (!from.tensor.shape && from.layout.tensorRank() < to.layout.tensorRank())
        from.layout = parseLayout(arguments.required(fromOption), to.layout.tensorRank()).layout;
    if (!to.tensor.shape && to.layout.tensorRank() < from.layout.tensorRank())
        to.layout = parseLayout(arguments.required(toOption), from.layout.tensorRank()).layout;

    const Mesh& mesh = to.layout.mesh();
    if (rank && !mesh.positionOf(*rank)) {
        checkRank(rank, mesh.ranks().back() + 1, "the target");
        throw InputError("rank-in-other-stage", fmt::format("rank {} holds nothing of the target, which is on ranks {}",
                                                            *rank, ranksText(mesh.ranks())));
    }
    return {.request = {.from = from.layout, .to = to.layout, .shape = from.tensor.shape},
            .dtype = from.tensor.dtype ? from.tensor.dtype : to.tensor.dtype};
}

void addRemarks(PlanInput& input, const ShardedModel& model, std::string_view side)
{
    if (!model.guess.empty())
        input.notes.push_back(model.guess);
    for (const std::string& note : model.find(input.name)->allNotes()) {
        if (std::ranges::count(input.notes, note) == 0)
            input.notes.push_back(note);
    }
    Index elsewhere = 0;
    for (const Finding& finding : model.findings) {
        if (std::ranges::count(finding.parameters, input.name) > 0)
            input.findings.push_back(finding);
        else
            elsewhere += finding.severity == Severity::Error ? 1 : 0;
    }
    if (elsewhere > 0)
        input.notes.push_back(fmt::format("The {} has {} in other tensors. Run \"shardscope check\" to see more.", side,
                                          countText(elsewhere, "error")));
}

PlanInput planFromFiles(const Arguments& arguments, const TensorType& given, std::optional<Rank> rank,
                        std::optional<Planner> planner)
{
    const std::string& name = arguments.required(paramOption);
    const std::string& targetName = arguments.required(targetArgument);
    const ShardedModel source = openModel({arguments.required(pathOption)}, terminalProgress());
    const ShardedModel target = openTarget(targetName, source, terminalProgress());
    checkRank(rank, target.devices(), "the target");
    Conversion conversion = conversionOf(source, target, name, rank, given.shape);
    if (conversion.refusal && planner == Planner::MindSpore)
        throw InputError(*conversion.refusal);
    PlanInput input{
        .request = std::move(conversion.request), .dtype = given.dtype ? given.dtype : conversion.dtype, .name = name};
    if (conversion.refusal && !planner)
        input.notes.push_back(fmt::format("{}. This is the direct plan instead.", conversion.refusal->message));
    addRemarks(input, source, "source");
    addRemarks(input, target, "target");
    return input;
}

} // namespace

std::vector<Option> planOptions()
{
    return {pathOption,
            targetArgument,
            paramOption,
            fromOption,
            toOption,
            shapeOption,
            toShapeOption,
            dtypeOption,
            plannerOption,
            described(rankOption, "The target rank to follow. The default is the first that holds the tensor"),
            inGraphOption,
            allToAllOption,
            rewriteOption};
}

PlanInput readPlanInput(const Arguments& arguments)
{
    const bool fromText = arguments.has(fromOption) || arguments.has(toOption);
    if (fromText == (arguments.has(pathOption) || arguments.has(paramOption)))
        throw UsageError("give either PATH, TARGET and --param, or --from and --to");
    if (fromText && arguments.has(fromOption) != arguments.has(toOption))
        throw UsageError("give both --from and --to");
    const auto planner = plannerArgument(arguments);
    const MindSporeForm form = formArgument(arguments);
    if (form != MindSporeForm() && planner.value_or(Planner::MindSpore) != Planner::MindSpore)
        throw UsageError("--in-graph, --all-to-all and --rewrite are options of the mindspore planner");
    const TensorType given = givenType(arguments);
    const auto toShape = tensorTypeArgument(arguments, toShapeOption).shape;
    const auto rank = arguments.integer(rankOption);

    PlanInput input =
        fromText ? planFromText(arguments, given, toShape, rank) : planFromFiles(arguments, given, rank, planner);
    if (toShape && !input.request.shape)
        throw UsageError("--to-shape needs the source's shape; give --shape too");
    input.request.toShape = toShape;
    input.request.form = form;
    if (planner)
        input.request.planner = planner;
    input.rank = rank;
    return input;
}

} // namespace shardscope
