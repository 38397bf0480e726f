#include "core/base/cast.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace shardscope {
namespace {

/// A float of 16 bits: a sign, an exponent and this many bits of mantissa.
template <int MantissaBits>
struct Narrow {
    static constexpr int bias = (1 << (14 - MantissaBits)) - 1;
    static constexpr std::uint32_t infinity = 0x7fffU >> MantissaBits << MantissaBits;
    /// The bits of a float that rounding removes.
    static constexpr int dropped = 23 - MantissaBits;
    /// Added to a float's exponent field, it gives this type's bias.
    static constexpr std::uint32_t rebias = (127U - bias) << 23;

    std::uint16_t bits = 0;

    Narrow() = default;

    explicit Narrow(float value)
    {
        const auto all = std::bit_cast<std::uint32_t>(value);
        const std::uint32_t size = all & 0x7fffffff;
        // Adding just under a half, plus the last bit that is kept, sends ties to the even side.
        std::uint32_t rounded = (size - rebias + (1U << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
        if constexpr (rebias > 0) {
            // The last bit of this float is worth one subnormal step, so the processor's addition does the rounding.
            constexpr std::uint32_t step = rebias + ((dropped + 1U) << 23);
            const float sum = std::bit_cast<float>(size) + std::bit_cast<float>(step);
            rounded = size < rebias + (1U << 23) ? std::bit_cast<std::uint32_t>(sum) - step : rounded;
        }
        rounded = size > 0x7f800000 ? infinity | 1U << (MantissaBits - 1) : std::min(rounded, infinity);
        bits = static_cast<std::uint16_t>((all >> 16 & 0x8000) | rounded);
    }

    /// Rounding twice could break a tie wrongly. So an inexact float on the way is made odd, which is never a tie.
    explicit Narrow(double value)
    {
        const auto near = static_cast<float>(value);
        auto all = std::bit_cast<std::uint32_t>(near);
        if (std::isfinite(value) && near != value)
            all = (all - (std::abs(near) > std::abs(value) ? 1 : 0)) | 1;
        *this = Narrow(std::bit_cast<float>(all));
    }

    float widened() const
    {
        const std::uint32_t size = bits & 0x7fffU;
        std::uint32_t all = size << dropped;
        if constexpr (rebias > 0) {
            const float scaled = std::bit_cast<float>(all) * std::bit_cast<float>(rebias + (127U << 23));
            all = size >= infinity ? all | 0x7f800000 : std::bit_cast<std::uint32_t>(scaled);
        }
        return std::bit_cast<float>(all | (bits & 0x8000U) << 16);
    }
};

template <typename Number>
auto nativeValue(Number number)
{
    if constexpr (std::is_floating_point_v<Number>)
        return number;
    else
        return number.widened();
}

template <typename From, typename To>
Index castAll(std::span<const char> values, std::span<char> into)
{
    // Blocks of a fixed length let the compiler use vector instructions.
    constexpr std::size_t block = 64;
    std::array<From, block> before{};
    std::array<To, block> after{};
    Index overflows = 0;
    for (std::size_t first = 0; first < values.size() / sizeof(From); first += block) {
        const std::size_t count = std::min(block, values.size() / sizeof(From) - first);
        before = count < block ? decltype(before)() : before;
        std::memcpy(before.data(), &values[first * sizeof(From)], count * sizeof(From));
        int lost = 0;
        for (std::size_t at = 0; at < block; ++at) {
            after[at] = To(nativeValue(before[at]));
            lost +=
                int{std::abs(nativeValue(after[at])) == INFINITY} - int{std::abs(nativeValue(before[at])) == INFINITY};
        }
        overflows += lost;
        std::memcpy(&into[first * sizeof(To)], after.data(), count * sizeof(To));
    }
    return overflows;
}

/// Calls `visit` with a value of the C++ type that holds the element type.
template <typename Visit>
Index withNumberOf(DType dtype, const Visit& visit)
{
    if (dtype.name == "bf16")
        return visit(Narrow<7>());
    if (dtype.name == "f16")
        return visit(Narrow<10>());
    if (dtype.name == "f32")
        return visit(0.0F);
    return visit(0.0);
}

} // namespace

bool isCastable(DType dtype)
{
    return !dtype.opaque && (dtype.name == "bf16" || numpyKind(dtype) == 'f');
}

Index castValues(std::span<const char> values, DType from, std::span<char> into, DType to)
{
    return withNumberOf(from, [&]<typename From>(From) {
        return withNumberOf(to, [&]<typename To>(To) { return castAll<From, To>(values, into); });
    });
}

} // namespace shardscope
