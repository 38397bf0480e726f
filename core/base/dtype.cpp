#include "core/base/dtype.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace shardscope {
namespace {

enum class Number { Bool, Signed, Unsigned, Float, Complex, Bits };

/// The bit patterns of a float that are no finite number.
enum class Special {
    Ieee, ///< the top exponent
    OneNan, ///< all ones
    NanForZero, ///< the pattern of negative zero. The bias is one more
    None,
};

struct KnownType {
    std::string_view name;
    int bits = 0;
    Number number = Number::Bits;
    /// Other names, in lower case, with spaces between them.
    std::string_view others;
    int exponentBits = 0;
    Special special = Special::Ieee;
    /// Added to the usual bias of the exponent.
    int extraBias = 0;

    DType type() const { return {name, (bits + 7) / 8}; }
};

/// The types of safetensors, MindSpore, PyTorch, JAX, XLA and MLIR. A type of fewer than 8 bits takes a byte.
constexpr auto knownTypes = std::to_array<KnownType>({
    {"bf16", 16, Number::Float, "bfloat16", 8},
    {"f16", 16, Number::Float, "float16 fp16 half", 5},
    {"f32", 32, Number::Float, "float32 fp32 float single", 8},
    {"f64", 64, Number::Float, "float64 fp64 double", 11},
    {"f8e4m3", 8, Number::Float, "f8_e4m3 float8_e4m3fn f8e4m3fn float8e4m3fn", 4, Special::OneNan},
    {"f8e5m2", 8, Number::Float, "f8_e5m2 float8_e5m2 float8e5m2", 5},
    {"f8e4m3ieee", 8, Number::Float, "float8_e4m3", 4},
    {"f8e3m4", 8, Number::Float, "float8_e3m4", 3},
    {"f8e4m3fnuz", 8, Number::Float, "f8_e4m3fnuz float8_e4m3fnuz", 4, Special::NanForZero, 1},
    {"f8e5m2fnuz", 8, Number::Float, "f8_e5m2fnuz float8_e5m2fnuz", 5, Special::NanForZero, 1},
    {"f8e4m3b11fnuz", 8, Number::Float, "float8_e4m3b11fnuz", 4, Special::NanForZero, 4},
    {"f8e8m0", 8, Number::Float, "f8_e8m0 float8_e8m0fnu f8e8m0fnu", 8, Special::OneNan},
    {"f8e5m3fnu", 8, Number::Bits, "float8_e5m3fnu"},
    {"hif8", 8, Number::Bits, "hifloat8"},
    {"f6e2m3", 6, Number::Float, "f6_e2m3 float6_e2m3fn f6e2m3fn", 2, Special::None},
    {"f6e3m2", 6, Number::Float, "f6_e3m2 float6_e3m2fn f6e3m2fn", 3, Special::None},
    {"f4e2m1", 4, Number::Float, "f4 float4_e2m1fn f4e2m1fn", 2, Special::None},
    {"f4e2m1x2", 8, Number::Bits, "float4_e2m1fn_x2 f4e2m1fnx2"},
    {"i1", 1, Number::Signed, "int1 s1"},
    {"i2", 2, Number::Signed, "int2 s2"},
    {"i3", 3, Number::Signed, "int3"},
    {"i4", 4, Number::Signed, "int4 s4 qint4x2"}, // MindSpore's shapes count the bytes, each of which packs two values
    {"i5", 5, Number::Signed, "int5"},
    {"i6", 6, Number::Signed, "int6"},
    {"i7", 7, Number::Signed, "int7"},
    {"i8", 8, Number::Signed, "int8 s8 si8 byte qint8"},
    {"i16", 16, Number::Signed, "int16 s16 si16 short"},
    {"i32", 32, Number::Signed, "int32 s32 si32 int qint32"},
    {"i64", 64, Number::Signed, "int64 s64 si64 long"},
    {"u1", 1, Number::Unsigned, "uint1 ui1 bit"},
    {"u2", 2, Number::Unsigned, "uint2 ui2"},
    {"u3", 3, Number::Unsigned, "uint3"},
    {"u4", 4, Number::Unsigned, "uint4 ui4"},
    {"u5", 5, Number::Unsigned, "uint5"},
    {"u6", 6, Number::Unsigned, "uint6"},
    {"u7", 7, Number::Unsigned, "uint7"},
    {"u8", 8, Number::Unsigned, "uint8 ui8 ubyte quint8"},
    {"u16", 16, Number::Unsigned, "uint16 ui16"},
    {"u32", 32, Number::Unsigned, "uint32 ui32"},
    {"u64", 64, Number::Unsigned, "uint64 ui64"},
    {"bc32", 32, Number::Complex, "bcomplex32", 8},
    {"c32", 32, Number::Complex, "complex32 chalf", 5},
    {"c64", 64, Number::Complex, "complex64 cfloat", 8},
    {"c128", 128, Number::Complex, "complex128 cdouble", 11},
    {"bool", 8, Number::Bool, "pred b8 bool_"},
    {"bits8", 8, Number::Bits, "b8x1 bits1x8 b1x8 bits2x4 b2x4 bits4x2 b4x2 quint4x2 quint2x4"},
    {"bits16", 16, Number::Bits, "b16 b16x1"},
    {"key", 64, Number::Bits, ""}, // a random key of JAX
});

static_assert(std::endian::native == std::endian::little, "weight files are read as they lie");

const KnownType* rowOf(std::string_view lowerName)
{
    static const auto rows = [] {
        std::unordered_map<std::string_view, const KnownType*> byName;
        for (const KnownType& row : knownTypes) {
            byName.emplace(row.name, &row);
            for (const auto other : std::views::split(row.others, ' '))
                byName.emplace(std::string_view(other.begin(), other.end()), &row);
        }
        return byName;
    }();
    const auto found = rows.find(lowerName);
    return found == rows.end() ? nullptr : found->second;
}

double floatValue(std::uint64_t pattern, int bits, const KnownType& row)
{
    const int top = (1 << row.exponentBits) - 1;
    const int bias = top / 2 + row.extraBias;
    // A scale is only an exponent.
    if (bits == row.exponentBits)
        return std::cmp_equal(pattern, top) ? NAN : std::ldexp(1, static_cast<int>(pattern) - bias);
    const int mantissaBits = bits - 1 - row.exponentBits;
    const std::uint64_t full = (std::uint64_t{1} << mantissaBits) - 1;
    const int exponent = static_cast<int>(pattern >> mantissaBits) & top;
    const std::uint64_t mantissa = pattern & full;
    const double sign = (pattern >> (bits - 1) & 1) != 0 ? -1 : 1;
    if (row.special == Special::Ieee && exponent == top)
        return mantissa == 0 ? sign * INFINITY : NAN;
    if ((row.special == Special::OneNan && exponent == top && mantissa == full)
        || (row.special == Special::NanForZero && sign < 0 && exponent == 0 && mantissa == 0))
        return NAN;
    return sign
           * std::ldexp(static_cast<double>(exponent == 0 ? mantissa : mantissa + full + 1),
                        std::max(exponent, 1) - bias - mantissaBits);
}

} // namespace

