#include "core/plan/routes.h"

#include "core/plan/steps.h"

namespace shardscope {
namespace {

/// The coordinates along the axes, as one number.
Index indexAlong(std::span<const SubAxis> axes, Position position)
{
    Index index = 0;
    for (const SubAxis& axis : axes)
        index = index * axis.size + axis.coordinateAt(position);
    return index;
}

/// The position with that number along the axes, modulo their size, and 0 along all others.
Position positionAlong(std::span<const SubAxis> axes, Index index)
{
    Position position = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        position += index % axis->size * axis->stride;
        index /= axis->size;
    }
    return position;
}

Position onlyAlong(std::span<const SubAxis> axes, Position position)
{
    return positionAlong(axes, indexAlong(axes, position));
}

} // namespace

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

std::vector<Piece> Routes::piecesOf(Rank rank) const
{
    const auto receiver = m_after.mesh().positionOf(rank);
    if (!receiver)
        return {};
    const auto own = m_before.mesh().positionOf(rank);
    const Position ownFirstReplica = own ? *own - onlyAlong(m_senderReplicas, *own) : -1;
    const Position keptAddend = onlyAlong(m_after.layout().partialAxes(), *receiver);
    std::vector<Piece> pieces;
    m_held.forEachOverlap(m_after.regionAt(*receiver), [&](Index slice, const Region& overlap) {
        const Position holder = m_before.layout().firstHolder(slice) + keptAddend;
        const Position replica = positionAlong(m_senderReplicas, turnOf(*receiver, holder, overlap));
        for (const Position addend : groupAlong(holder, m_reduced))
            pieces.push_back(
                {addend == ownFirstReplica ? rank : m_before.mesh().rankAt(addend + replica), elementsIn(overlap)});
    });
    return pieces;
}

Rank permuteSource(const Layout& before, const Layout& after, Rank rank)
{
    const Index slice = after.sliceAt(rank);
    if (before.sliceAt(rank) == slice)
        return rank;
    const Position first = before.firstHolder(slice) + onlyAlong(after.partialAxes(), rank);
    const std::vector<SubAxis> holders = before.replicaAxes();
    const std::vector<SubAxis> wanters = after.replicaAxes();
    // Wanter i pairs with holder i. A holder that keeps its block hands its own partner on instead.
    do
        rank = first + positionAlong(holders, indexAlong(wanters, rank));
    while (after.sliceAt(rank) == slice);
    return rank;
}

} // namespace shardscope
