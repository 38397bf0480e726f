#pragma once

#include "core/layout/sharding.h"

namespace shardscope {

/// One digit of an element's row-major number. Either a device's position supplies it, or it runs within the device.
struct Digit {
    Index size = 1;
    /// The stride of the sub-axis that owns the digit, or 0 where every device holds all its values.
    Index deviceStride = 0;

    bool isLocal() const { return deviceStride == 0; }
    bool operator==(const Digit&) const = default;
};

/// An even sharding with its shape and its axes' names forgotten: major first, neighbours merged where they can be.
/// Equal digits mean equal owners, at any size. Uneven shardings, and strided cuts that do not nest, have none.
std::optional<std::vector<Digit>> digitsOf(const Sharding& sharding);

/// The same owners on another row-major shape of the same elements, where regions of that shape can express them.
std::optional<Sharding> reshaped(const Sharding& sharding, const Shape& shape);

/// Whether every rank holds the same elements in both, however they are spelled.
bool sameOwners(const Sharding& left, const Sharding& right);
/// The same on any shape that both divide.
bool sameOwners(const Layout& left, const Layout& right);

/// A small shape that fits both layouts, of equal tensor rank, to stand in for an unknown one. Every piece is at
/// least 2 long, so that no dimension drops out as it would by having size 1.
Shape standInShape(const Layout& left, const Layout& right);

} // namespace shardscope
