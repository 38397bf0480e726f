#include "core/base/dtype.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace shardscope {
namespace {

struct Spellings {
    DType type;
    std::array<std::string_view, 3> others;
};

constexpr auto knownTypes = std::to_array<Spellings>({
    {{"bf16", 2}, {"bfloat16"}},
    {{"f16", 2}, {"float16", "fp16", "half"}},
    {{"f32", 4}, {"float32", "fp32", "float"}},
    {{"f64", 8}, {"float64", "fp64", "double"}},
    {{"f8e4m3", 1}, {"f8_e4m3", "float8_e4m3fn", "f8e4m3fn"}},
    {{"f8e5m2", 1}, {"f8_e5m2", "float8_e5m2"}},
    {{"i4", 1}, {"int4", "qint4x2"}}, // MindSpore's shapes count the bytes, each of which packs two values
    {{"i8", 1}, {"int8", "s8"}},
    {{"i16", 2}, {"int16", "s16"}},
    {{"i32", 4}, {"int32", "s32"}},
    {{"i64", 8}, {"int64", "s64"}},
    {{"u8", 1}, {"uint8"}},
    {{"u16", 2}, {"uint16"}},
    {{"u32", 4}, {"uint32"}},
    {{"u64", 8}, {"uint64"}},
    {{"c64", 8}, {"complex64"}},
    {{"c128", 16}, {"complex128"}},
    {{"bool", 1}, {"pred", "b8"}},
});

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

std::optional<DType> findDType(std::string_view spelling)
{
    const std::string lower = lowerCase(spelling);
    for (const auto& [type, others] : knownTypes) {
        if (!lower.empty() && (type.name == lower || std::ranges::find(others, lower) != others.end()))
            return type;
    }
    return std::nullopt;
}

DType parseDType(std::string_view spelling)
{
    if (const auto type = findDType(spelling))
        return *type;
    std::vector<std::string_view> names;
    names.reserve(knownTypes.size());
    for (const Spellings& known : knownTypes)
        names.push_back(known.type.name);
    throw InputError("dtype-unknown", fmt::format("\"{}\" is not an element type", spelling),
                     fmt::format("Use one of {}.", fmt::join(names, ", ")));
}

double elementValue(DType dtype, const char* bytes)
{
    const int width = dtype.opaque ? std::min(dtype.bytes, 8) : dtype.bytes / (dtype.name[0] == 'c' ? 2 : 1);
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes, width);
    if (dtype.opaque)
        return static_cast<double>(bits);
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
