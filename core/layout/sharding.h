#pragma once

#include "core/layout/layout.h"

namespace shardscope {

/// "5 rows do not divide evenly over 4 devices"
std::string unevenText(Index length, std::size_t dim, std::size_t tensorRank, Index devices);

/// A layout on a tensor of a definite shape. The constructor throws InputError unless the shape fits.
class Sharding {
public:
    Sharding() = default;
    Sharding(Layout layout, Shape shape);

    const Layout& layout() const { return m_layout; }
    const Mesh& mesh() const { return m_layout.mesh(); }
    const Shape& shape() const { return m_shape; }
    Index elements() const { return checkedProduct(m_shape); }
    /// Whether every cut divides, so that all devices hold equally much.
    bool isEven() const;

    Region regionAt(Position position) const;
    /// Nothing for a rank outside the mesh.
    std::optional<Region> regionOf(Rank rank) const;
    Index elementsOf(Rank rank) const;
    /// The largest local shape. In an even sharding, every device has this shape.
    Shape largestLocalShape() const;

    bool operator==(const Sharding&) const = default;

private:
    Layout m_layout;
    Shape m_shape;
};

} // namespace shardscope
