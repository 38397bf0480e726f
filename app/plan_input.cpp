#include "app/plan_input.h"

#include "app/console.h"
#include "app/inputs.h"
#include "core/base/text.h"
#include "core/model/sharded_model.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

std::optional<Planner> plannerArgument(const Arguments& arguments)
{
    const auto name = arguments.text("--planner");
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
    if (arguments.has("--in-graph") || arguments.has("--all-to-all"))
        return MindSporeForm::graph(arguments.has("--all-to-all"));
    return {.rewrite = arguments.has("--rewrite")};
}

TensorType givenType(const Arguments& arguments)
{
    TensorType type = tensorTypeArgument(arguments, "--shape");
    try {
        if (const auto dtype = arguments.text("--dtype"))
            type.dtype = parseDType(*dtype);
    } catch (const InputError& error) {
        throw UsageError(fmt::format("--dtype: {}. {}", error.what(), error.finding.remedy));
    }
    return type;
}

ParsedLayout sideArgument(const Arguments& arguments, const std::string& option, const TensorType& given)
{
    try {
        return layoutArgument(arguments, option, given);
    } catch (InputError& error) {
        if (!error.finding.message.starts_with(option))
            error.finding.message = fmt::format("{}: {}", option, error.finding.message);
        throw;
    }
}

PlanInput inputFromText(const Arguments& arguments, const TensorType& given, const std::optional<Shape>& toShape,
                        std::optional<Rank> rank)
{
    ParsedLayout from = sideArgument(arguments, "--from", given);
    ParsedLayout to = sideArgument(arguments, "--to", {.shape = toShape ? toShape : from.tensor.shape});
    if (!from.tensor.shape && !toShape && to.tensor.shape)
        from = sideArgument(arguments, "--from", {given.dtype, to.tensor.shape});
    // Without a shape, a notation that leaves trailing dimensions out takes them from the other side.
    if (!from.tensor.shape && from.layout.tensorRank() < to.layout.tensorRank())
        from.layout = parseLayout(arguments.required("--from"), to.layout.tensorRank()).layout;
    if (!to.tensor.shape && to.layout.tensorRank() < from.layout.tensorRank())
        to.layout = parseLayout(arguments.required("--to"), from.layout.tensorRank()).layout;

    const Mesh& mesh = to.layout.mesh();
    if (rank && !mesh.positionOf(*rank)) {
        checkRank(rank, mesh.ranks().back() + 1, "the target");
        throw InputError("rank-in-other-stage", fmt::format("rank {} holds nothing of the target, which is on ranks {}",
                                                            *rank, ranksText(mesh.ranks())));
    }
    return {.request = {.from = from.layout, .to = to.layout, .shape = from.tensor.shape},
            .dtype = from.tensor.dtype ? from.tensor.dtype : to.tensor.dtype};
}

void addRemarks(PlanInput& input, const Strategy& strategy, std::string_view side)
{
    if (!strategy.guess.empty())
        input.notes.push_back(strategy.guess);
    for (const std::string& note : strategy.find(input.name)->notes) {
        if (std::ranges::count(input.notes, note) == 0)
            input.notes.push_back(note);
    }
    Index elsewhere = 0;
    for (const Finding& finding : strategy.findings) {
        if (std::ranges::count(finding.parameters, input.name) > 0)
            input.findings.push_back(finding);
        else
            elsewhere += finding.severity == Severity::Error ? 1 : 0;
    }
    if (elsewhere > 0)
        input.notes.push_back(
            fmt::format("The {} has {} elsewhere; shardscope check says more.", side, countText(elsewhere, "error")));
}

PlanInput inputFromFiles(const Arguments& arguments, const TensorType& given, std::optional<Rank> rank,
                         std::optional<Planner> planner)
{
    const std::string& name = arguments.required("--param");
    const std::string& targetName = arguments.required("TARGET");
    const Strategy source = openStrategy(arguments.required("PATH"), terminalProgress());
    const Strategy target = openTarget(targetName, source, terminalProgress());
    checkRank(rank, target.devices(), "the target");
    Conversion conversion = conversionOf(source, target, name, rank, given.shape);
    if (conversion.refusal && planner == Planner::MindSpore)
        throw InputError(*conversion.refusal);
    PlanInput input{
        .request = std::move(conversion.request), .dtype = given.dtype ? given.dtype : conversion.dtype, .name = name};
    if (conversion.refusal && !planner)
        input.notes.push_back(fmt::format("This is the direct plan: {}.", conversion.refusal->message));
    addRemarks(input, source, "source");
    addRemarks(input, target, "target");
    return input;
}

} // namespace

std::vector<Option> planOptions()
{
    return {{"PATH", "", "The source: a strategy file, or a folder of per-rank files"},
            {"TARGET", "", "The target: the same, or \"merged\", or degrees such as dp=2,tp=8"},
            {"--param", "NAME", "The parameter in PATH and TARGET"},
            {"--from", "TEXT", "A source layout in any notation instead, such as \"dp=2, tp=4 (tp, None)\""},
            {"--to", "TEXT", "The target layout"},
            {"--shape", "8,8", "The tensor's shape, with its type if you like: bf16[8,8]"},
            {"--to-shape", "4,16", "The target's shape, if the tensor is reshaped on the way"},
            {"--dtype", "bf16", "The element type, to count bytes and time"},
            {"--planner", "NAME", "mindspore, collective or direct; by default mindspore, or direct where it refuses"},
            {"--rank", "R", "The target rank to follow; by default the first that holds the tensor"},
            {"--in-graph", "", "MindSpore's steps in a compiled graph rather than in checkpoint conversion"},
            {"--all-to-all", "", "The same with enable_alltoall on"},
            {"--rewrite", "", "Apply MindSpore's rewriting pass to the conversion's steps, as a graph always does"}};
}

PlanInput readPlanInput(const Arguments& arguments)
{
    const bool fromText = arguments.has("--from") || arguments.has("--to");
    if (fromText == (arguments.has("PATH") || arguments.has("--param")))
        throw UsageError("give either PATH, TARGET and --param, or --from and --to");
    if (fromText && arguments.has("--from") != arguments.has("--to"))
        throw UsageError("give both --from and --to");
    const auto planner = plannerArgument(arguments);
    const MindSporeForm form = formArgument(arguments);
    if (form != MindSporeForm() && planner.value_or(Planner::MindSpore) != Planner::MindSpore)
        throw UsageError("--in-graph, --all-to-all and --rewrite are options of the mindspore planner");
    const TensorType given = givenType(arguments);
    const auto toShape = tensorTypeArgument(arguments, "--to-shape").shape;
    const auto rank = arguments.integer("--rank");

    PlanInput input =
        fromText ? inputFromText(arguments, given, toShape, rank) : inputFromFiles(arguments, given, rank, planner);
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
