// {devices=[1,4,2]<=[2,4]T(1,0) last_tile_dim_replicate}: a grid of tiles, and the devices that fill it row-major.

#include "core/base/text.h"
#include "core/notation/notations.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope::notation {
namespace {

/// The axes, major first, that groupAlong() would turn into these ids, if the ids are such a reshuffle of 0, 1, 2, ….
std::optional<std::vector<SubAxis>> axesOfIds(const std::vector<Rank>& ids)
{
    return std::ranges::max(ids) == std::ssize(ids) - 1 ? axesOfGroup(ids) : std::nullopt;
}

/// Deals the axes out to the dimensions of the grid, cutting an axis where a dimension ends inside it.
std::optional<Tiles> dealOut(std::vector<SubAxis> axes, const Shape& grid)
{
    Tiles tiles;
    auto axis = axes.begin();
    for (Index left : grid) {
        std::vector<SubAxis>& own = tiles.emplace_back();
        while (left > 1) {
            const Index size = std::min(left, axis->size);
            if (left % size != 0 || axis->size % size != 0)
                return std::nullopt;
            left /= size;
            axis->size /= size;
            own.push_back({.stride = axis->stride * axis->size, .size = size});
            if (axis->size == 1)
                ++axis;
        }
    }
    return tiles;
}

std::vector<Rank> readIds(Scanner& in)
{
    if (in.take("<="))
        return readIota(in);
    std::vector<Rank> ids;
    do {
        ids.push_back(in.integer());
    } while (in.take(","));
    return ids;
}

void refuseUnplaced(Scanner in)
{
    const std::size_t offset = in.offset();
    if (in.takeWord("manual"))
        in.fail(offset, "with manual sharding, each device has a tensor of its own, not a slice of a larger one",
                "Use the sharding of the value before it enters shard_map.");
    if (in.takeWord("unknown"))
        in.fail(offset, "an unknown sharding leaves the choice to the compiler", "Use the one in the compiled module.");
}

/// For each extra dimension of the grid, whether it holds addends rather than replicas.
std::vector<bool> readLastDims(Scanner& in)
{
    if (in.takeWord("last_tile_dim_replicate"))
        return {false};
    std::vector<bool> unreduced;
    if (!in.takeKey("last_tile_dims"))
        return unreduced;
    in.expect("{");
    in.itemsUntil("}", [&] {
        refuseUnplaced(in);
        unreduced.push_back(in.takeWord("unreduced"));
        if (!unreduced.back() && !in.takeWord("replicated"))
            in.expected(R"("replicated" or "unreduced")");
    });
    return unreduced;
}

Layout readTiled(Reading& reading)
{
    Scanner& in = reading.in;
    const std::optional<Mesh> given = reading.mesh;
    const std::size_t offset = in.offset();
    const Shape grid = in.integers();
    reading.setMesh(offset, grid);
    if (given && given->size() != reading.mesh->size())
        in.fail(offset, fmt::format("the tiles are on {}, but the mesh has {}",
                                    countText(reading.mesh->size(), "device"), given->size()));
    const std::size_t idsOffset = in.offset();
    const std::vector<Rank> ids = readIds(in);
    reading.setMesh(idsOffset, grid, {}, ids);
    const std::vector<bool> unreduced = readLastDims(in);
    if (unreduced.size() > grid.size())
        in.fail(offset, fmt::format("the tile grid has {}, but {} of them are marked as replicated or manual",
                                    countText(std::ssize(grid), "dimension"), unreduced.size()));

    // Where the ids are a transposed count, the devices stay in rank order and the transposition becomes the map.
    const auto axes = axesOfIds(ids);
    auto tiles = axes ? dealOut(*axes, grid) : std::nullopt;
    if (!tiles) {
        tiles.emplace();
        for (std::size_t dim = 0; dim < grid.size(); ++dim)
            tiles->push_back({reading.mesh->subAxis(dim)});
    } else if (given) {
        reading.mesh = given;
    } else {
        reading.setMesh(offset, vectorAlong(Mesh::unnamed(Shape{std::ssize(ids)}), joined(*tiles)).devMatrix);
    }
    std::vector<SubAxis> partialAxes;
    const std::size_t tensorRank = grid.size() - unreduced.size();
    for (std::size_t dim = tensorRank; dim < grid.size(); ++dim) {
        if (unreduced[dim - tensorRank])
            partialAxes = joined({partialAxes, (*tiles)[dim]});
    }
    tiles->resize(tensorRank);
    return paddedLayout(*reading.mesh, *tiles, partialAxes, reading.shape);
}

Layout readMaximal(Reading& reading)
{
    Scanner& in = reading.in;
    const bool bracketed = in.take("[");
    if (!in.takeKey(bracketed ? "device_id" : "device"))
        in.expected(R"("device=")");
    const std::size_t offset = in.offset();
    const Rank device = in.integer();
    if (bracketed)
        in.expect("]");
    if (reading.mesh && !reading.mesh->positionOf(device))
        in.fail(offset, fmt::format("the mesh has no device {}", device));
    reading.setMesh(offset, {1}, {"device"}, {device});
    return {*reading.mesh, reading.filled({})};
}

Layout readBody(Reading& reading)
{
    Scanner& in = reading.in;
    if (in.takeWord("mesh")) {
        readShardyAxes(reading);
        in.expect(",");
        if (in.at("["))
            return readShardyDims(reading);
    }
    refuseUnplaced(in);
    if (in.takeKey("devices"))
        return readTiled(reading);
    if (in.takeWord("maximal") || in.takeWord("maximal_mesh"))
        return readMaximal(reading);
    Scanner ahead = in;
    const bool unreduced = ahead.takeWord("unreduced");
    if (!unreduced && !ahead.takeWord("replicated"))
        in.expected(R"("devices=", "replicated", "maximal" or "unreduced")");
    const Mesh& mesh = reading.requireMesh();
    in = ahead;
    return {mesh, reading.filled({}), {{.stride = 1, .size = unreduced ? mesh.size() : 1}}};
}

std::optional<Layout> readHloText(Reading& reading)
{
    Scanner& in = reading.in;
    const bool inString = in.take("\"{"); // as in mhlo.sharding = "{…}"
    if (!inString && !in.take("{"))
        return std::nullopt;
    const bool inTuple = in.take("{");
    Layout layout = readBody(reading);
    // A shard group only asks the compiler to treat some tensors alike.
    if (in.takeWord("shard_as") || in.takeWord("shard_like"))
        in.integer();
    in.take(",");
    if (in.takeKey("metadata"))
        in.skipValue();
    in.expect("}");
    if (inTuple && !in.take("}"))
        in.fail(in.offset(), "this tuple holds the shardings of several tensors", "Give one of them.");
    if (inString)
        in.expect("\"");
    return layout;
}

std::string idsText(const std::vector<Rank>& ids)
{
    const auto axes = axesOfIds(ids);
    if (!axes)
        return fmt::format("{}", fmt::join(ids, ","));
    std::vector<SubAxis> source = *axes;
    std::ranges::sort(source, std::greater());
    Shape sizes;
    std::vector<Index> permutation;
    for (std::size_t axis = 0; axis < source.size(); ++axis) {
        sizes.push_back(source[axis].size);
        permutation.push_back(std::ranges::find(source, (*axes)[axis]) - source.begin());
    }
    return fmt::format("<=[{}]{}", fmt::join(sizes, ","),
                       source.size() == 1 ? "" : fmt::format("T({})", fmt::join(permutation, ",")));
}

std::string printHloText(const Layout& layout, const TensorType& tensor)
{
    requireSum(layout);
    const Mesh mesh = layout.mesh().startingAt(0);
    if (mesh.size() == 1)
        return fmt::format("{{maximal device={}}}", mesh.rankAt(0));
    Tiles tiles = paddedTilesOf(layout, tensor);
    std::string last;
    if (!layout.partialAxes().empty()) {
        tiles.push_back(layout.partialAxes());
        last = fmt::format(" last_tile_dims={{unreduced{}}}", layout.replicas() > 1 ? ", replicated" : "");
    }
    if (layout.replicas() > 1) {
        tiles.push_back(layout.replicaAxes());
        last = last.empty() ? " last_tile_dim_replicate" : last;
    }
    Shape grid;
    for (const std::vector<SubAxis>& axes : tiles)
        grid.push_back(groupSize(axes));
    std::vector<Rank> ids = groupAlong(0, joined(tiles));
    for (Rank& id : ids)
        id = mesh.rankAt(id);
    return fmt::format("{{devices=[{}]{}{}}}", fmt::join(grid, ","), idsText(ids), last);
}

} // namespace

std::vector<Rank> readIota(Scanner& in)
{
    const std::size_t offset = in.offset();
    Mesh source;
    in.blame(offset, [&] { source = Mesh::unnamed(in.integers()); });
    std::vector<Index> unmoved(source.axes().size());
    std::iota(unmoved.begin(), unmoved.end(), 0);
    const std::size_t permutationOffset = in.offset();
    const std::vector<Index> permutation = in.takeWord("T") ? in.integers() : unmoved;
    if (permutation.size() != unmoved.size() || !std::ranges::is_permutation(permutation, unmoved))
        in.fail(permutationOffset, fmt::format("T must list each of {} once", listText(unmoved)));
    std::vector<SubAxis> axes(permutation.size());
    std::ranges::transform(permutation, axes.begin(), [&](Index axis) { return source.subAxis(axis); });
    return groupAlong(0, axes);
}

const Notation hlo{"HLO", nullptr, readHloText, printHloText};

} // namespace shardscope::notation
