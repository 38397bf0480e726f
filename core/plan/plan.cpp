#include "core/plan/plan.h"

#include "core/base/text.h"
#include "core/layout/digits.h"
#include "core/plan/costs.h"
#include "core/plan/planners.h"
#include "core/plan/sentences.h"
#include "core/plan/steps.h"
#include "core/plan/verification.h"

#include <fmt/format.h>

#include "core/layout/shape_gap.h"
#include <algorithm>
#include <array>

namespace shardscope {
namespace {

Sharding shardingOf(const Layout& layout, const Shape& shape, std::string_view side)
{
    try {
        return {layout.startingAt(0), shape};
    } catch (InputError& error) {
        error.finding.message = fmt::format("in the {}, {}", side, error.finding.message);
        throw InputError(error.finding);
    }
}

Shape sourceShape(const PlanRequest& request)
{
    if (request.shape)
        return *request.shape;
    if (request.toShape)
        throw InputError("shape-mismatch", "the target's shape is given, but the source's is not", "Give both shapes.");
    if (request.from.tensorRank() != request.to.tensorRank())
        throw InputError("shape-mismatch",
                         fmt::format("the source layout has {}, but the target layout has {}",
                                     countText(request.from.tensorRank(), "dimension"), request.to.tensorRank()),
                         "Give both layouts the same dimensions, or give both shapes.");
    return placeholderShape(request.from, request.to);
}

/// Sums can be finished or left pending where they are, but not made up.
void validateSums(const Layout& from, const Layout& to)
{
    if (to.partialAxes().empty())
        return;
    const Mesh& mesh = from.mesh();
    const std::vector<SubAxis> pending = otherAxes(otherAxes(from.partialAxes(), mesh.size()), mesh.size());
    for (const SubAxis& axis : to.partialAxes()) {
        const auto contains = [&](SubAxis run) {
            return axis.stride % run.stride == 0 && run.stride * run.size % (axis.stride * axis.size) == 0;
        };
        if (std::ranges::none_of(pending, contains) || from.reduction() != to.reduction())
            throw InputError(
                "plan-unsupported",
                fmt::format("the target is a partial {} along {}, but the source is not", to.reduction(),
                            to.mesh().nameOf(axis)),
                "A plan can finish a partial result or leave it partial. It cannot make a finished result partial.");
    }
    if (mesh.size() != to.mesh().size() || !inSameOrder(mesh, to.mesh()))
        throw InputError("plan-unsupported",
                         "a result can stay partial only if the target has the same devices in the same order",
                         "Use a target without partial values.");
}

Plan emptyPlan(const PlanRequest& request)
{
    const Shape shape = sourceShape(request);
    Plan plan{.source = shardingOf(request.from, shape, "source"),
              .target = shardingOf(request.to, request.toShape.value_or(shape), "target"),
              .shapeKnown = request.shape.has_value(),
              .names = request.names,
              .sourceFirstRank = request.from.mesh().firstRank(),
              .targetFirstRank = request.to.mesh().firstRank()};
    if (plan.source.elements() != plan.target.elements())
        throw InputError("shape-mismatch",
                         fmt::format("the source's shape {} has {}, but the target's shape {} has {}. {}",
                                     listText(shape), countText(plan.source.elements(), "element"),
                                     listText(plan.target.shape()), numberText(plan.target.elements()),
                                     shapeGapText(shape, plan.target.shape())),
                         "A redistribution may reshape a tensor, but the number of elements must stay the same.");
    validateSums(request.from, request.to);
    plan.start = plan.source;
    if (plan.sourceFirstRank != plan.targetFirstRank)
        plan.notes.push_back(
            fmt::format("The source's stage begins at rank {}, and the target's stage at rank {}. The steps count "
                        "ranks from the start of the stage. The traffic between the stages is not counted.",
                        plan.sourceFirstRank, plan.targetFirstRank));
    return plan;
}

Plan plannedBy(Planner planner, Plan plan, const PlanRequest& request, const Progress& progress)
{
    plan.planner = planner;
    if (planner == Planner::MindSpore)
        planLikeMindSpore(plan, request.form);
    else if (planner == Planner::Direct)
        planDirectly(plan);
    else
        planCollectives(plan, request.usesReplicas, progress);
    countCosts(plan, request.costed, progress);
    return plan;
}

Plan cheaperOfTheOthers(const Plan& empty, const PlanRequest& request, const Progress& progress)
{
    Plan direct = plannedBy(Planner::Direct, empty, request, progress);
    // Without sums, a direct plan fetches only what ranks lack.
    if (empty.source.layout().partialAxes().empty())
        return direct;
    try {
        Plan collective = plannedBy(Planner::Collective, empty, request, progress);
        return collective.traffic.received < direct.traffic.received ? collective : direct;
    } catch (const InputError&) {
        return direct;
    }
}

Plan plannedByDefault(const Plan& empty, const PlanRequest& request, const Progress& progress)
{
    try {
        return plannedBy(request.preferred, empty, request, progress);
    } catch (const InputError& refusal) {
        Plan plan = cheaperOfTheOthers(empty, request, progress);
        plan.refusal = refusal.finding;
        // MindSpore can add up sums. Only its planner leaves that to the operators.
        if (request.preferred != Planner::MindSpore || empty.source.layout().partialAxes().empty())
            plan.notes.insert(plan.notes.begin(), fmt::format("{}. This is the {} plan instead.",
                                                              refusal.finding.message, nameOf(plan.planner)));
        return plan;
    }
}

} // namespace

std::string_view nameOf(Planner planner)
{
    constexpr std::array names{"mindspore", "collective", "direct"};
    return names[static_cast<std::size_t>(planner)];
}

std::string_view nameOf(StepKind kind)
{
    constexpr std::array names{"reshape", "slice",      "all-gather",     "all-to-all",
                               "permute", "all-reduce", "reduce-scatter", "send"};
    return names[static_cast<std::size_t>(kind)];
}

std::string_view plainNameOf(StepKind kind)
{
    constexpr std::array names{"Reshape",     "Keep own slice", "All-gather",     "All-to-all",
                               "Swap slices", "All-reduce",     "Reduce-scatter", "Send"};
    return names[static_cast<std::size_t>(kind)];
}

Index Plan::rankCount() const
{
    const auto count = [](const Mesh& mesh) { return mesh.inRankOrder() ? mesh.size() : mesh.ranks().back() + 1; };
    return std::max(count(source.mesh()), count(target.mesh()));
}

Plan makePlan(const PlanRequest& request, const Progress& progress)
{
    const Plan empty = emptyPlan(request);
    Plan plan = request.planner ? plannedBy(*request.planner, empty, request, progress)
                                : plannedByDefault(empty, request, progress);
    if (!plan.doubt.empty() && plan.traffic.received != plan.lowerBound)
        plan.notes.push_back(plan.doubt);
    describeSteps(plan);
    plan.error = findError(plan);
    return plan;
}

} // namespace shardscope
