#pragma once

#include "core/layout/digits.h"
#include "core/notation/notation.h"

namespace shardscope::notation {

/// For each tensor dimension, the axes that split it into contiguous pieces, major first. MindSpore, JAX, HLO and
/// Shardy can express only such splits.
using Tiles = std::vector<std::vector<SubAxis>>;

/// XLA's rule: a dimension's tiles are ceil(length / count) long, however many axes make up the count.
Layout paddedLayout(const Mesh& mesh, const Tiles& tiles, const std::vector<SubAxis>& partialAxes,
                    const std::optional<Shape>& shape);

// These three throw Inexpressible.

/// The layout as tiles by XLA's rule.
Tiles paddedTilesOf(const Layout& layout, const TensorType& tensor);
/// The layout as equal tiles.
Tiles evenTilesOf(const Layout& layout, const TensorType& tensor);
/// The digits of one dimension. Its length is assumed to divide evenly.
std::vector<Digit> digitsOfDimension(const Layout& layout, std::size_t dim);

/// The dimension's length, where it is known and the cuts may leave unequal pieces of it.
std::optional<Index> unevenLength(const Layout& layout, const TensorType& tensor, std::size_t dim);
/// Throws Inexpressible if the layout is partial with any reduction but a sum.
void requireSum(const Layout& layout);

/// The axes that split a dimension or hold partial values.
std::vector<SubAxis> usedAxes(const Layout& layout);
/// The tiles' axes, then the others.
std::vector<SubAxis> joined(const Tiles& tiles, const std::vector<SubAxis>& others = {});
/// The axes, major first, along which groupAlong() gives these ranks for position 0, if there are such axes.
std::optional<std::vector<SubAxis>> axesOfGroup(const std::vector<Rank>& ranks);

/// Neighbours that follow each other in the mesh become one axis.
std::vector<SubAxis> mergedRuns(const std::vector<SubAxis>& axes);

/// The MindSpore layout of a vector that these axes split.
MindSporeLayout vectorAlong(const Mesh& mesh, const std::vector<SubAxis>& axes);
/// The same devices on a finer mesh, in which each given axis consists of whole axes. The mesh has at least one axis.
Mesh refinedMesh(const Mesh& mesh, const std::vector<SubAxis>& axes);
/// The numbers of the mesh axes that make up the given axes. Each given axis must consist of whole mesh axes.
std::vector<std::size_t> placesOf(const Mesh& mesh, const std::vector<SubAxis>& axes);
/// The device at each position, counted from the first rank; empty where they are in rank order.
std::vector<Rank> deviceOrder(const Mesh& mesh);

} // namespace shardscope::notation
