#include "core/layout/cut.h"

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

Range chunk(Range whole, Index parts, Index part)
{
    const Total step = ceilDiv(whole.length(), parts);
    const auto offset = [&](Index index) { return static_cast<Index>(std::min<Total>(index * step, whole.length())); };
    return {whole.begin + offset(part), whole.begin + offset(part + 1)};
}

} // namespace

Ranges Cut::keep(const Ranges& held, Index coordinate) const
{
    if (rule == Rule::Listed) {
        const Index begin = std::accumulate(sizes.begin(), sizes.begin() + coordinate, Index{0});
        return partAt(held, {{begin, begin + sizes[coordinate]}});
    }
    const Range all{0, lengthOf(held)};
    Ranges places;
    Range band;
    for (Index number = 0; number < bands; ++number) {
        band = rule == Rule::Banded ? Range{band.end, band.end + sizes[number]} : chunk(all, bands, number);
        append(places, chunk(band, axis.size, coordinate));
    }
    // Most cuts are the first of their dimension, where the places are the ranges themselves.
    if (held.size() == 1 && held.front().begin == 0)
        return places;
    return partAt(held, places);
}

} // namespace shardscope
