#include "core/layout/mesh.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace shardscope {

std::vector<SubAxis> otherAxes(std::vector<SubAxis> axes, Index devices)
{
    std::ranges::sort(axes, std::greater());
    axes.push_back({.stride = 1, .size = 1});
    std::vector<SubAxis> others;
    Index above = devices;
    for (const SubAxis& axis : axes) {
        const Index top = axis.stride * axis.size;
        if (above > top)
            others.push_back({.stride = top, .size = above / top});
        above = axis.stride;
    }
    return others;
}

std::vector<Position> groupAlong(Position position, std::span<const SubAxis> axes)
{
    std::vector<Position> group{position};
    for (const SubAxis& axis : axes) {
        std::vector<Position> wider;
        wider.reserve(group.size() * axis.size);
        const Index own = axis.coordinateAt(position);
        for (const Position member : group) {
            for (Index coordinate = 0; coordinate < axis.size; ++coordinate)
                wider.push_back(member + (coordinate - own) * axis.stride);
        }
        group = std::move(wider);
    }
    return group;
}

Index groupSize(std::span<const SubAxis> axes)
{
    Index size = 1;
    for (const SubAxis& axis : axes)
        size *= axis.size;
    return size;
}

Mesh::Mesh(std::vector<MeshAxis> axes, std::vector<Rank> order)
    : m_axes(std::move(axes))
{
    if (std::ssize(m_axes) > limits::meshAxes)
        throw InputError("limit-exceeded",
                         fmt::format("the mesh has {} axes; the limit is {}", m_axes.size(), limits::meshAxes));
    for (const MeshAxis& axis : m_axes) {
        if (axis.size < 1)
            throw InputError("mesh-invalid", fmt::format("mesh {} has an axis of size {}; sizes must be positive",
                                                         listText(sizes()), axis.size));
        if (std::ranges::count(m_axes, axis.name, &MeshAxis::name) > 1)
            throw InputError("mesh-invalid", fmt::format("the mesh has two axes named {}", axis.name));
        if (axis.size > limits::devices / m_size)
            throw InputError("limit-exceeded", fmt::format("mesh {} has more devices than the limit of {}",
                                                           listText(sizes()), numberText(limits::devices)));
        m_size *= axis.size;
    }
    if (order.empty())
        return;
    if (std::ssize(order) != m_size)
        throw InputError("mesh-invalid", fmt::format("the mesh has {}, but its list of devices has {}",
                                                     countText(m_size, "place"), order.size()));
    const auto [lowest, highest] = std::ranges::minmax(order);
    if (lowest < 0 || highest >= limits::devices)
        throw InputError("mesh-invalid", fmt::format("the mesh lists device {}; devices run from 0 to {}",
                                                     lowest < 0 ? lowest : highest, limits::devices - 1));
    std::vector<Position> byDevice(highest - lowest + 1, -1);
    for (Position position = 0; position < m_size; ++position) {
        if (std::exchange(byDevice[order[position] - lowest], position) >= 0)
            throw InputError("mesh-invalid", fmt::format("the mesh lists device {} twice", order[position]));
    }
    if (highest + 1 == m_size && std::ranges::is_sorted(order))
        return;
    std::erase(byDevice, -1);
    byDevice.shrink_to_fit();
    m_order = std::make_shared<const Order>(Order{std::move(order), std::move(byDevice)});
}

Mesh Mesh::unnamed(std::span<const Index> sizes)
{
    std::vector<MeshAxis> axes;
    for (const Index size : sizes)
        axes.push_back({fmt::format("ax{}", sizes.size() - 1 - axes.size()), size});
    return Mesh(std::move(axes));
}

Shape Mesh::sizes() const
{
    Shape sizes(m_axes.size());
    std::ranges::transform(m_axes, sizes.begin(), &MeshAxis::size);
    return sizes;
}

SubAxis Mesh::subAxis(std::size_t axis) const
{
    Index stride = 1;
    for (std::size_t inner = axis + 1; inner < m_axes.size(); ++inner)
        stride *= m_axes[inner].size;
    return {.stride = stride, .size = m_axes[axis].size};
}

std::string Mesh::nameOf(SubAxis axis) const
{
    std::vector<std::string> names;
    for (std::size_t index = 0; index < m_axes.size(); ++index) {
        const SubAxis whole = subAxis(index);
        const Index wholeTop = whole.stride * whole.size;
        const Index bottom = std::max(axis.stride, whole.stride);
        const Index top = std::min(axis.stride * axis.size, wholeTop);
        if (top <= bottom)
            continue;
        if (wholeTop % top != 0 || top % bottom != 0 || bottom % whole.stride != 0)
            return fmt::format("rank÷{} mod {}", axis.stride, axis.size);
        const std::string& name = m_axes[index].name;
        names.push_back(top / bottom == whole.size ? name
                                                   : fmt::format("{}:({}){}", name, wholeTop / top, top / bottom));
    }
    return fmt::format("{}", fmt::join(names, "×"));
}

bool Mesh::hasWhole(SubAxis axis) const
{
    bool begins = false;
    bool ends = false;
    for (std::size_t index = 0; index < m_axes.size(); ++index) {
        const SubAxis whole = subAxis(index);
        begins = begins || whole.stride == axis.stride;
        ends = ends || whole.stride * whole.size == axis.stride * axis.size;
    }
    return begins && ends;
}

Mesh Mesh::startingAt(Rank first) const
{
    Mesh shifted = *this;
    shifted.m_firstRank = first;
    return shifted;
}

Rank Mesh::rankAt(Position position) const
{
    return m_firstRank + (m_order ? m_order->devices[position] : position);
}

std::optional<Position> Mesh::positionOf(Rank rank) const
{
    if (rank < m_firstRank)
        return std::nullopt;
    const Rank device = rank - m_firstRank;
    if (!m_order)
        return device < m_size ? std::optional(device) : std::nullopt;
    const auto deviceAt = [&](Position position) { return m_order->devices[position]; };
    const auto found = std::ranges::lower_bound(m_order->byDevice, device, {}, deviceAt);
    return found != m_order->byDevice.end() && deviceAt(*found) == device ? std::optional(*found) : std::nullopt;
}

std::vector<Rank> Mesh::ranks() const
{
    std::vector<Position> all(m_size);
    std::iota(all.begin(), all.end(), 0);
    return ranksAt(std::move(all));
}

std::vector<Rank> Mesh::ranksAt(std::vector<Position> positions) const
{
    for (Position& position : positions)
        position = rankAt(position);
    if (!std::ranges::is_sorted(positions))
        std::ranges::sort(positions);
    return positions;
}

std::vector<Index> Mesh::coordinatesAt(Position position) const
{
    std::vector<Index> coordinates(m_axes.size());
    for (std::size_t axis = m_axes.size(); axis-- > 0;) {
        coordinates[axis] = position % m_axes[axis].size;
        position /= m_axes[axis].size;
    }
    return coordinates;
}

bool Mesh::operator==(const Mesh& other) const
{
    const bool sameOrder =
        m_order && other.m_order ? m_order->devices == other.m_order->devices : m_order == other.m_order;
    return m_axes == other.m_axes && m_firstRank == other.m_firstRank && sameOrder;
}

} // namespace shardscope
