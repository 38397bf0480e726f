#include "core/formats/elements.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace shardscope {
namespace {

static_assert(std::endian::native == std::endian::little, "weight files are read as they lie");

/// A small IEEE-like float. Without infinities only the largest mantissa of the top exponent is not a number.
double smallFloat(std::uint64_t bits, int exponentBits, int mantissaBits, bool hasInfinity)
{
    const auto top = static_cast<int>((1U << exponentBits) - 1);
    const auto full = static_cast<int>((1U << mantissaBits) - 1);
    const int exponent = static_cast<int>(bits >> mantissaBits) & top;
    const int mantissa = static_cast<int>(bits) & full;
    const double sign = (bits >> (exponentBits + mantissaBits) & 1) != 0 ? -1 : 1;
    if (exponent == top && (hasInfinity || mantissa == full))
        return mantissa == 0 ? sign * INFINITY : NAN;
    return sign
           * std::ldexp(exponent == 0 ? mantissa : mantissa + full + 1, std::max(exponent, 1) - top / 2 - mantissaBits);
}

} // namespace

bool numpyHas(DType dtype)
{
    return dtype.name != "bf16" && dtype.name != "i4" && !dtype.name.starts_with("f8");
}

std::string npyType(DType dtype)
{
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

double elementValue(DType dtype, const char* bytes)
{
    const int width = dtype.name[0] == 'c' ? dtype.bytes / 2 : dtype.bytes;
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes, width);
    if (dtype.name == "bf16")
        return smallFloat(bits, 8, 7, true);
    if (dtype.name == "f16")
        return smallFloat(bits, 5, 10, true);
    if (dtype.name.starts_with("f8"))
        return dtype.name == "f8e5m2" ? smallFloat(bits, 5, 2, true) : smallFloat(bits, 4, 3, false);
    if (dtype.name[0] == 'f' || dtype.name[0] == 'c')
        return width == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
    if (dtype.name[0] != 'i')
        return static_cast<double>(bits);
    const int unused = 64 - 8 * width;
    return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

} // namespace shardscope
