#pragma once

#include "core/base/dtype.h"
#include "core/base/sizes.h"

#include <span>

namespace shardscope {

/// True for bf16, f16, f32 and f64. Narrower floats need scales, so they are not cast.
bool isCastable(DType dtype);

/// Converts between castable types, rounding to nearest even. Returns how many finite values became infinite.
Index castValues(std::span<const char> values, DType from, std::span<char> into, DType to);

} // namespace shardscope
