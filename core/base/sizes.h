#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace shardscope {

/// A length, a count or an offset, in elements or devices.
using Index = std::int64_t;
using Rank = std::int64_t;
using Shape = std::vector<Index>;

/// A sum over devices, or a number of bytes. One tensor fits in an Index, but a million replicas of it may not.
__extension__ using Total = __int128;

namespace limits {
inline constexpr Index devices = Index{1} << 20;
/// Layouts, operators, groups or tensors in one file.
inline constexpr Index entries = Index{1} << 20;
inline constexpr Index meshAxes = 64;
inline constexpr Index tensorRank = 64;
inline constexpr Index rangesPerRank = Index{1} << 20;
} // namespace limits

/// Throws InputError where the product does not fit 63 bits.
Index checkedProduct(Index left, Index right);
Index checkedProduct(std::span<const Index> factors);

/// Throws InputError for an empty dimension, too many dimensions, or 2^63 elements and more.
void validateShape(const Shape& shape);

constexpr Index ceilDiv(Index length, Index parts)
{
    return length / parts + (length % parts != 0 ? 1 : 0);
}

} // namespace shardscope
