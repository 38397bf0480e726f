#pragma once

#include "core/layout/sharding.h"

#include <functional>

namespace shardscope {

/// A sharding seen from the tensor: which slice owns an element, and which slices a region touches.
/// It keeps one entry per range of each dimension, so build it once and ask it often.
class Partition {
public:
    /// A stretch of one dimension that belongs to one piece (Layout::pieceAt).
    struct Stretch {
        Range range;
        Index piece = 0;
    };

    /// Throws InputError where a dimension falls into more stretches than the limit.
    explicit Partition(const Sharding& sharding);

    /// Ascending, and covering the dimension.
    std::span<const Stretch> stretches(std::size_t dim) const { return m_stretches[dim]; }
    /// The stretches that overlap `range`.
    std::span<const Stretch> stretches(std::size_t dim, Range range) const;
    /// What one step in this dimension's piece adds to the slice index.
    Index sliceStride(std::size_t dim) const { return m_sliceStrides[dim]; }
    Index sliceOf(std::span<const Index> element) const;

    /// Calls `visit` for each slice that overlaps the region, in ascending order, with the overlap.
    void forEachOverlap(const Region& region,
                        const std::function<void(Index slice, const Region& overlap)>& visit) const;

private:
    std::vector<std::vector<Stretch>> m_stretches;
    std::vector<Index> m_sliceStrides;
};

} // namespace shardscope
