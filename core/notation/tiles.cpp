#include "core/notation/tiles.h"

#include "core/notation/notations.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::notation {
namespace {

/// One axis per dimension, with the devices reordered to match.
Layout onOwnGrid(const Mesh& mesh, const Tiles& tiles, const std::vector<SubAxis>& partialAxes)
{
    const std::vector<SubAxis> used = joined(tiles, partialAxes);
    const std::vector<SubAxis> replicaAxes = otherAxes(used, mesh.size());
    std::vector<MeshAxis> axes;
    Index stride = mesh.size();
    const auto addAxis = [&](std::string name, const std::vector<SubAxis>& parts) {
        const Index size = groupSize(parts);
        if (size > 1)
            axes.push_back({std::move(name), size});
        stride /= size;
        return SubAxis{.stride = stride, .size = size};
    };
    std::vector<Cuts> dims;
    for (const std::vector<SubAxis>& parts : tiles)
        dims.push_back({{.axis = addAxis(fmt::format("dim{}", dims.size()), parts), .rule = Cut::Rule::Ceiling}});
    const SubAxis addends = addAxis("addend", partialAxes);
    addAxis("replica", replicaAxes);
    std::vector<Rank> order = groupAlong(0, joined({used, replicaAxes}));
    for (Rank& device : order)
        device = mesh.rankAt(device);
    return {Mesh(std::move(axes), std::move(order)), std::move(dims), {addends}};
}

Inexpressible inBands(std::size_t dim)
{
    return Inexpressible(fmt::format("a device holds several separate ranges of dimension {}", dim));
}

bool followsXlasRule(const Layout& layout, std::size_t dim, Index length, const std::vector<SubAxis>& axes)
{
    const Cut tile{.axis = {.stride = 1, .size = groupSize(axes)}, .rule = Cut::Rule::Ceiling};
    const Cuts& cuts = layout.dims()[dim];
    if (cuts.size() == 1 && cuts[0].bands == 1 && cuts[0].rule == tile.rule)
        return true;
    Index piece = 0;
    return std::ranges::all_of(groupAlong(0, axes), [&](Position position) {
        return layout.rangesAt(dim, length, position) == tile.keep({{0, length}}, piece++);
    });
}

Tiles tilesOf(const Layout& layout, const TensorType& tensor, bool even)
{
    Tiles tiles(layout.dims().size());
    for (std::size_t dim = 0; dim < tiles.size(); ++dim) {
        for (const Digit& digit : digitsOfDimension(layout, dim)) {
            if (digit.isLocal())
                throw inBands(dim);
            tiles[dim].push_back({.stride = digit.deviceStride, .size = digit.size});
        }
        const auto length = unevenLength(layout, tensor, dim);
        if (!length
            || ((!even || *length % layout.parts(dim) == 0) && followsXlasRule(layout, dim, *length, tiles[dim])))
            continue;
        if (even)
            throw Inexpressible(*length % layout.parts(dim) != 0
                                    ? unevenText(*length, dim, tiles.size(), layout.parts(dim))
                                    : fmt::format("the pieces of dimension {} are not equally long", dim));
        throw Inexpressible(fmt::format(
            "this notation would cut dimension {} into pieces of length {}, but the layout has other pieces", dim,
            ceilDiv(*length, layout.parts(dim))));
    }
    return tiles;
}

/// "tp" stays; its factors become "tp_0", "tp_1". Nothing where the axis lies across those of the mesh.
std::optional<std::string> refinedName(const Mesh& mesh, const Mesh& refined, std::size_t place)
{
    for (std::size_t own = 0; own < mesh.axes().size(); ++own) {
        const std::vector<std::size_t> parts = placesOf(refined, {mesh.subAxis(own)});
        const auto part = std::ranges::find(parts, place);
        if (part == parts.end() || !refined.hasWhole(mesh.subAxis(own)))
            continue;
        const std::string& name = mesh.axes()[own].name;
        return parts.size() == 1 ? name : fmt::format("{}_{}", name, part - parts.begin());
    }
    return std::nullopt;
}

} // namespace

Layout paddedLayout(const Mesh& mesh, const Tiles& tiles, const std::vector<SubAxis>& partialAxes,
                    const std::optional<Shape>& shape)
{
    std::vector<Cuts> dims;
    for (const std::vector<SubAxis>& axes : tiles) {
        const bool known = shape && shape->size() == tiles.size();
        const bool uneven = known && (*shape)[dims.size()] % groupSize(axes) != 0;
        const std::vector<SubAxis> runs = known && !uneven ? axes : mergedRuns(axes);
        // Nested cuts round up one after the other, so they are XLA's tiles only where the length divides.
        if (uneven && runs.size() > 1)
            return onOwnGrid(mesh, tiles, partialAxes);
        Cuts& cuts = dims.emplace_back();
        for (const SubAxis& axis : runs)
            cuts.push_back({.axis = axis, .rule = runs.size() == 1 ? Cut::Rule::Ceiling : Cut::Rule::Even});
    }
    return {mesh, std::move(dims), partialAxes};
}

