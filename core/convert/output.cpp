#include "core/convert/output.h"
#include <algorithm>

namespace shardscope {

Range OutputPart::shareOf(Index files) const
{
    const auto boundary = [&](Index part) { return static_cast<Index>((Total{part} * files + count - 1) / count); };
    return {boundary(number), boundary(number + 1)};
}

Region OutputTensor::regionIn(const OutputPlacement& placement, Index file) const
{
    const Shape& shape = kind->shape;
    const Rank rank = placement.firstRank + file - placement.files.begin;
    const Position position = placement.layout->mesh().positionOf(rank).value_or(0);
    Region region(shape.size());
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        region[dim] = placement.layout->rangesAt(dim, shape[dim], position);
    return region;
}

Range Output::ownFiles(const OutputPlacement& placement) const
{
    const Index begin = std::max(placement.files.begin, share.begin);
    return {begin, std::max(begin, std::min(placement.files.end, share.end))};
}

bool Output::writes(const OutputTensor& tensor) const
{
    return std::ranges::any_of(tensor.kind->placements,
                               [&](const OutputPlacement& placement) { return ownFiles(placement).length() > 0; });
}

Total Output::weightBytes() const
{
    Total bytes = 0;
    for (Index file = share.begin; file < share.end; ++file)
        bytes += weightFiles[file].layout->size;
    return bytes;
}

std::vector<Region> joinedRegions(std::vector<Region> regions)
{
    std::ranges::sort(regions);
    regions.erase(std::ranges::unique(regions).begin(), regions.end());
    if (regions.size() < 2)
        return regions;
    Region joined(regions.front().size());
    for (std::size_t dim = 0; dim < joined.size(); ++dim) {
        Ranges all;
        for (const Region& region : regions)
            all.insert(all.end(), region[dim].begin(), region[dim].end());
        std::ranges::sort(all);
        for (const Range& range : all)
            append(joined[dim],
                   {joined[dim].empty() ? range.begin : std::max(range.begin, joined[dim].back().end), range.end});
    }
    Index elements = 0;
    for (const Region& region : regions)
        elements += elementsIn(region);
    return elements == elementsIn(joined) ? std::vector<Region>{std::move(joined)} : regions;
}

std::vector<Region> Output::coverOf(const OutputTensor& tensor) const
{
    std::vector<Region> regions;
    Index stages = 0;
    for (const OutputPlacement& placement : tensor.kind->placements) {
        const Range own = ownFiles(placement);
        stages += own.length() > 0 ? 1 : 0;
        // The slices of two stages may overlap without being equal.
        if (own == placement.files || stages > 1)
            return {wholeRegion(tensor.kind->shape)};
        for (Index file = own.begin; file < own.end; ++file)
            regions.push_back(tensor.regionIn(placement, file));
    }
    return joinedRegions(std::move(regions));
}

std::vector<const OutputTensor*> Output::tensorsByName() const
{
    std::vector<const OutputTensor*> sorted;
    sorted.reserve(tensors.size());
    for (const OutputTensor& tensor : tensors)
        sorted.push_back(&tensor);
    std::ranges::sort(sorted, {}, &OutputTensor::name);
    return sorted;
}

void Output::layOutFiles(OutputForm form)
{
    const std::string_view maker = form == OutputForm::HuggingFace ? "pt" : "ms";
    using Placed = std::pair<const OutputTensor*, const OutputPlacement*>;
    std::map<Range, std::vector<Placed>> contents;
    for (const OutputTensor& tensor : tensors) {
        for (const OutputPlacement& placement : tensor.kind->placements)
            contents[ownFiles(placement)].emplace_back(&tensor, &placement);
    }
    const auto empty = std::make_shared<const WeightFileLayout>(layOutWeightFile(container, {}, maker));
    for (Index file = share.begin; file < share.end; ++file)
        weightFiles[file].layout = empty;
    for (const auto& [own, placed] : contents) {
        // The files of a stage have one layout, unless a tensor is cut unevenly.
        std::map<std::vector<Shape>, std::shared_ptr<const WeightFileLayout>> layouts;
        std::vector<Placed> uneven;
        std::ranges::copy_if(placed, std::back_inserter(uneven), [](const Placed& one) {
            return !Sharding(*one.second->layout, one.first->kind->shape).isEven();
        });
        for (Index file = own.begin; file < own.end; ++file) {
            std::vector<Shape> shapes(uneven.size());
            std::ranges::transform(uneven, shapes.begin(),
                                   [&](const Placed& one) { return shapeOf(one.first->regionIn(*one.second, file)); });
            std::shared_ptr<const WeightFileLayout>& layout = layouts[shapes];
            if (!layout) {
                std::vector<TensorToWrite> records;
                records.reserve(placed.size());
                for (const auto& [tensor, placement] : placed)
                    records.push_back(
                        {.name = tensor->name,
                         .dtype = tensor->kind->dtype,
                         .shape = tensor->kind->savedShape.value_or(shapeOf(tensor->regionIn(*placement, file)))});
                layout =
                    std::make_shared<const WeightFileLayout>(layOutWeightFile(container, std::move(records), maker));
            }
            weightFiles[file].layout = layout;
        }
    }
}

UnfinishedFiles::UnfinishedFiles(const Output& output, const Path& scratch, const Path& folder)
    : m_output(output)
    , m_tensors(output.tensorsByName())
{
    path = folder;
    for (Index file = output.share.begin; file < output.share.end; ++file) {
        files.push_back(scratch / output.weightFiles[file].name);
        m_finalPaths.push_back(folder / output.weightFiles[file].name);
    }
}

StoredTensor UnfinishedFiles::locate(std::string_view name) const
{
    const OutputTensor& own = **std::ranges::lower_bound(m_tensors, name, {}, &OutputTensor::name);
    StoredTensor tensor{
        .checkpoint = this, .name = std::string(name), .dtype = own.kind->dtype, .shape = own.kind->shape};
    if (!own.kind->counter) {
        for (const OutputPlacement& placement : own.kind->placements) {
            const Range range = m_output.ownFiles(placement);
            for (Index file = range.begin; file < range.end; ++file) {
                const std::span<const Range> extents = m_output.weightFiles[file].layout->recordOf(name).extents;
                tensor.replicas.push_back({.region = own.regionIn(placement, file),
                                           .file = &files[file - m_output.share.begin],
                                           .rank = m_output.weightFiles[file].rank,
                                           .extents = {extents.begin(), extents.end()}});
            }
        }
    }
    std::ranges::stable_sort(tensor.replicas, {}, &StoredSlice::region);
    return tensor;
}

} // namespace shardscope
