#pragma once

#include "core/base/sizes.h"

#include <string>

namespace shardscope {

/// Half-open.
struct Range {
    Index begin = 0;
    Index end = 0;

    Index length() const { return end - begin; }
    auto operator<=>(const Range&) const = default;
};

/// Part of one dimension: ascending, none empty, touching ones joined.
using Ranges = std::vector<Range>;

/// Part of a tensor: every combination of one range per dimension. A rank stores it row-major, ranges end to end.
using Region = std::vector<Ranges>;

/// Keeps the invariant of Ranges, given that `range` begins no earlier than the last one ends.
void append(Ranges& ranges, Range range);
Index lengthOf(const Ranges& ranges);
Ranges intersect(const Ranges& left, const Ranges& right);

Region wholeRegion(const Shape& shape);
Shape shapeOf(const Region& region);
Index elementsIn(const Region& region);
Region intersect(const Region& left, const Region& right);

/// "0:4", "0:2 + 4:6" or "empty"; a long list is abbreviated.
std::string rangesText(const Ranges& ranges);
/// "[0:4, 0:8]"
std::string regionText(const Region& region);

} // namespace shardscope
