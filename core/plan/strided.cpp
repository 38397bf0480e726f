#include "core/plan/strided.h"

#include <algorithm>

namespace shardscope {
namespace {

Index mostBands(const Cuts& cuts)
{
    return cuts.empty() ? 1 : std::ranges::max_element(cuts, {}, &Cut::bands)->bands;
}

} // namespace

Index rangesPerRegion(const Layout& layout)
{
    Index ranges = 0;
    for (const Cuts& cuts : layout.dims())
        ranges += mostBands(cuts);
    return ranges;
}

bool isQuickToPartition(const Layout& layout)
{
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
        if (mostBands(layout.dims()[dim]) * layout.parts(dim) > 2 * limits::devices)
            return false;
    }
    return true;
}

} // namespace shardscope
