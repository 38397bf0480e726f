#pragma once

#include "core/layout/partition.h"

namespace shardscope {

/// What one rank gets from another, or keeps of its own: the overlap of the sender's old slice and the receiver's new
/// one.
struct Transfer {
    Rank sender = 0;
    Index elements = 0;
};

/// Point-to-point transfers between two shardings of one shape. A rank keeps what it has, and fetches the rest. The
/// ranks that want part of a slice are spread evenly over its replicas: with contiguous slices, W ranks and R replicas,
/// no replica serves more than ceil(W / R). Terms of a partial sum are fetched one by one, and added up on arrival.
class Routes {
public:
    Routes(Sharding before, Sharding after);
    std::vector<Transfer> transfersTo(Rank rank) const;

private:
    Index turnOf(Position receiver, Position holder, const Region& overlap) const;

    Sharding m_before;
    Sharding m_after;
    Partition m_held;
    Partition m_wanted;
    std::vector<SubAxis> m_senderReplicas;
    std::vector<SubAxis> m_receiverReplicas;
    std::vector<SubAxis> m_reduced;
};

/// In a permute, the position that sends its block to `position`. Both layouts have one mesh and the same blocks. Every
/// position sends exactly once, and a device that already holds the right block keeps it.
Position permuteSource(const Layout& before, const Layout& after, Position position);

} // namespace shardscope
