#pragma once

#include "core/layout/sharding.h"

namespace shardscope {

/// One entry per tensor dimension: an axis, counted from the right of the device matrix, or -1.
using TensorMap = std::vector<Index>;
inline constexpr Index notSplit = -1;

/// For each size of a list, the factors that it is cut into. For [8, 3], that could be [[2, 4], [3]].
using Factors = std::vector<Shape>;

/// A layout as MindSpore's planner takes it: at most one axis per dimension.
struct FlatLayout {
    Shape devMatrix;
    TensorMap tensorMap;
    Shape shape;

    /// The axis that a map entry names. For -1 it is an axis of size 1.
    SubAxis axis(Index entry) const;
    Shape localShape() const;
    /// `mesh` gives the axis names. Its device count is a multiple of the device matrix's.
    Sharding on(const Mesh& mesh) const;

    bool operator==(const FlatLayout&) const = default;
};

/// Dimensions are cut, and the first piece of each keeps its axis: [1, 0] with both cut in two is [1, -1, 0, -1].
TensorMap expandByNone(const TensorMap& map, const Factors& dimFactors);
/// Axes are cut, and each entry becomes the new axes, highest first: [0, 1] with both cut in two is [1, 0, 3, 2].
TensorMap expandByDecrease(const TensorMap& map, const Factors& axisFactors);
/// For each dimension, the factors of its axis. A dimension that is not split has none.
Factors remap(const TensorMap& map, const Factors& axisFactors);
/// Drops the entries of dimensions of size 1. If none is left, the result is [-1].
TensorMap squeeze(const TensorMap& map, const Shape& shape);

// These keep the owners of every element.

FlatLayout withoutUnitAxes(const FlatLayout& layout);
/// A tensor of one element gets the shape [1].
FlatLayout withoutUnitDims(const FlatLayout& layout);
/// The layout on a device matrix whose axes are factors of the old axes. A dimension is cut wherever its axis is cut.
/// None if the new axes are not such factors.
std::optional<FlatLayout> refineDevices(const FlatLayout& layout, const Shape& devMatrix);
/// The layout on a shape whose dimensions are factors of the old ones. None if they are not, or if an axis no longer
/// divides its dimension.
std::optional<FlatLayout> refineShape(const FlatLayout& layout, const Shape& shape);

} // namespace shardscope
