#pragma once

#include "core/base/dtype.h"

#include <optional>

namespace shardscope {

/// What is known about a tensor apart from its layout.
struct TensorType {
    std::optional<DType> dtype;
    std::optional<Shape> shape;

    bool operator==(const TensorType&) const = default;
};

} // namespace shardscope
