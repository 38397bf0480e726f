#include "core/plan/verification.h"

#include "core/layout/digits.h"
#include "core/plan/element_map.h"
#include "core/plan/mindspore/converter_view.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// A send fetches whatever is wanted. A permute needs the same blocks before and after.
bool canDeliver(const Step& step, const Sharding& before)
{
    const Layout& from = before.layout();
    const Layout& to = step.after.layout();
    return before.shape() == step.after.shape()
           && (step.kind == StepKind::Send
               || (from.sliceGrid() == to.sliceGrid() && from.partialAxes() == to.partialAxes()));
}

/// A place in the target's mesh that ends wrong when the moves are replayed on digits.
std::optional<Position> wrongPositionByDigits(const Plan& plan, ElementMap holding, const ElementMap& wanted)
{
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
        const Step& step = plan.steps[index];
        const Sharding& before = plan.stateAfter(index);
        if (step.kind == StepKind::Permute || step.routes) {
            // These find their senders by the planner's states, so the data must be where those say.
            const auto believed = ElementMap::of(before);
            const auto next = ElementMap::of(step.after);
            if (!believed || !next || !canDeliver(step, before))
                return 0;
            if (holding.firstDifference(*believed, before.mesh().size()))
                return 0;
            holding = *next;
        } else if (!holding.apply(step, before)) {
            return 0;
        }
    }
    return holding.firstDifference(wanted, plan.target.mesh().size());
}

bool follows(const Step& step, const Sharding& before)
{
    if (step.routes)
        return canDeliver(step, before);
    if (step.kind == StepKind::Send)
        return step.after == onMesh(before, step.after.mesh());
    if (step.kind == StepKind::Reshape)
        return sameOwners(before, step.after);
    const auto undoesLastCut = [&](const Move& move) {
        if (!move.fromDim)
            return true;
        const Cuts& cuts = before.layout().dims()[*move.fromDim];
        return !cuts.empty() && cuts.back().axis == move.axis && cuts.back().bands == 1;
    };
    return std::ranges::all_of(step.moves, undoesLastCut) && sameOwners(afterMoves(before, step.moves), step.after);
}

/// Uneven shards and reordered devices have no digits. There each state must follow from the one before.
std::optional<Position> wrongPositionByStates(const Plan& plan)
{
    const Sharding& last = plan.stateAfter(plan.steps.size());
    const Mesh& mesh = plan.target.mesh();
    const Sharding wanted = last.mesh().size() > mesh.size() ? onMesh(plan.target, last.mesh()) : plan.target;
    if (last != wanted && !sameOwners(last, wanted)) {
        const auto aligned = reshaped(last, wanted.shape());
        for (Position position = 0; aligned && position < mesh.size(); ++position) {
            if (aligned->regionOf(mesh.rankAt(position)) != plan.target.regionAt(position))
                return position;
        }
        return 0;
    }
    bool sound = plan.start == plan.source;
    for (std::size_t index = 0; sound && index < plan.steps.size(); ++index)
        sound = follows(plan.steps[index], plan.stateAfter(index));
    return sound ? std::nullopt : std::optional<Position>(0);
}

std::optional<Finding> causeOfError(const Plan& plan)
{
    if (plan.planner != Planner::MindSpore)
        return std::nullopt;
    // A manual source that was only joined is not what went wrong.
    const auto inSource = misreading(plan.source, "source", plan.sourceFirstRank);
    const auto inTarget = misreading(plan.target, "target", plan.targetFirstRank);
    return !inSource || (inTarget && plan.start == plan.source) ? inTarget : inSource;
}

} // namespace

std::optional<Finding> findError(const Plan& plan)
{
    const auto held = ElementMap::of(plan.source);
    const auto wanted = ElementMap::of(plan.target);
    const bool byDigits = held && wanted && inSameOrder(plan.source.mesh(), plan.target.mesh());
    const auto position = byDigits ? wrongPositionByDigits(plan, *held, *wanted) : wrongPositionByStates(plan);
    if (!position)
        return std::nullopt;
    Finding error =
        causeOfError(plan).value_or(Finding{.code = "plan-wrong",
                                            .message = "the steps do not lead from the source to the target",
                                            .remedy = "Use another planner."});
    error.message += fmt::format(". Target rank {}, for example, would get wrong data",
                                 plan.targetFirstRank + plan.target.mesh().rankAt(*position));
    return error;
}

} // namespace shardscope
