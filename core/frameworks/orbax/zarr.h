#pragma once

#include "core/base/dtype.h"
#include "core/base/json.h"

namespace shardscope::orbax {

/// What a .zarray or a zarr.json says.
struct ZarrArray {
    DType dtype;
    Shape shape;
    /// What one key holds. At an edge it is stored in full size too.
    Shape chunk;
    /// In zarr 3, a value has several inner chunks of this shape, and ends with their places.
    std::optional<Shape> inner;
    bool compressed = false;
    /// What comes before a chunk's position in its key, and what separates the numbers.
    std::string prefix;
    std::string separator = ".";

    std::string keyOf(const Shape& position) const;
};

/// Throws InputError.
ZarrArray zarrArrayOf(const Json& metadata);

} // namespace shardscope::orbax
