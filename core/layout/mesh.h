#pragma once

#include "core/base/sizes.h"

#include <memory>
#include <optional>
#include <string>

namespace shardscope {

/// A device's row-major place in its mesh. Its rank is the same number unless the mesh is shifted or reordered.
using Position = Index;

/// A mesh axis, a factor of one, or several neighbouring axes together. On a mesh [2, 4], the first axis is {stride 4,
/// size 2}. It refers to no mesh, so it can compare two meshes over the same devices.
struct SubAxis {
    Index stride = 1;
    Index size = 1;

    Index coordinateAt(Position position) const { return position / stride % size; }
    bool overlaps(SubAxis other) const { return stride < other.stride * other.size && other.stride < stride * size; }
    auto operator<=>(const SubAxis&) const = default;
};

/// The remaining axes of a mesh of `devices` positions, major first. The given axes must be disjoint.
std::vector<SubAxis> otherAxes(std::vector<SubAxis> axes, Index devices);

/// The positions that differ from `position` only along `axes`, counted with the first axis major.
std::vector<Position> groupAlong(Position position, std::span<const SubAxis> axes);

Index groupSize(std::span<const SubAxis> axes);

struct MeshAxis {
    std::string name;
    Index size = 1;

    bool operator==(const MeshAxis&) const = default;
};

/// A grid of devices. Constructors throw InputError, so a Mesh is always valid.
class Mesh {
public:
    /// One device.
    Mesh() = default;
    /// `order` lists the device at each position, counted from the first rank; empty means 0, 1, 2, ….
    explicit Mesh(std::vector<MeshAxis> axes, std::vector<Rank> order = {});
    /// Axes are named by the number that a tensor map gives them, from the right: [2, 4] is ax1=2, ax0=4.
    static Mesh unnamed(std::span<const Index> sizes);

    const std::vector<MeshAxis>& axes() const { return m_axes; }
    Shape sizes() const;
    Index size() const { return m_size; }
    /// `axis` counts from the left.
    SubAxis subAxis(std::size_t axis) const;
    /// "tp" for a whole axis, and "dp×tp" for neighbouring axes. "tp:(1)2" is Shardy's name for a factor of tp: the
    /// factor has size 2, and the factors to its left multiply to 1.
    std::string nameOf(SubAxis axis) const;
    /// Whether the axis consists of whole axes of this mesh.
    bool hasWhole(SubAxis axis) const;

    /// Where the pipeline stage begins.
    Rank firstRank() const { return m_firstRank; }
    Mesh startingAt(Rank first) const;
    bool inRankOrder() const { return !m_order; }
    Rank rankAt(Position position) const;
    std::optional<Position> positionOf(Rank rank) const;
    /// Ascending.
    std::vector<Rank> ranks() const;
    std::vector<Rank> ranksAt(std::vector<Position> positions) const;

    std::vector<Index> coordinatesAt(Position position) const;

    bool operator==(const Mesh& other) const;

private:
    struct Order {
        std::vector<Rank> devices;
        std::vector<Position> byDevice;
    };

    std::vector<MeshAxis> m_axes;
    Index m_size = 1;
    Rank m_firstRank = 0;
    std::shared_ptr<const Order> m_order;
};

} // namespace shardscope
