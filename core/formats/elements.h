#pragma once

#include "core/base/dtype.h"

#include <string>

namespace shardscope {

/// The header of a .npy file. Types that NumPy lacks are declared as unsigned integers of their size.
std::string npyHeader(DType dtype, const Shape& shape);
/// "<f4"
std::string npyType(DType dtype);
bool numpyHas(DType dtype);

/// The element at `bytes` as a number; of a complex one, the real part.
double elementValue(DType dtype, const char* bytes);

} // namespace shardscope
