#include "core/convert/output.h"
#include <algorithm>
#include <ranges>

namespace shardscope {

OutputForm outputFormOf(const ShardedModel& target)
{
    if (target.origin == Origin::Merged)
        return target.path == "hf" ? OutputForm::HuggingFace : OutputForm::Unified;
    if (target.devicesKnown)
        return OutputForm::Ranks;
    return target.architecture && target.architecture->form == Form::HuggingFace ? OutputForm::HuggingFace
                                                                                 : OutputForm::Unified;
}

Range OutputPart::shareOf(Index files) const
{
    const auto boundary = [&](Index part) { return static_cast<Index>((Total{part} * files + count - 1) / count); };
    return {boundary(number), boundary(number + 1)};
}

Region Placement::regionIn(Index file) const
{
    return sharding.regionAt(sharding.mesh().positionOf(firstRank + file - files.begin).value_or(0));
}

Range Output::ownFiles(const Placement& placement) const
{
    const Index begin = std::max(placement.files.begin, share.begin);
    return {begin, std::max(begin, std::min(placement.files.end, share.end))};
}

bool Output::writes(const OutputTensor& tensor) const
{
    return std::ranges::any_of(tensor.placements,
                               [&](const Placement& placement) { return ownFiles(placement).length() > 0; });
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
    for (const Placement& placement : tensor.placements) {
        const Range own = ownFiles(placement);
        stages += own.length() > 0 ? 1 : 0;
        // The slices of two stages may overlap without being equal.
        if (own == placement.files || stages > 1)
            return {wholeRegion(*tensor.parameter.tensor.shape)};
        for (Index file = own.begin; file < own.end; ++file)
            regions.push_back(placement.regionIn(file));
    }
    return joinedRegions(std::move(regions));
}

void Output::layOutFiles(std::string_view maker)
{
    std::map<Range, std::vector<std::pair<const OutputTensor*, const Placement*>>> contents;
    for (const OutputTensor& tensor : tensors) {
        for (const Placement& placement : tensor.placements)
            contents[ownFiles(placement)].emplace_back(&tensor, &placement);
    }
    const auto empty = std::make_shared<const WeightFileLayout>(layOutWeightFile(container, {}, maker));
    for (Index file = share.begin; file < share.end; ++file)
        weightFiles[file].layout = empty;
    for (const auto& [own, placed] : contents) {
        // The files of a stage have one layout, unless a tensor is cut unevenly.
        std::map<std::vector<Shape>, std::shared_ptr<const WeightFileLayout>> layouts;
        std::vector<const Placement*> uneven;
        std::ranges::copy_if(placed | std::views::values, std::back_inserter(uneven),
                             [](const Placement* placement) { return !placement->sharding.isEven(); });
        for (Index file = own.begin; file < own.end; ++file) {
            std::vector<Shape> shapes(uneven.size());
            std::ranges::transform(uneven, shapes.begin(),
                                   [&](const Placement* placement) { return shapeOf(placement->regionIn(file)); });
            std::shared_ptr<const WeightFileLayout>& layout = layouts[shapes];
            if (!layout) {
                std::vector<TensorRecord> records;
                for (const auto& [tensor, placement] : placed)
                    records.push_back({.name = tensor->parameter.name,
                                       .dtype = *tensor->parameter.tensor.dtype,
                                       .shape = tensor->savedShape.value_or(shapeOf(placement->regionIn(file)))});
                layout =
                    std::make_shared<const WeightFileLayout>(layOutWeightFile(container, std::move(records), maker));
            }
            weightFiles[file].layout = layout;
        }
    }
}

UnfinishedFiles::UnfinishedFiles(const Output& output, const Path& scratch, const Path& folder)
    : m_output(output)
{
    path = folder;
    for (Index file = output.share.begin; file < output.share.end; ++file) {
        files.push_back(scratch / output.weightFiles[file].name);
        m_finalPaths.push_back(folder / output.weightFiles[file].name);
    }
    for (const OutputTensor& tensor : output.tensors)
        m_tensors.emplace(tensor.parameter.name, &tensor);
}

StoredTensor UnfinishedFiles::locate(std::string_view name) const
{
    const OutputTensor& own = *m_tensors.at(name);
    StoredTensor tensor{.checkpoint = this,
                        .name = std::string(name),
                        .dtype = *own.parameter.tensor.dtype,
                        .shape = *own.parameter.tensor.shape};
    for (const Placement& placement : own.counter ? std::span<const Placement>() : own.placements) {
        const Range range = m_output.ownFiles(placement);
        for (Index file = range.begin; file < range.end; ++file)
            tensor.replicas.push_back({.region = placement.regionIn(file),
                                       .file = &files[file - m_output.share.begin],
                                       .rank = m_output.weightFiles[file].rank,
                                       .extents = m_output.weightFiles[file].layout->recordOf(name).extents});
    }
    std::ranges::stable_sort(tensor.replicas, {}, &StoredSlice::region);
    return tensor;
}

} // namespace shardscope
