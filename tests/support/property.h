#pragma once

#include "core/layout/sharding.h"

#include <functional>

namespace shardscope::test {

/// Checks a property on `cases` inputs from a fixed seed, shrinking a failure. Returns the report, or "" if it holds.
/// Inside it, draw inputs with the functions below and state what must hold with require().
std::string checkProperty(int cases, const std::function<void()>& property);

void require(bool condition, const std::string& complaint);

/// From `low` to `high`, both included.
Index pick(Index low, Index high);
/// Up to `most` sizes, 1s among them, that multiply to `product`.
std::vector<Index> pickFactors(Index product, Index most);
/// A valid layout on `devices`, with nested maps and optimizer sharding unless `plain`.
MindSporeLayout pickMindSporeLayout(Index devices, Index tensorRank, bool plain = false);

/// The row-major numbers of the region's elements, in the order a rank stores them.
std::vector<Index> elementsOf(const Region& region, const Shape& shape);

} // namespace shardscope::test
