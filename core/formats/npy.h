#pragma once

#include "core/base/dtype.h"

#include <string>

namespace shardscope {

/// The header of a .npy file. A type that NumPy lacks is declared as raw bits of the same size.
std::string npyHeader(DType dtype, const Shape& shape);
/// NumPy's name for the type, such as "<f4".
std::string npyType(DType dtype);

} // namespace shardscope
