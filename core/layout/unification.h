#pragma once

#include "core/layout/map_algebra.h"

#include <set>

namespace shardscope {

/// A list of sizes as its running products from the left: [8, 4] is {1, 8, 32}. Their union refines two lists.
using Boundaries = std::set<Index>;

Boundaries boundariesOf(const Shape& sizes);
/// The ratios of neighbours, if each boundary divides the next.
std::optional<Shape> sizesBetween(const Boundaries& boundaries);

/// Two layouts on one device matrix and one shape, so that they differ only in their maps.
struct Unified {
    FlatLayout from;
    FlatLayout to;
};

/// The coarsest such pair with the same owners, as MindSpore finds it, for equal device and element counts.
/// There is none where the cuts of the two do not nest, as with device matrices [2, 3] and [3, 2].
std::optional<Unified> unify(const FlatLayout& from, const FlatLayout& to);

/// The same owners on one shape: the coarsest that refines both, or else one of theirs, or else a single dimension.
/// Uneven shardings of different shapes may have none.
std::optional<std::pair<Sharding, Sharding>> onOneShape(const Sharding& left, const Sharding& right);

} // namespace shardscope
