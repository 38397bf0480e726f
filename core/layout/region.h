#pragma once

#include "core/base/sizes.h"

#include <span>
#include <string>

namespace shardscope {

/// Half-open.
struct Range {
    Index begin = 0;
    Index end = 0;

    Index length() const { return end - begin; }
    auto operator<=>(const Range&) const = default;
};

/// Part of one dimension. The ranges are ascending and not empty, and touching ranges are joined.
using Ranges = std::vector<Range>;

/// Part of a tensor: every combination of one range per dimension. A rank stores it row-major, ranges end to end.
using Region = std::vector<Ranges>;

/// Adds a range, and joins it to the last one if they touch. It must not begin before the last one ends.
void append(Ranges& ranges, Range range);
Index lengthOf(std::span<const Range> ranges);
Ranges intersect(const Ranges& left, const Ranges& right);

/// An element's row-major number, and the reverse.
Index numberOf(std::span<const Index> element, const Shape& shape);
std::vector<Index> elementNumbered(Index number, const Shape& shape);

/// The row-major numbers of the region's elements.
Ranges flattened(const Region& region, const Shape& shape);

Region wholeRegion(const Shape& shape);
Shape shapeOf(const Region& region);
Index elementsIn(const Region& region);
Region intersect(const Region& left, const Region& right);
/// Whether the two share an element. It allocates nothing.
bool overlaps(const Region& left, const Region& right);

/// Where `part` lies in the array that stores `whole`. For example, 6:7 lies at 2:3 in the array of 0:2 + 6:8.
Region placesIn(const Region& whole, const Region& part);
/// The reverse of placesIn(): the part of `whole` that is stored at these places of its array.
Region partAt(const Region& whole, const Region& places);
Ranges partAt(const Ranges& whole, const Ranges& places);

/// Where the elements of `part` lie in an array that stores `region`, in row-major order.
std::vector<Index> offsetsIn(const Region& region, const Region& part);

/// "0:4", "0:2 + 4:6" or "empty"; a long list is abbreviated.
std::string rangesText(const Ranges& ranges);
/// "[0:4, 0:8]"
std::string regionText(const Region& region);

} // namespace shardscope
