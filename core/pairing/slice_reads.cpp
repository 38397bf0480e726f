#include "core/pairing/slice_reads.h"

#include "core/pairing/forms.h"

#include <algorithm>

namespace shardscope {

SliceReads::SliceReads(const Comparison& comparison, bool fromFiles)
    : m_comparison(comparison)
    , m_fromFiles(fromFiles)
    , m_reordering(comparison.rowOrder ? mappingBetween(comparison.source, comparison.target, true) : TensorMapping())
    , m_sourceRanks(comparison.source.devices())
{
}

const SliceReads::Holders* SliceReads::holdersOf(const Parameter& source)
{
    if (const auto known = m_known.find(&source); known != m_known.end())
        return known->second;
    Holders holders;
    const Checkpoint* checkpoint = m_comparison.source.checkpoint.get();
    if (m_fromFiles && checkpoint->holds(source.name)) {
        for (const StoredSlice& slice : checkpoint->listedSlices(source.name)) {
            holders[slice.region].push_back(slice.rank.value_or(0));
            m_sourceRanks = std::max(m_sourceRanks, slice.rank.value_or(0) + 1);
        }
    } else if (!m_fromFiles) {
        const Sharding sharding(*source.stages.front().layout, *source.tensor.shape);
        const Layout& layout = sharding.layout();
        for (Index slice = 0; slice < layout.sliceCount(); ++slice)
            holders[sharding.regionAt(layout.firstHolder(slice))] = layout.replicaGroup(layout.firstHolder(slice));
    }
    return m_known[&source] = &*m_holders.insert(std::move(holders)).first;
}

bool SliceReads::add(const ParameterChange& change, double amount)
{
    const std::optional<Shape>& shape = change.tensor().shape;
    const Layout* layout = change.toLayout();
    if (!shape || !layout)
        return false;
    const std::vector<MappedPart> mapped = (change.misordered ? m_reordering : m_comparison.mapping)(change.to->name);
    if (change.misordered && isWholeTensor(mapped))
        return false;
    std::vector<Part> parts;
    try {
        static_cast<void>(Sharding(*layout, *shape));
        for (const MappedPart& part : mapped) {
            const Parameter* source = m_comparison.source.find(part.source);
            if (!source || !source->tensor.shape || !source->isValid())
                return false;
            parts.emplace_back(part.from.value_or(wholeRegion(*source->tensor.shape)),
                               part.to.value_or(wholeRegion(*shape)), part.transposed, holdersOf(*source));
        }
    } catch (const InputError&) {
        return false;
    }
    const auto [place, isNew] =
        m_places.try_emplace({change.targetStage, layout, *shape, std::move(parts)}, m_flows.size());
    if (isNew)
        m_flows.emplace_back(&place->first, 0);
    m_flows[place->second].second += amount / static_cast<double>(checkedProduct(*shape));
    return true;
}

void SliceReads::forEachRead(Rank target, std::set<Rank>& chosen, const std::function<void(Rank, double)>& visit) const
{
    // Slices without replicas leave no choice, so they come first.
    std::vector<std::pair<const std::vector<Rank>*, double>> reads;
    for (const auto& [flow, each] : m_flows) {
        const auto& [stage, layout, shape, parts] = *flow;
        const std::optional<Position> position = layout->mesh().positionOf(target);
        if (stage != m_comparison.target.stages.stageOf(target) || !position)
            continue;
        const Region wanted = Sharding(*layout, shape).regionAt(*position);
        for (const auto& [from, to, transposed, holders] : parts) {
            if (!overlaps(to, wanted))
                continue;
            const Region origin = MappedTensor::Part{nullptr, from, to, transposed}.originOf(intersect(to, wanted));
            for (const auto& [region, ranks] : *holders) {
                if (overlaps(region, origin))
                    reads.emplace_back(&ranks, each * static_cast<double>(elementsIn(intersect(region, origin))));
            }
        }
    }
    std::ranges::stable_sort(reads, {}, [](const auto& read) { return read.first->size(); });
    for (const auto& [ranks, amount] : reads) {
        const auto holder = std::ranges::find_if(*ranks, [&](Rank rank) { return chosen.contains(rank); });
        visit(*chosen.insert(holder == ranks->end() ? ranks->front() : *holder).first, amount);
    }
}

} // namespace shardscope
