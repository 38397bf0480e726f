#pragma once

#include "core/base/dtype.h"

#include <optional>
#include <string>

namespace shardscope {

/// The names of a tensor's dimensions. The list is empty if none has a name, and an unnamed dimension has an empty
/// name.
using DimNames = std::vector<std::string>;

/// Empty if the dimension has no name.
inline std::string ownNameOf(const DimNames& names, std::size_t dim)
{
    return dim < names.size() ? names[dim] : "";
}

/// "seq", or "dim 1" if the dimension has no name.
inline std::string dimText(const DimNames& names, std::size_t dim)
{
    return ownNameOf(names, dim).empty() ? "dim " + std::to_string(dim) : names[dim];
}

/// What is known about a tensor apart from its layout.
struct TensorType {
    std::optional<DType> dtype;
    std::optional<Shape> shape;
    DimNames names;

    bool operator==(const TensorType&) const = default;
};

} // namespace shardscope
