#include "core/formats/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {

bool numpyHas(DType dtype)
{
    return !dtype.opaque && dtype.name != "bf16" && dtype.name != "i4" && !dtype.name.starts_with("f8");
}

std::string npyType(DType dtype)
{
    if (dtype.opaque)
        return fmt::format("|V{}", dtype.bytes);
    return fmt::format("{}{}{}", dtype.bytes == 1 ? '|' : '<', numpyHas(dtype) ? dtype.name[0] : 'u', dtype.bytes);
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
