#include "core/repair/stored_tiles.h"

#include "core/frameworks/mindspore/rank_files.h"
#include "core/model/names.h"

#include <algorithm>

namespace shardscope {
namespace {

bool hasShape(const StoredTiles::Tile& tile, const Layout& layout, const Shape& shape)
{
    Shape expected = shape;
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        expected[dim] = lengthOf(layout.rangesAt(dim, shape[dim], tile.position));
    return tile.shape == expected;
}

} // namespace

std::optional<Shape> StoredTiles::shapeUnder(const Layout& layout) const
{
    Shape shape = tiles.front().shape;
    if (std::ssize(shape) != layout.tensorRank())
        return std::nullopt;
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        shape[dim] = layout.listedLength(dim).value_or(checkedProduct(shape[dim], layout.parts(dim)));
    return shape;
}

bool StoredTiles::fit(const Layout& layout, const Shape& shape) const
{
    std::map<Index, Index> valuesOfSlice;
    std::map<Index, Index> sliceOfValues;
    for (const Tile& tile : tiles) {
        if (!hasShape(tile, layout, shape) && !(ofGradient && hasShape(tile, layout.tiles(), shape)))
            return false;
        if (ofGradient)
            continue;
        const Index slice = layout.sliceAt(tile.position);
        if (valuesOfSlice.emplace(slice, tile.values).first->second != tile.values)
            return false;
        if (!tile.constant && sliceOfValues.emplace(tile.values, slice).first->second != slice)
            return false;
    }
    return true;
}

StoredTiles storedTilesOf(const ShardedModel& model, const Parameter& parameter)
{
    const auto* files = dynamic_cast<const RankFiles*>(model.checkpoint.get());
    StoredTiles stored{.ofGradient = mayDifferByRank(parameter.name)};
    if (!files || !files->perRank || files->error || !files->holds(parameter.name))
        return stored;
    const Range ranks = model.stages.ranksOf(parameter.stages.front().stage);
    std::map<std::string, Index> samples;
    for (const FileRecord& record : files->recordsOf(parameter.name, ranks)) {
        // The stride of every possible axis divides the stage, so those ranks stand for the rest.
        constexpr Index firstRanks = 64;
        const Position position = record.rank() - ranks.begin;
        if (position >= firstRanks && ranks.length() % position != 0)
            continue;
        const std::string sample = sampleOf(record);
        const Index values = samples.emplace(sample, std::ssize(samples)).first->second;
        stored.tiles.push_back({position, record.tensor->shape(), values, isConstant(sample, record)});
    }
    return stored;
}

} // namespace shardscope
