#pragma once

#include "core/layout/mesh.h"
#include "core/layout/region.h"

namespace shardscope {

/// One split of a tensor dimension. It takes what the earlier cuts left, and divides that into `axis.size` pieces. Each
/// device keeps the piece whose number is the device's coordinate along the axis.
struct Cut {
    enum class Rule {
        Even, ///< the length must divide
        Ceiling, ///< pieces of ceil(length / size); the last may be short or empty
        Listed, ///< `sizes` gives each piece; only as a dimension's first cut
        Banded, ///< `sizes` gives each band, as for q, k and v in one weight; only as a dimension's first cut
    };

    SubAxis axis;
    /// The length is first divided into this many bands, and each device keeps its piece of every band. MindSpore's
    /// `field` and PyTorch's strided shards use this.
    Index bands = 1;
    Rule rule = Rule::Even;
    std::vector<Index> sizes;
    /// Made by optimizer sharding rather than by the tensor map. It changes the explanation, not the pieces.
    bool byOptimizer = false;

    /// What the device at `coordinate` keeps of `held`.
    Ranges keep(const Ranges& held, Index coordinate) const;

    bool operator==(const Cut&) const = default;
};

/// The cuts of one dimension, major first.
using Cuts = std::vector<Cut>;

} // namespace shardscope
