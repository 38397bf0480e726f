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
    Ranges kept;
    auto range = held.begin();
    Index before = 0; // the length of the ranges before `range`
    const auto take = [&](Range local) {
        while (local.begin < local.end) {
            for (; before + range->length() <= local.begin; ++range)
                before += range->length();
            const Index end = std::min(local.end, before + range->length());
            append(kept, {range->begin + (local.begin - before), range->begin + (end - before)});
            local.begin = end;
        }
    };
    if (rule == Rule::Listed) {
        const Index begin = std::accumulate(sizes.begin(), sizes.begin() + coordinate, Index{0});
        take({begin, begin + sizes[coordinate]});
        return kept;
    }
    const Range all{0, lengthOf(held)};
    for (Index band = 0; band < bands; ++band)
        take(chunk(chunk(all, bands, band), axis.size, coordinate));
    return kept;
}

} // namespace shardscope
