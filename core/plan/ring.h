#pragma once

#include "core/plan/plan.h"
#include "core/plan/terms.h"

namespace shardscope {

/// What a device receives, in a ring, when each of `group` devices passes in `amount`. It is rounded down.
Total receivedInRing(StepKind kind, Total amount, Index group);

/// One group's all-gather, reduce-scatter or all-reduce around a ring, in NCCL's order. The buffer has one chunk for
/// each member. In every hop, each member sends one chunk to the next member.
class Ring {
public:
    static constexpr Index mostMembers = 16;

    /// Whether the step is one of the three collectives, in a group of at most `mostMembers`.
    static bool canRun(const Step& step);

    /// The group of `rank`. The plan must be verified.
    Ring(const Plan& plan, std::size_t step, Rank rank);

    StepKind kind() const { return m_kind; }
    /// False if the terms are combined in another way, as by their maximum.
    bool addsUp() const { return m_addsUp; }
    Index size() const { return std::ssize(m_members); }
    Index hops() const { return (size() - 1) * (m_kind == StepKind::AllReduce ? 2 : 1); }
    Rank rankOf(Index member) const { return m_members[wrapped(member)]; }
    std::optional<Index> memberOf(Rank rank) const;

    /// Hops count from 0. In a hop that adds, the receiver adds its own term to the chunk.
    bool adds(Index hop) const { return m_kind != StepKind::AllGather && hop < size() - 1; }
    Index chunkSent(Index member, Index hop) const;
    /// The terms that the member's copy of a chunk holds after so many hops. None if it has no copy yet.
    std::optional<Terms> held(Index member, Index chunk, Index hopsDone) const;
    /// Whether the member has passed this unfinished chunk on, and has not got it back.
    bool passedOn(Index member, Index chunk, Index hopsDone) const;
    Index received(Index member, Index hopsDone) const;

    Index chunkSize(Index chunk) const;
    /// The row-major numbers of the chunk's elements in the tensor. Only for small chunks.
    std::vector<Index> elementsOf(Index chunk) const;

private:
    Index wrapped(Index place) const { return (place % size() + size()) % size(); }
    bool isFinished(Index member, Index chunk, Index hopsDone) const;

    StepKind m_kind;
    bool m_addsUp;
    Shape m_shape;
    std::vector<Rank> m_members;
    /// What each member starts with.
    std::vector<Terms> m_terms;
    std::vector<std::vector<Region>> m_chunks;
};

} // namespace shardscope
