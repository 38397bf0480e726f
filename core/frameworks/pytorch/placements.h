#pragma once

#include "core/frameworks/block_checkpoint.h"

namespace shardscope::pytorch {

/// What one mesh axis does with a tensor: Replicate, Shard, or _StridedShard if the split factor is above 1.
struct AxisPlacement {
    std::optional<Index> dim;
    Index splitFactor = 1;
    /// Of the axes on one dimension, the one with the lowest turn cuts first. Equal turns go from left to right.
    Index turn = 0;

    auto operator<=>(const AxisPlacement&) const = default;
};

/// There is one placement for each axis. Throws InputError.
Layout placedLayout(const Mesh& mesh, const std::vector<AxisPlacement>& placements, Index tensorRank);

/// Whether every slice is the tile of the rank that wrote it.
bool explains(const Layout& layout, const SavedTensor& tensor);

/// Gives all tensors their layouts if exactly one mesh of FSDP2, of tensor parallelism or of both explains them.
void inferLayouts(BlockCheckpoint& checkpoint, const Progress& progress);

} // namespace shardscope::pytorch
