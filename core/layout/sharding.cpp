#include "core/layout/sharding.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

InputError indivisible(const Layout& layout, const Shape& shape, std::size_t dim, const Cut& cut, Index left)
{
    const std::string bands = cut.bands == 1 ? "" : fmt::format(" in each of {} bands", cut.bands);
    const std::string cutter = cut.byOptimizer ? "optimizer sharding" : "axis " + layout.mesh().nameOf(cut.axis);
    return {"size-indivisible",
            fmt::format("{}{} ({}, dimension {} of shape {}{})", unevenText(left, dim, shape.size(), cut.axis.size),
                        bands, cutter, dim, listText(shape), left == shape[dim] ? "" : ", after its earlier cuts"),
            fmt::format("Make that dimension a multiple of {}, or split it over fewer devices.", layout.grain(dim))};
}

/// The lengths that devices can be left with after the dimension's cuts. Throws where a cut does not fit.
std::set<Index> localLengths(const Layout& layout, const Shape& shape, std::size_t dim)
{
    std::set<Index> lengths{shape[dim]};
    for (const Cut& cut : layout.dims()[dim]) {
        std::set<Index> next;
        for (const Index length : lengths) {
            if (!cut.sizes.empty()) {
                if (length != layout.grain(dim))
                    throw InputError("manual-split-invalid",
                                     fmt::format("the {} {} add up to {}, but dimension {} of shape {} has {}",
                                                 cut.bands > 1 ? "bands" : "sizes of the manual split",
                                                 listText(cut.sizes), layout.grain(dim), dim, listText(shape), length));
                if (cut.rule == Cut::Rule::Banded)
                    next.insert(length / cut.axis.size);
                else
                    next.insert(cut.sizes.begin(), cut.sizes.end());
            } else if (length % (cut.bands * cut.axis.size) == 0) {
                next.insert(length / cut.axis.size);
            } else if (cut.rule == Cut::Rule::Even) {
                throw indivisible(layout, shape, dim, cut, length);
            } else {
                // Lengths fall with the coordinate, so the first and the last bound the others.
                for (const Index coordinate : {Index{0}, cut.axis.size - 1})
                    next.insert(lengthOf(cut.keep({{0, length}}, coordinate)));
            }
        }
        lengths = std::move(next);
    }
    return lengths;
}

} // namespace

std::string unevenText(Index length, std::size_t dim, std::size_t tensorRank, Index devices)
{
    std::string_view unit = "column";
    if (tensorRank != 2)
        unit = "element";
    else if (dim == 0)
        unit = "row";
    return fmt::format("{} {} not divide evenly over {}", countText(length, unit), length == 1 ? "does" : "do",
                       countText(devices, "device"));
}

Sharding::Sharding(Layout layout, Shape shape)
    : m_layout(std::move(layout))
    , m_shape(std::move(shape))
{
    validateShape(m_shape);
    if (std::ssize(m_shape) != m_layout.tensorRank())
        throw InputError("map-length-mismatch",
                         fmt::format("the layout is for {}, but shape {} has {}",
                                     countText(m_layout.tensorRank(), "dimension"), listText(m_shape), m_shape.size()),
                         "Give the layout one entry per dimension.");
    for (std::size_t dim = 0; dim < m_shape.size(); ++dim)
        localLengths(m_layout, m_shape, dim);
}

bool Sharding::isEven() const
{
    for (std::size_t dim = 0; dim < m_shape.size(); ++dim) {
        if (m_shape[dim] % m_layout.grain(dim) != 0 || localLengths(m_layout, m_shape, dim).size() != 1)
            return false;
    }
    return true;
}

Region Sharding::regionAt(Position position) const
{
    Region region(m_shape.size());
    for (std::size_t dim = 0; dim < m_shape.size(); ++dim)
        region[dim] = m_layout.rangesAt(dim, m_shape[dim], position);
    return region;
}

std::optional<Region> Sharding::regionOf(Rank rank) const
{
    const auto position = mesh().positionOf(rank);
    return position ? std::optional(regionAt(*position)) : std::nullopt;
}

Index Sharding::elementsOf(Rank rank) const
{
    const auto region = regionOf(rank);
    return region ? elementsIn(*region) : 0;
}

Shape Sharding::largestLocalShape() const
{
    Shape local(m_shape.size());
    for (std::size_t dim = 0; dim < m_shape.size(); ++dim)
        local[dim] = *localLengths(m_layout, m_shape, dim).rbegin();
    return local;
}

} // namespace shardscope
