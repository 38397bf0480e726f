#include "core/plan/ring.h"

#include "core/plan/flights.h"
#include "core/plan/steps.h"

#include <algorithm>

namespace shardscope {

Total receivedInRing(StepKind kind, Total amount, Index group)
{
    switch (kind) {
    case StepKind::AllGather:
        return amount * (group - 1);
    case StepKind::AllReduce:
        return 2 * amount * (group - 1) / group;
    case StepKind::ReduceScatter:
    case StepKind::AllToAll:
        return amount * (group - 1) / group;
    default:
        return amount;
    }
}

bool Ring::canRun(const Step& step)
{
    return isCollective(step.kind) && step.kind != StepKind::AllToAll && step.groupSize > 1
           && step.groupSize <= mostMembers;
}

Ring::Ring(const Plan& plan, std::size_t step, Rank rank)
    : m_kind(plan.steps[step].kind)
    , m_addsUp(plan.source.layout().reduction() == "sum")
    , m_shape(plan.steps[step].after.shape())
{
    const Sharding& before = plan.stateAfter(step);
    const Sharding& after = plan.steps[step].after;
    const std::vector<Position> group = groupAlong(after.mesh().positionOf(rank).value_or(0), axesOf(plan.steps[step]));
    for (const Position position : group) {
        if (m_kind == StepKind::AllReduce)
            m_chunks.push_back(chunkOf(after.regionAt(position), size(), std::ssize(group)));
        else
            m_chunks.push_back({(m_kind == StepKind::AllGather ? before : after).regionAt(position)});
        m_members.push_back(after.mesh().rankAt(position));
        m_terms.push_back(termsAt(plan.source.layout(), before.layout(), position));
    }
}

std::optional<Index> Ring::memberOf(Rank rank) const
{
    const auto found = std::ranges::find(m_members, rank);
    return found == m_members.end() ? std::nullopt : std::optional(found - m_members.begin());
}

Index Ring::chunkSent(Index member, Index hop) const
{
    // The hops of an all-gather that follows a reduce-scatter go on counting down.
    return wrapped(member - hop - (m_kind == StepKind::AllGather ? 0 : 1));
}

bool Ring::isFinished(Index member, Index chunk, Index hopsDone) const
{
    return wrapped(member - chunk) <= hopsDone - (m_kind == StepKind::AllGather ? 0 : size() - 1);
}

std::optional<Terms> Ring::held(Index member, Index chunk, Index hopsDone) const
{
    const bool finished = isFinished(member, chunk, hopsDone);
    if (m_kind == StepKind::AllGather)
        return finished ? std::optional(m_terms[chunk]) : std::nullopt;
    // The sum of chunk c begins at member c + 1, and has reached a member after as many hops as it is away from there.
    const Index away = wrapped(member - chunk - 1);
    Index earlier = 0;
    if (finished)
        earlier = size() - 1;
    else if (away <= hopsDone)
        earlier = away;
    Terms terms = m_terms[wrapped(member)];
    for (Index back = 1; back <= earlier; ++back)
        terms += m_terms[wrapped(member - back)];
    return terms;
}

bool Ring::passedOn(Index member, Index chunk, Index hopsDone) const
{
    const Index hop = wrapped(member - chunk - 1);
    return adds(hop) && hop < hopsDone && !isFinished(member, chunk, hopsDone);
}

Index Ring::received(Index member, Index hopsDone) const
{
    Index elements = 0;
    for (Index hop = 0; hop < hopsDone; ++hop)
        elements += chunkSize(chunkSent(member - 1, hop));
    return elements;
}

Index Ring::chunkSize(Index chunk) const
{
    return elementsIn(m_chunks[chunk]);
}

std::vector<Index> Ring::elementsOf(Index chunk) const
{
    std::vector<Index> elements;
    for (const Region& part : m_chunks[chunk])
        std::ranges::copy(offsetsIn(wholeRegion(m_shape), part), std::back_inserter(elements));
    return elements;
}

} // namespace shardscope
