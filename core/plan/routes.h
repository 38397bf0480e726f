#pragma once

#include "core/layout/partition.h"

namespace shardscope {

/// What one rank gets from another, or keeps of its own. It is where the sender's old region and the receiver's new
/// one overlap.
struct Piece {
    Rank sender = 0;
    Index elements = 0;
};

/// Point-to-point transfers between two shardings of one shape. A rank keeps what it has and fetches the rest.
/// The ranks that want part of a slice take turns among its replicas, so of W such ranks and R replicas no replica
/// serves more than ceil(W / R), where shards are contiguous. Addends are fetched one by one and reduced on arrival.
class Routes {
public:
    Routes(Sharding before, Sharding after);
    std::vector<Piece> piecesOf(Rank rank) const;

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

/// The position whose block `position` gets in a permute, between layouts of one mesh with the same blocks.
/// It is a bijection, and a device that already holds its block keeps it.
Position permuteSource(const Layout& before, const Layout& after, Position position);

} // namespace shardscope
