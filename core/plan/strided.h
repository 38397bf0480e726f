#pragma once

#include "core/layout/sharding.h"

namespace shardscope {

// Work on regions grows with their ranges, and strided shards can have millions. These say how much to expect.

/// About how many ranges a rank's region has, over all dimensions.
Index rangesPerRegion(const Layout& layout);

/// Whether a Partition of the layout stays well within its limit.
bool isQuickToPartition(const Layout& layout);

} // namespace shardscope
