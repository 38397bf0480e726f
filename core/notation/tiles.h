#pragma once

#include "core/layout/digits.h"
#include "core/notation/notation.h"

namespace shardscope::notation {

/// Per tensor dimension, the axes whose coordinates number its tiles, major first. A tile is one range long.
/// This is all that MindSpore, JAX, HLO and Shardy can say about a dimension.
using Tiles = std::vector<std::vector<SubAxis>>;

/// XLA's rule: a dimension's tiles are ceil(length / count) long, however many axes make up the count.
Layout paddedLayout(const Mesh& mesh, const Tiles& tiles, const std::vector<SubAxis>& partialAxes,
                    const std::optional<Shape>& shape);

// These three throw Inexpressible.

/// The layout as tiles by XLA's rule.
Tiles paddedTilesOf(const Layout& layout, const TensorType& tensor);
/// The layout as equal tiles.
Tiles evenTilesOf(const Layout& layout, const TensorType& tensor);
/// The digits of one dimension, with its length taken to divide.
std::vector<Digit> digitsOfDimension(const Layout& layout, std::size_t dim);

/// The dimension's length, where it is known and the cuts may leave unequal pieces of it.
std::optional<Index> unevenLength(const Layout& layout, const TensorType& tensor, std::size_t dim);
/// Throws Inexpressible for addends that are combined by anything but a sum.
void requireSum(const Layout& layout);

/// The axes that split or carry addends.
std::vector<SubAxis> usedAxes(const Layout& layout);
/// The tiles' axes, then the others.
std::vector<SubAxis> joined(const Tiles& tiles, const std::vector<SubAxis>& others = {});
/// Neighbours that follow each other in the mesh become one axis.
std::vector<SubAxis> mergedRuns(const std::vector<SubAxis>& axes);

/// A vector that these axes split, as a strategy file would have it.
MindSporeLayout vectorAlong(const Mesh& mesh, const std::vector<SubAxis>& axes);
/// The same devices in a mesh where each of the axes is a run of whole ones. It has at least one axis.
Mesh refinedMesh(const Mesh& mesh, const std::vector<SubAxis>& axes);
/// The places of the mesh's axes that make up the given ones, each of which is a run of whole axes.
std::vector<std::size_t> placesOf(const Mesh& mesh, const std::vector<SubAxis>& axes);
/// The device at each position, counted from the first rank; empty where they are in rank order.
std::vector<Rank> deviceOrder(const Mesh& mesh);

} // namespace shardscope::notation
