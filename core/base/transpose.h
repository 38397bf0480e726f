#pragma once

#include "core/base/sizes.h"
#include <span>

namespace shardscope {

/// `values` is a row-major matrix with this many rows. The rows of `into` begin `stride` elements apart. Elements have
/// `width` bytes.
void transpose(std::span<const char> values, Index rows, std::span<char> into, Index stride, Index width);

} // namespace shardscope
