#include "core/layout/mindspore_layout.h"

#include "core/base/finding.h"
#include "core/base/text.h"
#include "core/layout/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

std::vector<Cuts> cutsOfMap(const MindSporeLayout& written, const Mesh& mesh)
{
    const Index axes = std::ssize(mesh.axes());
    std::vector<Cuts> dims;
    std::set<Index> used;
    for (const std::vector<Index>& entries : written.tensorMap) {
        Cuts& cuts = dims.emplace_back();
        for (const Index entry : entries) {
            if (entry < -1 || entry >= axes)
                throw InputError(
                    "map-out-of-range",
                    fmt::format("tensor map {} names axis {}, but device matrix {} has {}", written.tensorMapText(),
                                entry, listText(written.devMatrix),
                                axes == 0 ? "no axes" : fmt::format("only axes 0 to {}", axes - 1)),
                    "Axes count from the right of the device matrix. Use -1 for a dimension that is not split.");
            if (entry == -1)
                continue;
            if (!used.insert(entry).second)
                throw InputError("map-axis-repeated",
                                 fmt::format("tensor map {} uses axis {} twice", written.tensorMapText(), entry),
                                 "Give each mesh axis to one dimension at most.");
            cuts.push_back({.axis = mesh.subAxis(axes - 1 - entry)});
        }
    }
    return dims;
}

/// Replica p of a tile keeps piece p mod `shards`. Where that is no digit of the rank, as with 2 shards over replica
/// axes of 2 and 3 that are not neighbours, the devices are reordered so that it becomes one.
Layout withReplicasLast(const Layout& tiles, Index shards)
{
    const Mesh& mesh = tiles.mesh();
    const std::vector<SubAxis> replicaAxes = tiles.replicaAxes();
    std::vector<SubAxis> majorFirst;
    std::vector<MeshAxis> axes;
    std::vector<Cuts> dims = tiles.dims();
    Index stride = mesh.size();
    for (Cuts& cuts : dims) {
        for (Cut& cut : cuts) {
            majorFirst.push_back(cut.axis);
            axes.push_back({mesh.nameOf(cut.axis), cut.axis.size});
            stride /= cut.axis.size;
            cut.axis.stride = stride;
        }
    }
    majorFirst.insert(majorFirst.end(), replicaAxes.begin(), replicaAxes.end());
    axes.push_back({"replica", stride});
    dims[0].push_back({.axis = {.stride = 1, .size = shards}, .byOptimizer = true});
    return {Mesh(std::move(axes), groupAlong(0, majorFirst)).startingAt(mesh.firstRank()), std::move(dims)};
}

Layout shardedByOptimizer(const Layout& tiles, Index requested)
{
    const Index replicas = tiles.replicas();
    if (requested < -1)
        throw InputError(
            "opt-shard-invalid",
            fmt::format("the optimizer shard size is {}; it must be positive, or -1 for all replicas", requested));
    const Index shards = requested == -1 ? replicas : std::min(requested, replicas);
    if (shards == 1)
        return tiles;
    if (replicas % shards != 0)
        throw InputError(
            "opt-shard-invalid",
            fmt::format("the optimizer shard size {} does not divide the {} replicas of each slice", shards, replicas),
            "Use a divisor of the number of replicas, or -1 for all of them.");
    if (tiles.tensorRank() == 0)
        throw InputError("opt-shard-invalid", "optimizer sharding cuts dimension 0, which a scalar does not have");

    std::vector<Cuts> dims = tiles.dims();
    const auto firstOptimizerCut = std::ssize(dims[0]);
    std::vector<SubAxis> axes = tiles.replicaAxes();
    for (Index left = shards; left > 1; axes.pop_back()) {
        const SubAxis axis{.stride = axes.back().stride, .size = std::min(left, axes.back().size)};
        if (left % axis.size != 0 || axes.back().size % axis.size != 0)
            return withReplicasLast(tiles, shards);
        dims[0].insert(dims[0].begin() + firstOptimizerCut, {.axis = axis, .byOptimizer = true});
        left /= axis.size;
    }
    return {tiles.mesh(), std::move(dims)};
}

Layout splitByField(const Layout& tiles, Index field)
{
    if (field < 0 || tiles.tensorRank() == 0)
        throw InputError("field-invalid", fmt::format("field is {} on a tensor with {}. It must be a positive number: "
                                                      "the number of bands that dimension 0 is divided into",
                                                      field, countText(tiles.tensorRank(), "dimension")));
    std::vector<Cuts> dims(tiles.tensorRank());
    dims[0] = {{.axis = {.stride = 1, .size = tiles.mesh().size()}, .bands = field}};
    return {tiles.mesh(), std::move(dims)};
}