std::optional<DType> findDType(std::string_view spelling)
{
    const KnownType* row = rowOf(lowerCase(spelling));
    return row ? std::optional(row->type()) : std::nullopt;
}

DType parseDType(std::string_view spelling)
{
    if (const auto type = findDType(spelling))
        return *type;
    throw InputError(
        "dtype-unknown", fmt::format("\"{}\" is not an element type", spelling),
        "Use a name such as bf16, f16, f32, f8e4m3, i8, i32 or bool, or the name that your framework prints.");
}

int bitsOf(DType dtype)
{
    return dtype.opaque ? 8 * dtype.bytes : rowOf(dtype.name)->bits;
}

bool isFloating(DType dtype)
{
    return !dtype.opaque && rowOf(dtype.name)->number == Number::Float;
}

char numpyKind(DType dtype)
{
    if (dtype.opaque)
        return 0;
    const KnownType& row = *rowOf(dtype.name);
    bool has = row.number != Number::Bits && row.bits >= 8;
    if (row.number == Number::Float)
        has = row.bits >= 16 && row.name != "bf16";
    else if (row.number == Number::Complex)
        has = row.bits >= 64;
    return has ? row.name[0] : '\0';
}

double elementValue(DType dtype, const char* bytes)
{
    const KnownType* row = dtype.opaque ? nullptr : rowOf(dtype.name);
    const Number number = row ? row->number : Number::Bits;
    const int width = std::min(dtype.bytes / (number == Number::Complex ? 2 : 1), 8);
    std::uint64_t pattern = 0;
    std::memcpy(&pattern, bytes, width);
    if (number == Number::Float || number == Number::Complex)
        return floatValue(pattern, std::min(row->bits, 8 * width), *row);
    if (number != Number::Signed)
        return static_cast<double>(pattern);
    const int unused = 64 - 8 * width;
    return static_cast<double>(static_cast<std::int64_t>(pattern << unused) >> unused);
}

} // namespace shardscope
