#pragma once

#include "core/layout/sharding.h"

namespace shardscope {

/// One entry per tensor dimension: an axis, counted from the right of the device matrix, or -1.
using TensorMap = std::vector<Index>;
inline constexpr Index notSplit = -1;

/// For each entry of a list of sizes, left to right, the sizes that it is cut into.
using Factors = std::vector<Shape>;

/// A layout as MindSpore's planner takes it: at most one axis per dimension.
struct FlatLayout {
    Shape devMatrix;
    TensorMap tensorMap;
    Shape shape;

    /// The axis that a map entry names; one of size 1 for -1.
    SubAxis axis(Index entry) const;
    Shape localShape() const;
    /// `mesh` brings the names. Its size is a multiple of the device matrix's.
    Sharding on(const Mesh& mesh) const;

    bool operator==(const FlatLayout&) const = default;
};

/// Dimensions are cut, and the first piece of each keeps its axis: [1, 0] with both cut in two is [1, -1, 0, -1].
TensorMap expandByNone(const TensorMap& map, const Factors& dimFactors);
/// Axes are cut, and each entry becomes the new axes, highest first: [0, 1] with both cut in two is [1, 0, 3, 2].
TensorMap expandByDecrease(const TensorMap& map, const Factors& axisFactors);
/// The factors of each dimension's axis; none for -1.
Factors remap(const TensorMap& map, const Factors& axisFactors);
/// Without the entries of dimensions of size 1. At least [-1] remains.
TensorMap squeeze(const TensorMap& map, const Shape& shape);

// These keep the owners of every element.

FlatLayout withoutUnitAxes(const FlatLayout& layout);
/// A tensor of one element gets the shape [1].
FlatLayout withoutUnitDims(const FlatLayout& layout);
/// On a finer device matrix: a dimension is cut wherever its axis is. Nothing if the matrix is no refinement.
std::optional<FlatLayout> refineDevices(const FlatLayout& layout, const Shape& devMatrix);
/// On a finer shape. Nothing if it is no refinement, or if an axis does not divide the piece that it lands on.
std::optional<FlatLayout> refineShape(const FlatLayout& layout, const Shape& shape);

} // namespace shardscope