Layout splitManually(const Layout& tiles, const std::vector<Index>& rows)
{
    const Index blocks = tiles.tensorRank() == 0 ? 0 : tiles.parts(0);
    if (blocks != std::ssize(rows) || tiles.dims()[0].size() > 1)
        throw InputError("manual-split-invalid",
                         fmt::format("the manual split {} lists {}, but the tensor map cuts dimension 0 into {}. One "
                                     "axis must cut it into as many blocks as are listed",
                                     listText(rows), countText(std::ssize(rows), "block"), blocks));
    std::vector<Cuts> dims = tiles.dims();
    for (Cut& cut : dims[0]) {
        cut.rule = Cut::Rule::Listed;
        cut.sizes = rows;
    }
    return {tiles.mesh(), std::move(dims)};
}

/// The mesh's sizes with every axis cut where a sub-axis begins or ends. Where a sub-axis lies across the mesh's own
/// axes, those are given up.
std::vector<Index> refinedSizes(const Layout& layout)
{
    const Mesh& mesh = layout.mesh();
    std::set<Index> own{1, mesh.size()};
    for (const SubAxis& axis : layout.splitAxes())
        own.insert({axis.stride, axis.stride * axis.size});
    std::set<Index> all = own;
    for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis)
        all.insert(mesh.subAxis(axis).stride);
    const bool aligned =
        std::ranges::adjacent_find(all, [](Index low, Index high) { return high % low != 0; }) == all.end();
    const std::set<Index>& strides = aligned ? all : own;
    std::vector<Index> sizes;
    for (auto high = strides.rbegin(), low = std::next(high); low != strides.rend(); ++high, ++low)
        sizes.push_back(*high / *low);
    return sizes.empty() ? std::vector<Index>{1} : sizes;
}

} // namespace

MindSporeLayout MindSporeLayout::flat(std::vector<Index> devMatrix, std::span<const Index> tensorMap)
{
    MindSporeLayout written{.devMatrix = std::move(devMatrix)};
    for (const Index entry : tensorMap)
        written.tensorMap.push_back({entry});
    return written;
}

MindSporeLayout MindSporeLayout::withOptimizerShards(Index size) const
{
    const Mesh mesh = Mesh::unnamed(devMatrix);
    const Layout tiles(mesh, cutsOfMap(*this, mesh));
    Index span = 0;
    for (const SubAxis& axis : tiles.replicaAxes())
        span += (axis.size - 1) * axis.stride;
    const bool sharded = size != 0 && tiles.replicas() > 1;
    MindSporeLayout written = *this;
    written.optShardSize = sharded ? std::min(size, tiles.replicas()) : 0;
    written.optShardStep = sharded ? span / (tiles.replicas() - 1) : 0;
    return written;
}

std::string MindSporeLayout::tensorMapText() const
{
    std::vector<std::string> entries;
    entries.reserve(tensorMap.size());
    for (const std::vector<Index>& axes : tensorMap)
        entries.push_back(nested || axes.size() != 1 ? listText(axes) : std::to_string(axes[0]));
    return fmt::format("[{:.400}]", fmt::format("{}", fmt::join(entries, ", ")));
}

Layout resolve(const MindSporeLayout& written)
{
    return resolve(written, Mesh::unnamed(written.devMatrix));
}

Layout resolve(const MindSporeLayout& written, const Mesh& mesh)
{
    Layout layout(mesh, cutsOfMap(written, mesh));
    if (!written.splitRows.empty())
        layout = splitManually(layout, written.splitRows);
    else if (written.field != 0)
        layout = splitByField(layout, written.field);
    if (written.optShardSize != 0 && written.optShardStep != 0)
        layout = shardedByOptimizer(layout, written.optShardSize);
    return layout.writtenAs(written);
}

std::optional<MindSporeLayout> spellForMindSpore(const Layout& layout)
{
    if (layout.written())
        return *layout.written();
    if (!layout.mesh().inRankOrder() || !layout.partialAxes().empty())
        return std::nullopt;
    MindSporeLayout written{.devMatrix = refinedSizes(layout)};
    const Mesh mesh = Mesh::unnamed(written.devMatrix);
    const Index axes = std::ssize(mesh.axes());
    for (const Cuts& cuts : layout.dims()) {
        std::vector<Index>& entries = written.tensorMap.emplace_back();
        for (const Cut& cut : cuts) {
            if (cut.bands != 1 || cut.rule == Cut::Rule::Listed)
                return std::nullopt;
            for (Index axis = 0; axis < axes; ++axis) {
                const SubAxis part = mesh.subAxis(axis);
                if (part.stride >= cut.axis.stride && part.stride < cut.axis.stride * cut.axis.size)
                    entries.push_back(axes - 1 - axis);
            }
        }
        if (entries.empty())
            entries.push_back(-1);
        written.nested = written.nested || entries.size() > 1;
    }
    return written;
}

} // namespace shardscope
