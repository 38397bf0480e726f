#include "core/plan/dependencies.h"

#include "core/layout/unification.h"
#include "core/plan/routes.h"
#include "core/plan/steps.h"
#include "core/plan/strided.h"

#include <algorithm>

namespace shardscope {
namespace {

void sortDistinct(std::vector<Rank>& ranks)
{
    if (!std::ranges::is_sorted(ranks))
        std::ranges::sort(ranks);
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
}

/// The ranks whose old state goes into the new state of `rank`, its own included if it does.
std::vector<Rank> feedersOf(const Plan& plan, std::size_t index, Rank rank)
{
    const Step& step = plan.steps[index];
    const Mesh& mesh = step.after.mesh();
    const auto position = mesh.positionOf(rank);
    if (!position)
        return {};
    if (isCollective(step.kind))
        return mesh.ranksAt(groupAlong(*position, axesOf(step)));
    if (step.kind == StepKind::Permute)
        return {mesh.rankAt(permuteSource(plan.stateAfter(index).layout(), step.after.layout(), *position))};
    if (step.kind != StepKind::Send)
        return {rank};
    if (!step.routes)
        return {rank % step.moves.front().axis.stride};
    std::vector<Rank> senders;
    for (const Transfer& transfer : step.routes->transfersTo(rank))
        senders.push_back(transfer.sender);
    sortDistinct(senders);
    return senders;
}

std::vector<Rank> feedersOfAll(const Plan& plan, std::size_t index, std::vector<Rank> ranks, const Progress& progress)
{
    if (const Step& step = plan.steps[index]; isCollective(step.kind)) {
        // One member stands for its group.
        const Mesh& mesh = step.after.mesh();
        const std::vector<SubAxis> others = otherAxes(axesOf(step), mesh.size());
        std::erase_if(ranks, [&](Rank rank) { return !mesh.positionOf(rank); });
        for (Rank& rank : ranks)
            rank = mesh.rankAt(onlyAlong(others, *mesh.positionOf(rank)));
        sortDistinct(ranks);
    }
    std::vector<Rank> feeders;
    for (const Rank rank : progress.over("Tracing the rank", ranks))
        std::ranges::copy(feedersOf(plan, index, rank), std::back_inserter(feeders));
    sortDistinct(feeders);
    return feeders;
}

} // namespace

std::vector<Rank> sendersTo(const Plan& plan, std::size_t step, Rank rank)
{
    std::vector<Rank> senders = feedersOf(plan, step, rank);
    std::erase(senders, rank);
    return senders;
}

std::vector<std::vector<Rank>> dependenciesOf(const Plan& plan, Rank rank, const Progress& progress)
{
    std::vector<std::vector<Rank>> levels(plan.steps.size() + 1);
    levels.back() = {rank};
    for (std::size_t step = plan.steps.size(); step-- > 0;)
        levels[step] = feedersOfAll(plan, step, levels[step + 1], progress);
    return levels;
}

std::vector<SubAxis> gatheredAxes(const Plan& plan)
{
    std::vector<SubAxis> axes;
    for (const Step& step : plan.steps) {
        if (isCollective(step.kind))
            std::ranges::copy(axesOf(step), std::back_inserter(axes));
    }
    std::ranges::sort(axes, std::greater());
    return axes;
}

std::vector<Rank> neededRanks(const Plan& plan, Rank rank, const Progress& progress)
{
    if (plan.planner == Planner::MindSpore)
        return groupAlong(rank % plan.source.mesh().size(), gatheredAxes(plan));
    std::vector<Rank> ranks{rank};
    for (std::size_t step = plan.steps.size(); step-- > 0;)
        ranks = feedersOfAll(plan, step, std::move(ranks), progress);
    return ranks;
}

EnoughRanks::EnoughRanks(const Plan& plan)
    : m_plan(plan)
    , m_ends(onOneShape(plan.source, plan.target))
{
    if (m_ends && isQuickToPartition(m_ends->first.layout()))
        m_slices.emplace(m_ends->first);
}

std::vector<Rank> EnoughRanks::of(Rank rank, const Progress& progress) const
{
    std::vector<Rank> needed = neededRanks(m_plan, rank, progress);
    if (!m_slices)
        return needed;
    const auto& [source, target] = *m_ends;
    const auto position = target.mesh().positionOf(rank);
    if (!position)
        return {};
    // Replicas are told apart from other holders by the first of them.
    std::vector<std::pair<Position, Rank>> chosen;
    const std::vector<SubAxis> reduced = reducedAxes(source.layout(), target.layout());
    const Position keptAddend = onlyAlong(target.layout().partialAxes(), *position);
    m_slices->forEachOverlap(target.regionAt(*position), [&](Index slice, const Region&) {
        progress.step("Choosing replicas", chosen.size(), slice, source.layout().sliceCount());
        for (const Position holder : groupAlong(source.layout().firstHolder(slice) + keptAddend, reduced))
            chosen.emplace_back(holder, source.mesh().rankAt(holder));
    });
    std::ranges::sort(chosen);
    const std::vector<SubAxis> replicaAxes = source.layout().replicaAxes();
    for (auto read = needed.rbegin(); !replicaAxes.empty() && read != needed.rend(); ++read) {
        const Position holder = *source.mesh().positionOf(*read);
        const Position first = holder - onlyAlong(replicaAxes, holder);
        const auto found = std::ranges::lower_bound(chosen, first, {}, &std::pair<Position, Rank>::first);
        if (found != chosen.end() && found->first == first)
            found->second = *read;
    }
    std::vector<Rank> enough;
    enough.reserve(chosen.size());
    for (const auto& [first, holder] : chosen)
        enough.push_back(holder);
    std::ranges::sort(enough);
    return enough;
}

std::vector<Rank> enoughRanks(const Plan& plan, Rank rank, const Progress& progress)
{
    return EnoughRanks(plan).of(rank, progress);
}

Total receivedBy(const Plan& plan, std::size_t index, Rank rank)
{
    const Step& step = plan.steps[index];
    const Sharding& before = plan.stateAfter(index);
    const Index held = before.elementsOf(rank);
    const Index wanted = step.after.elementsOf(rank);
    const std::vector<SubAxis> axes = axesOf(step);
    const Index group = groupSize(axes);
    switch (step.kind) {
    case StepKind::Reshape:
    case StepKind::Slice:
        return 0;
    case StepKind::AllGather:
        return wanted - held;
    case StepKind::AllToAll:
    case StepKind::ReduceScatter:
        return held - held / group;
    case StepKind::AllReduce: {
        // A reduce-scatter into chunks that differ by at most one element, then an all-gather of them.
        const Index member = indexAlong(axes, before.mesh().positionOf(rank).value_or(0));
        const Index chunk = held / group + (member < held % group ? 1 : 0);
        return Total{chunk} * (group - 1) + (held - chunk);
    }
    case StepKind::Permute:
    case StepKind::Send:
        break;
    }
    const Index kept =
        held > 0 && wanted > 0 ? elementsIn(intersect(*before.regionOf(rank), *step.after.regionOf(rank))) : 0;
    return Total{wanted} * groupSize(reducedAxes(before.layout(), step.after.layout())) - kept;
}

} // namespace shardscope
