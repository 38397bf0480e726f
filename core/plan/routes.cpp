#include "core/plan/routes.h"

#include "core/plan/steps.h"

namespace shardscope {

Routes::Routes(Sharding before, Sharding after)
    : m_before(std::move(before))
    , m_after(std::move(after))
    , m_held(m_before)
    , m_wanted(m_after)
    , m_senderReplicas(m_before.layout().replicaAxes())
    , m_receiverReplicas(m_after.layout().replicaAxes())
    , m_reduced(reducedAxes(m_before.layout(), m_after.layout()))
{
}

/// The receiver's place among all that want part of the holder's slice, modulo the slice's replicas.
Index Routes::turnOf(Position receiver, Position holder, const Region& overlap) const
{
    const Index replicas = groupSize(m_senderReplicas);
    Index turn = indexAlong(m_receiverReplicas, receiver) % replicas;
    for (std::size_t dim = 0; replicas > 1 && dim < overlap.size(); ++dim) {
        const Ranges held = m_before.layout().rangesAt(dim, m_before.shape()[dim], holder);
        const auto all = m_wanted.stretches(dim, {held.front().begin, held.back().end});
        const auto own = m_wanted.stretches(dim, overlap[dim].front());
        turn = (turn * std::ssize(all) + (own.data() - all.data())) % replicas;
    }
    return turn;
}

std::vector<Transfer> Routes::transfersTo(Rank rank) const
{
    const auto receiver = m_after.mesh().positionOf(rank);
    if (!receiver)
        return {};
    const auto own = m_before.mesh().positionOf(rank);
    const Position ownFirstReplica = own ? *own - onlyAlong(m_senderReplicas, *own) : -1;
    const Position keptAddend = onlyAlong(m_after.layout().partialAxes(), *receiver);
    std::vector<Transfer> transfers;
    m_held.forEachOverlap(m_after.regionAt(*receiver), [&](Index slice, const Region& overlap) {
        const Position holder = m_before.layout().firstHolder(slice) + keptAddend;
        const Position replica = positionAlong(m_senderReplicas, turnOf(*receiver, holder, overlap));
        for (const Position addend : groupAlong(holder, m_reduced))
            transfers.push_back(
                {addend == ownFirstReplica ? rank : m_before.mesh().rankAt(addend + replica), elementsIn(overlap)});
    });
    return transfers;
}

Position permuteSource(const Layout& before, const Layout& after, Position position)
{
    const Index slice = after.sliceAt(position);
    if (before.sliceAt(position) == slice)
        return position;
    const Position first = before.firstHolder(slice) + onlyAlong(after.partialAxes(), position);
    const std::vector<SubAxis> holders = before.replicaAxes();
    const std::vector<SubAxis> wanters = after.replicaAxes();
    // Wanter i pairs with holder i. A holder that keeps its block hands its own partner on instead.
    do
        position = first + positionAlong(holders, indexAlong(wanters, position));
    while (after.sliceAt(position) == slice);
    return position;
}

} // namespace shardscope
