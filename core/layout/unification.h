#pragma once

#include "core/layout/map_algebra.h"

#include <set>

namespace shardscope {

/// The running products of a list of sizes: [8, 4] gives {1, 8, 32}. The union of two such sets cuts both lists into
/// common factors.
using Boundaries = std::set<Index>;

Boundaries boundariesOf(const Shape& sizes);
/// The reverse of boundariesOf(). None unless each boundary divides the next.
std::optional<Shape> sizesBetween(const Boundaries& boundaries);

/// Two layouts on one device matrix and one shape, so that they differ only in their maps.
struct Unified {
    FlatLayout from;
    FlatLayout to;
};

/// The pair with the fewest axes and dimensions that keeps the owners, as MindSpore finds it. Both sides must have
/// equally many devices and elements. There is none if the two have no common factors, as for [2, 3] and [3, 2].
std::optional<Unified> unify(const FlatLayout& from, const FlatLayout& to);

/// Both shardings on one shape, with their owners unchanged. It tries the common factors of both shapes, then each of
/// the two shapes, then the dimensions that both have merged, then a single dimension. Uneven shardings of different
/// shapes may have no common shape.
std::optional<std::pair<Sharding, Sharding>> onOneShape(const Sharding& left, const Sharding& right);

} // namespace shardscope
