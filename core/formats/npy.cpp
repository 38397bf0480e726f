#include "core/formats/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {

std::string npyType(DType dtype)
{
    if (dtype.opaque)
        return fmt::format("|V{}", dtype.bytes);
    return fmt::format("{}{}{}", dtype.bytes == 1 ? '|' : '<', numpyKind(dtype) != 0 ? numpyKind(dtype) : 'u',
                       dtype.bytes);
}

std::string npyHeader(DType dtype, const Shape& shape)
{
    constexpr std::size_t preamble = 10;
    constexpr std::size_t alignment = 64;
    std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", npyType(dtype),
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    text.append(alignment - 1 - (preamble + text.size()) % alignment, ' ');
    text += '\n';
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() & 0xff)
           + static_cast<char>(text.size() >> 8) + text;
}

} // namespace shardscope
