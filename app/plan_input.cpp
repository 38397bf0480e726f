#include "app/plan_input.h"

#include "app/console.h"
#include "app/inputs.h"
#include "core/frameworks/frameworks.h"
#include "core/pairing/layout_change.h"

#include <fmt/format.h>

#include "app/runs.h"
#include "core/base/text.h"
#include "core/pairing/convert_advice.h"
#include "core/pairing/forms.h"
#include <algorithm>
#include <array>

namespace shardscope {
namespace {

TensorType givenType(const Arguments& arguments)
{
    TensorType type = tensorTypeArgument(arguments, shapeOption);
    if (const std::optional<DType> dtype = dtypeArgument(arguments))
        type.dtype = dtype;
    return type;
}

ParsedLayout sideArgument(const Arguments& arguments, const Option& option, const TensorType& given, const Mesh* mesh)
{
    try {
        return layoutArgument(arguments, option, given, mesh);
    } catch (InputError& error) {
        error.finding.message = fmt::format("{}: {}", option.name, error.finding.message);
        throw;
    }
}

/// The mesh of --to, for a --from that names none, such as {replicated}.
std::optional<Mesh> targetMeshArgument(const Arguments& arguments, const TensorType& given)
{
    try {
        return parseLayout(arguments.text(toOption).value_or(""), given).layout.mesh();
    } catch (const InputError&) {
        return std::nullopt;
    }
}

PlanInput planFromText(const Arguments& arguments, const TensorType& given, const std::optional<Shape>& toShape,
                       std::optional<Rank> rank)
{
    const std::optional<Mesh> otherMesh = targetMeshArgument(arguments, {.shape = toShape ? toShape : given.shape});
    const Mesh* fallback = otherMesh ? &*otherMesh : nullptr;
    ParsedLayout from = sideArgument(arguments, fromOption, given, fallback);
    if (!arguments.has(toOption) && !from.target)
        throw UsageError("give both --from and --to");
    ParsedLayout to = arguments.has(toOption) ? sideArgument(arguments, toOption,
                                                             {.shape = toShape ? toShape : from.tensor.shape,
                                                              .names = toShape ? DimNames() : from.tensor.names},
                                                             &from.layout.mesh())
                                              : from;
    to.layout = to.target.value_or(to.layout);
    if (!from.tensor.shape && !toShape && to.tensor.shape)
        from = sideArgument(arguments, fromOption, {given.dtype, to.tensor.shape, given.names}, fallback);
    // Without a shape, a notation that leaves trailing dimensions out takes them from the other side.
    if (!from.tensor.shape && from.layout.tensorRank() < to.layout.tensorRank())
        from.layout = parseLayout(arguments.required(fromOption), to.layout.tensorRank(), fallback).layout;
    if (!to.tensor.shape && to.layout.tensorRank() < from.layout.tensorRank() && arguments.has(toOption))
        to.layout = parseLayout(arguments.required(toOption), from.layout.tensorRank(), &from.layout.mesh()).layout;
    std::ranges::copy_if(to.notes, std::back_inserter(from.notes),
                         [&](const std::string& note) { return std::ranges::count(from.notes, note) == 0; });

    const Mesh& mesh = to.layout.mesh();
    if (rank && !mesh.positionOf(*rank)) {
        checkRank(rank, mesh.ranks().back() + 1, "the target");
        throw InputError("rank-in-other-stage", fmt::format("rank {} holds nothing of the target, which is on ranks {}",
                                                            *rank, ranksText(mesh.ranks())));
    }
    return {.request = {.from = from.layout,
                        .to = to.layout,
                        .shape = from.tensor.shape,
                        .names = toShape ? from.tensor.names : to.tensor.names},
            .dtype = from.tensor.dtype ? from.tensor.dtype : to.tensor.dtype,
            .notes = from.notes};
}

void addRemarks(PlanInput& input, const ShardedModel& model, std::string_view side)
{
    if (model.provenance.isByRules())
        input.notes.push_back(model.provenance.note);
    for (const std::string& note : notesOn(model, *model.find(input.name))) {
        if (std::ranges::count(input.notes, note) == 0)
            input.notes.push_back(note);
    }
    addModelRemarks(model, side, input.name, input.notes, input.findings);
}

PlanInput planFromFiles(const Arguments& arguments, const TensorType& given, std::optional<Rank> rank,
                        std::optional<Planner> planner)
{
    const std::string& name = arguments.required(paramOption);
    const std::string& targetName = arguments.required(targetArgument);
    const auto opened = openSource(arguments);
    const ShardedModel& source = *opened;
    const auto other = std::make_shared<const ShardedModel>(openTarget(targetName, source, terminalProgress()));
    const ShardedModel& target = *other;
    checkRank(rank, target.devices(), "the target");
    LayoutChange change = layoutChangeOf(source, target, name, rank, given.shape);
    if (change.refusal && planner == Planner::MindSpore) {
        offerConvert({&*change.refusal, 1}, source, &target);
        throw InputError(*change.refusal);
    }
    PlanInput input{.request = std::move(change.request),
                    .dtype = given.dtype ? given.dtype : change.dtype,
                    .name = name,
                    .source = opened,
                    .target = other};
    if (change.refusal && !planner)
        input.notes.push_back(fmt::format("{}. This is the direct plan instead.", change.refusal->message));
    if (orderTest(source, target)(name)) {
        Finding& finding = input.findings.emplace_back(rowOrderError(source, target));
        finding.severity = Severity::Warning;
        finding.parameters = {name};
    }
    addRemarks(input, source, "source");
    addRemarks(input, target, "target");
    return input;
}

} // namespace

std::optional<Planner> plannerArgument(const Arguments& arguments)
{
    const auto name = arguments.choice(plannerOption, {"mindspore", "collective", "direct"});
    for (const Planner planner : {Planner::MindSpore, Planner::Collective, Planner::Direct}) {
        if (name == nameOf(planner))
            return planner;
    }
    return std::nullopt;
}

MindSporeForm formArgument(const Arguments& arguments)
{
    // A compiled graph is always rewritten.
    const std::array given{arguments.has(inGraphOption), arguments.has(allToAllOption), arguments.has(rewriteOption)};
    const MindSporeForm form =
        given[0] || given[1] ? MindSporeForm::graph(given[1]) : MindSporeForm{.rewrite = given[2]};
    if (form != MindSporeForm() && plannerArgument(arguments).value_or(Planner::MindSpore) != Planner::MindSpore)
        throw UsageError("--in-graph, --all-to-all and --rewrite are options of the mindspore planner");
    return form;
}

std::vector<Option> planOptions()
{
    return withSourceOptions(
        {pathOption, targetArgument, paramOption, fromOption, toOption, shapeOption, toShapeOption, dtypeOption,
         plannerOption,
         described(rankOption, "The target rank to follow. The default is the first that holds the tensor"),
         inGraphOption, allToAllOption, rewriteOption});
}

PlanInput readPlanInput(const Arguments& arguments)
{
    const bool fromText = arguments.has(fromOption) || arguments.has(toOption);
    if (fromText == (arguments.has(pathOption) || arguments.has(paramOption)))
        throw UsageError("give either PATH, TARGET and --param, or --from and --to");
    if (fromText && !arguments.has(fromOption))
        throw UsageError("give both --from and --to");
    const auto planner = plannerArgument(arguments);
    const MindSporeForm form = formArgument(arguments);
    const TensorType given = givenType(arguments);
    const auto toShape = tensorTypeArgument(arguments, toShapeOption).shape;
    const auto rank = arguments.integer(rankOption);

    PlanInput input =
        fromText ? planFromText(arguments, given, toShape, rank) : planFromFiles(arguments, given, rank, planner);
    if (toShape && !input.request.shape)
        throw UsageError("--to-shape needs the source's shape; give --shape too");
    adoptNames(input.request.names, given.names);
    input.request.toShape = toShape;
    input.request.form = form;
    if (planner)
        input.request.planner = planner;
    input.rank = rank;
    return input;
}

} // namespace shardscope
