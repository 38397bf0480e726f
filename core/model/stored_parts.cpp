#include "core/model/stored_parts.h"
#include "core/checkpoint/chunks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

Range spanOf(const Ranges& ranges)
{
    return ranges.empty() ? Range() : Range{ranges.front().begin, ranges.back().end};
}

/// From the block's first element to its last one.
Range flatSpanOf(const Region& block, const Shape& shape)
{
    Range span;
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        span = {span.begin * shape[dim] + spanOf(block[dim]).begin, span.end * shape[dim] + spanOf(block[dim]).end - 1};
    return {span.begin, span.end + 1};
}

void addParts(StoredParts& stored, const Checkpoint& checkpoint, const StoredTensor& listed)
{
    for (const StoredSlice& slice : listed.slices) {
        const Index file = slice.file ? slice.file - checkpoint.files.data() : -1;
        const Index elements = elementsIn(slice.region);
        if (elements == 0)
            continue;
        std::optional<Range> run;
        if (checkpoint.hasFlatRuns && flatSpanOf(slice.region, listed.shape).length() == elements)
            run = flatSpanOf(slice.region, listed.shape);
        const bool goesOn = checkpoint.hasFlatRuns && !stored.parts.empty() && stored.parts.back().file == file
                            && stored.parts.back().rank == slice.rank;
        if (!goesOn) {
            std::string holder = slice.file ? slice.file->filename().string() : "no file";
            stored.parts.push_back({.run = run,
                                    .file = file,
                                    .rank = slice.rank,
                                    .holder = slice.rank ? fmt::format("rank {}", *slice.rank) : std::move(holder),
                                    .offset = slice.extents.empty() ? 0 : slice.extents.front().begin,
                                    .flaw = slice.file ? PartFlaw::None : PartFlaw::Lost});
        }
        StoredPart& part = stored.parts.back();
        if (goesOn && part.run && run && part.run->end == run->begin)
            part.run->end = run->end;
        else if (goesOn)
            part.run.reset();
        part.blocks.push_back(slice.region);
        part.bytes += elements * (slice.narrowType ? *slice.narrowType : listed.dtype).bytes;
    }
}

/// The dimension along which the blocks begin at the most places.
std::size_t mostCutDim(const std::vector<const Region*>& blocks)
{
    std::pair<std::size_t, std::size_t> best;
    for (std::size_t dim = 0; dim < blocks.front()->size(); ++dim) {
        std::set<Index> begins;
        for (const Region* block : blocks)
            begins.insert(spanOf((*block)[dim]).begin);
        best = std::max(best, {begins.size(), dim});
    }
    return best.second;
}

/// The blocks' edges cut the tensor into a grid, and this adds up the cells that no block has. It is 0 if the grid is
/// too fine for that.
Index unheldElements(const std::vector<const Region*>& blocks, const Shape& shape)
{
    constexpr double mostCells = 1 << 22;
    std::vector<Shape> edges;
    Shape grid;
    double cells = 1;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        std::set<Index> distinct{0, shape[dim]};
        for (const Region* block : blocks) {
            for (const Range& range : (*block)[dim])
                distinct.insert({range.begin, range.end});
        }
        edges.emplace_back(distinct.begin(), distinct.end());
        cells *= static_cast<double>(grid.emplace_back(std::ssize(distinct) - 1));
    }
    if (cells * static_cast<double>(blocks.size()) > mostCells * 16 || cells > mostCells)
        return 0;
    std::vector<bool> held(checkedProduct(grid));
    for (const Region* block : blocks) {
        Region places = *block;
        for (std::size_t dim = 0; dim < shape.size(); ++dim) {
            const auto placeOf = [&](Index edge) {
                return std::ranges::lower_bound(edges[dim], edge) - edges[dim].begin();
            };
            for (Range& range : places[dim])
                range = {placeOf(range.begin), placeOf(range.end)};
        }
        forEachRun(grid, places, [&](Index first, Index length) { std::fill_n(held.begin() + first, length, true); });
    }
    Index unheld = 0;
    for (Index cell = 0; cell < std::ssize(held); ++cell) {
        if (held[cell])
            continue;
        const Shape place = elementNumbered(cell, grid);
        Index elements = 1;
        for (std::size_t dim = 0; dim < shape.size(); ++dim)
            elements *= edges[dim][place[dim] + 1] - edges[dim][place[dim]];
        unheld += elements;
    }
    return unheld;
}

void findGapsAndOverlaps(StoredParts& stored)
{
    constexpr std::size_t mostOverlaps = 1024;
    std::vector<const Region*> blocks;
    for (const StoredPart& part : stored.parts) {
        for (const Region& block : part.blocks)
            blocks.push_back(&block);
    }
    const auto itself = [](const Region* block) -> const Region& { return *block; };
    std::ranges::sort(blocks, {}, itself);
    blocks.erase(std::ranges::unique(blocks, {}, itself).begin(), blocks.end());
    Total unheld = checkedProduct(*stored.tensor.shape);
    for (const Region* block : blocks)
        unheld -= elementsIn(*block);
    if (blocks.size() > 1) {
        const auto along = [dim = mostCutDim(blocks)](const Region* block) { return spanOf((*block)[dim]); };
        std::ranges::sort(blocks, {}, along);
        for (auto first = blocks.begin(); first != blocks.end() && stored.overlaps.size() < mostOverlaps; ++first) {
            for (auto next = first + 1; next != blocks.end() && along(*next).begin < along(*first).end; ++next) {
                if (overlaps(**first, **next))
                    stored.overlaps.push_back(intersect(**first, **next));
            }
        }
    }
    stored.gapElements =
        stored.overlaps.empty() ? static_cast<Index>(unheld) : unheldElements(blocks, *stored.tensor.shape);
    for (StoredPart& part : stored.parts) {
        for (const Region& twice : stored.overlaps) {
            if (part.flaw == PartFlaw::None
                && std::ranges::any_of(part.blocks, [&](const Region& block) { return overlaps(block, twice); }))
                part.flaw = PartFlaw::Overlap;
        }
    }
}

} // namespace

bool StoredParts::hasFlaw() const
{
    return gapElements > 0
           || std::ranges::any_of(parts, [](const StoredPart& part) { return part.flaw != PartFlaw::None; });
}

bool isBestSeenAsFiles(const ShardedModel& model)
{
    return model.checkpoint && model.provenance.listsSlices()
           && (model.provenance.hasOnlySlices() || !model.checkpoint->unreadable.empty());
}

StoredParts storedPartsOf(const ShardedModel& model, const std::string& name)
{
    StoredParts stored{name};
    if (!model.checkpoint->holds(name)) {
        stored.tensor = model.find(name) ? model.find(name)->tensor : TensorType();
        stored.isPlaced = stored.tensor.shape.has_value();
        stored.gapElements = checkedProduct(stored.tensor.shape.value_or(Shape()));
        return stored;
    }
    const auto [listed, isPlaced] = model.checkpoint->survey(name);
    stored.tensor = {listed.dtype, isPlaced ? std::optional(listed.shape) : std::nullopt};
    stored.isPlaced = isPlaced;
    addParts(stored, *model.checkpoint, listed);
    if (isPlaced && !stored.parts.empty())
        findGapsAndOverlaps(stored);
    else if (isPlaced && std::ranges::count(listed.shape, 0) == 0)
        stored.gapElements = checkedProduct(listed.shape);
    return stored;
}

} // namespace shardscope
