#pragma once

#include "core/layout/sharding.h"

namespace shardscope {

// A strided slice can have millions of ranges, which makes work on it slow. These functions tell that in advance.

/// About how many ranges a rank's region has, over all dimensions.
Index rangesPerRegion(const Layout& layout);

/// Whether a Partition of the layout stays well within its limit.
bool isQuickToPartition(const Layout& layout);

} // namespace shardscope
