#pragma once

// A .npy file of version 1:
//
//   8 bytes   "\x93NUMPY", 1, 0
//   2 bytes   N, little-endian
//   N bytes   a Python dictionary with the type and the shape. Spaces and a newline fill up to a multiple of 64
//   the rest  the values, row-major

#include "core/base/dtype.h"

#include <string>

namespace shardscope {

/// The header of a .npy file. A type that NumPy lacks is declared as raw bits of the same size.
std::string npyHeader(DType dtype, const Shape& shape);
/// NumPy's name for the type, such as "<f4".
std::string npyType(DType dtype);

} // namespace shardscope
