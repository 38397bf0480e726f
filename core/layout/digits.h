#pragma once

#include "core/layout/sharding.h"

namespace shardscope {

/// An element's row-major number can be written in a mixed radix, and this is one digit of it. Either the device's
/// position decides the digit, or each device holds all its values. For 8 elements on 2 devices, the device decides a
/// digit of size 2, and a digit of size 4 is local.
struct Digit {
    Index size = 1;
    /// The stride of the sub-axis that decides the digit. It is 0 for a local digit.
    Index deviceStride = 0;

    bool isLocal() const { return deviceStride == 0; }
    bool operator==(const Digit&) const = default;
};

/// The digits of an even sharding, major first, with neighbours merged where possible. Two shardings with equal digits
/// give every element the same owners. There are no digits for uneven shardings, or for strided cuts that overlap.
std::optional<std::vector<Digit>> digitsOf(const Sharding& sharding);

/// The sharding of the reshaped tensor in which every element keeps its owners. None if no layout can express that.
/// An uneven dimension can be merged with whole neighbours, but not divided.
std::optional<Sharding> reshaped(const Sharding& sharding, const Shape& shape);

/// Whether every rank holds the same elements in both, however they are spelled.
bool sameOwners(const Sharding& left, const Sharding& right);
/// The same question for any shape that both layouts divide.
bool sameOwners(const Layout& left, const Layout& right);

/// A small shape to use when the real one is unknown. Both layouts fit it, and they must have equally many dimensions.
/// Every piece has at least length 2, because planners drop dimensions of length 1.
Shape placeholderShape(const Layout& left, const Layout& right);

} // namespace shardscope
