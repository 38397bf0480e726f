#include "core/model/memory.h"

#include <algorithm>
#include <set>

namespace shardscope {

double largestShare(const Layout& layout)
{
    const double even = 1.0 / static_cast<double>(layout.sliceCount());
    if (layout.tensorRank() == 0 || !layout.listedLength(0))
        return even;
    const Cut& blocks = layout.dims()[0][0];
    return even * static_cast<double>(blocks.axis.size) * static_cast<double>(std::ranges::max(blocks.sizes))
           / static_cast<double>(*layout.listedLength(0));
}

Footprint footprintOf(const Strategy& strategy)
{
    Footprint footprint{.measure = Measure(strategy), .perDevice = std::vector<RoleAmounts>(strategy.stages)};
    std::map<Shape, Index> meshes;
    for (const Parameter& parameter : strategy.parameters) {
        for (const StageLayout& entry : parameter.stages) {
            if (!entry.layout)
                continue;
            const double amount = footprint.measure.of(parameter.tensor);
            const double stored = amount * static_cast<double>(entry.layout->replicas());
            footprint.perDevice[entry.stage][parameter.role] += amount * largestShare(*entry.layout);
            footprint.stored += stored;
            footprint.storedWhole += entry.layout->sliceCount() == 1 && entry.layout->replicas() > 1 ? stored : 0;
            if (&entry == parameter.stages.data()) {
                footprint.model[parameter.role] += amount;
                ++meshes[entry.written ? entry.written->devMatrix : entry.layout->mesh().sizes()];
            }
        }
    }
    for (const auto& [sizes, parameters] : meshes)
        footprint.meshes.push_back({sizes, parameters});
    std::ranges::stable_sort(footprint.meshes, std::greater(), &MeshUse::parameters);
    return footprint;
}

std::vector<Rank> standInsFor(const Strategy& strategy, Rank rank)
{
    std::set<const Layout*> layouts;
    for (const Parameter& parameter : strategy.parameters) {
        if (const StageLayout* entry = parameter.inStage(rank / strategy.devicesPerStage); entry && entry->layout)
            layouts.insert(entry->layout.get());
    }
    if (layouts.empty())
        return {};
    const Layout& finest = *std::ranges::min(layouts, {}, &Layout::replicas);
    std::vector<Rank> ranks = finest.replicaGroup(*finest.mesh().positionOf(rank));
    std::erase(ranks, rank);
    for (const Layout* layout : layouts) {
        const auto sliceOf = [&](Rank holder) { return layout->sliceAt(*layout->mesh().positionOf(holder)); };
        std::erase_if(ranks, [&, own = sliceOf(rank)](Rank other) { return sliceOf(other) != own; });
    }
    return ranks;
}

} // namespace shardscope