Tiles paddedTilesOf(const Layout& layout, const TensorType& tensor)
{
    return tilesOf(layout, tensor, false);
}

Tiles evenTilesOf(const Layout& layout, const TensorType& tensor)
{
    return tilesOf(layout, tensor, true);
}

std::vector<Digit> digitsOfDimension(const Layout& layout, std::size_t dim)
{
    Cuts cuts;
    for (const Cut& cut : layout.dims()[dim]) {
        if (cut.rule == Cut::Rule::Banded)
            throw inBands(dim);
        cuts.push_back({.axis = cut.axis, .bands = cut.bands});
    }
    const Layout vector(layout.mesh(), {cuts});
    auto digits = digitsOf(Sharding(vector, vector.smallestShape()));
    if (!digits)
        throw inBands(dim);
    if (!digits->empty() && digits->back().isLocal())
        digits->pop_back();
    return *digits;
}

std::optional<Index> unevenLength(const Layout& layout, const TensorType& tensor, std::size_t dim)
{
    if (tensor.shape && (*tensor.shape)[dim] % layout.grain(dim) != 0)
        return (*tensor.shape)[dim];
    return layout.listedLength(dim);
}

void requireSum(const Layout& layout)
{
    if (!layout.partialAxes().empty() && layout.reduction() != "sum")
        throw Inexpressible(
            fmt::format("Shardscope writes partial values in this notation for a sum, not for {}", layout.reduction()));
}

std::vector<SubAxis> usedAxes(const Layout& layout)
{
    return joined({layout.splitAxes(), layout.partialAxes()});
}

std::vector<SubAxis> joined(const Tiles& tiles, const std::vector<SubAxis>& others)
{
    std::vector<SubAxis> all;
    for (const std::vector<SubAxis>& axes : tiles)
        all.insert(all.end(), axes.begin(), axes.end());
    all.insert(all.end(), others.begin(), others.end());
    std::erase_if(all, [](SubAxis axis) { return axis.size == 1; });
    return all;
}

std::optional<std::vector<SubAxis>> axesOfGroup(const std::vector<Rank>& ranks)
{
    const Index count = std::ssize(ranks);
    std::vector<SubAxis> axes;
    for (Index step = 1; step < count; step *= axes.front().size) {
        SubAxis axis{.stride = ranks[step], .size = 2};
        while (axis.size * step < count && ranks[axis.size * step] == axis.size * axis.stride)
            ++axis.size;
        if (axis.stride < 1 || count / step % axis.size != 0)
            return std::nullopt;
        axes.insert(axes.begin(), axis);
    }
    return groupAlong(0, axes) == ranks ? std::optional(axes) : std::nullopt;
}

std::vector<SubAxis> mergedRuns(const std::vector<SubAxis>& axes)
{
    std::vector<SubAxis> runs;
    for (const SubAxis& axis : joined({axes})) {
        if (!runs.empty() && runs.back().stride == axis.stride * axis.size)
            runs.back() = {.stride = axis.stride, .size = runs.back().size * axis.size};
        else
            runs.push_back(axis);
    }
    return runs;
}

MindSporeLayout vectorAlong(const Mesh& mesh, const std::vector<SubAxis>& axes)
{
    Cuts cuts;
    for (const SubAxis& axis : axes)
        cuts.push_back({.axis = axis});
    return *spellForMindSpore(Layout(Mesh(mesh.axes()), {cuts}));
}

Mesh refinedMesh(const Mesh& mesh, const std::vector<SubAxis>& axes)
{
    if (!mesh.axes().empty() && std::ranges::all_of(axes, [&](SubAxis axis) { return mesh.hasWhole(axis); }))
        return mesh.startingAt(0);
    const Mesh unnamed = Mesh::unnamed(vectorAlong(mesh, axes).devMatrix);
    std::vector<MeshAxis> named;
    for (const MeshAxis& axis : unnamed.axes()) {
        const auto name = refinedName(mesh, unnamed, named.size());
        if (!name || std::ranges::count(named, *name, &MeshAxis::name) > 0)
            return Mesh(unnamed.axes(), deviceOrder(mesh));
        named.push_back({*name, axis.size});
    }
    return Mesh(std::move(named), deviceOrder(mesh));
}

std::vector<std::size_t> placesOf(const Mesh& mesh, const std::vector<SubAxis>& axes)
{
    std::vector<std::size_t> places;
    for (const SubAxis& axis : axes) {
        for (std::size_t place = 0; place < mesh.axes().size(); ++place) {
            const SubAxis part = mesh.subAxis(place);
            if (part.size > 1 && part.stride >= axis.stride && part.stride < axis.stride * axis.size)
                places.push_back(place);
        }
    }
    return places;
}

std::vector<Rank> deviceOrder(const Mesh& mesh)
{
    std::vector<Rank> order(mesh.inRankOrder() ? 0 : mesh.size());
    for (Position position = 0; position < std::ssize(order); ++position)
        order[position] = mesh.rankAt(position) - mesh.firstRank();
    return order;
}

} // namespace shardscope::notation
