#include "core/pairing/needs.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {

Needs::Needs(const Comparison& comparison, const Measure& measure)
    : m_source(comparison.source.stages)
    , m_target(comparison.target.stages)
    , m_fromFiles(comparison.source.checkpoint && !comparison.source.checkpoint->savesEveryReplica())
    , m_slices(comparison, m_fromFiles)
    , m_holders(m_source.devicesEach, -1)
{
    std::map<std::pair<const void*, const LayoutPair*>, std::size_t> places;
    for (const ParameterChange& change : comparison.changes) {
        const bool bySlices = change.change == Change::Rearranged || (change.pair() && m_fromFiles);
        if (bySlices && !m_slices.add(change, measure.of(change.tensor())))
            m_unknown.push_back(change.to->name);
        if (bySlices || !change.pair())
            continue;
        if (change.pair()->from.mesh().size() < m_source.devicesEach
            || change.pair()->to.mesh().size() < m_target.devicesEach)
            throw InputError("needs-incomplete",
                             fmt::format("the tensor {} is on only some of the devices, so the files that a rank needs "
                                         "cannot be listed",
                                         change.to->name),
                             "Plan that tensor alone, with \"shardscope plan --param\".");
        std::vector<Flow>& flows = m_flows[change.targetStage][change.sourceStage()];
        const auto [place, isNew] = places.try_emplace({&flows, change.pair()}, flows.size());
        if (isNew)
            flows.push_back({change.pair(), 0});
        flows[place->second].amount += measure.of(change.tensor());
    }
    for (auto& [target, bySource] : m_flows) {
        for (auto& [source, flows] : bySource)
            std::ranges::stable_sort(flows, std::greater(),
                                     [](const Flow& flow) { return flow.pair->from.layout().sliceCount(); });
    }
}

const std::vector<Needs::Overlap>& Needs::overlapsOf(const LayoutPair& pair, Rank localTarget)
{
    auto state = m_pairs.find(&pair);
    if (state == m_pairs.end())
        state = m_pairs.emplace(&pair, PairState{Partition(pair.from), pair.from.layout().replicaAxes()}).first;
    auto& known = state->second.byTargetSlice;
    constexpr std::size_t remembered = 1 << 20;
    if (!known.empty() && known.size() * (8 + known.begin()->second.size()) > remembered)
        known.clear();
    const Position position = *pair.to.mesh().positionOf(localTarget);
    const auto [overlaps, isNew] = known.try_emplace(pair.to.layout().sliceAt(position));
    if (isNew) {
        const auto whole = static_cast<double>(pair.from.elements());
        state->second.slices.forEachOverlap(
            pair.to.regionAt(position), [&, &list = overlaps->second](Index slice, const Region& overlap) {
                list.push_back({slice, static_cast<double>(elementsIn(overlap)) / whole});
            });
    }
    return overlaps->second;
}

std::vector<Rank> Needs::choose(const std::vector<Flow>& flows, Rank localTarget,
                                const std::function<void(Rank, double)>& visit)
{
    std::vector<Rank> chosen;
    std::vector<Index> marked;
    for (const auto& [pair, amount] : flows) {
        const Layout& layout = pair->from.layout();
        const Mesh& mesh = layout.mesh();
        const std::vector<Overlap>& overlaps = overlapsOf(*pair, localTarget);
        marked.clear();
        for (const Rank rank : chosen)
            m_holders[marked.emplace_back(layout.sliceAt(*mesh.positionOf(rank)))] = rank;
        // Of the replicas, take the one that is nearest to the source rank with the target's number, as MindSpore does.
        Position replica = 0;
        for (const SubAxis& axis : m_pairs.at(pair).replicaAxes)
            replica += axis.coordinateAt(*mesh.positionOf(localTarget % mesh.size())) * axis.stride;
        for (const auto& [slice, share] : overlaps) {
            Rank holder = m_holders[slice];
            if (holder < 0)
                holder = chosen.emplace_back(mesh.rankAt(layout.firstHolder(slice) + replica));
            if (visit)
                visit(holder, amount * share);
        }
        for (const Index slice : marked)
            m_holders[slice] = -1;
    }
    std::ranges::sort(chosen);
    return chosen;
}

std::vector<Rank> Needs::enough(Rank target)
{
    const Index targets = m_target.devicesEach;
    std::set<Rank> ranks;
    std::vector<Rank> local;
    const std::vector<Flow>* previous = nullptr;
    for (const auto& [stage, flows] : m_flows[m_target.stageOf(target)]) {
        // Stages of equal layers have equal flows.
        if (!previous || !std::ranges::equal(*previous, flows, {}, &Flow::pair, &Flow::pair))
            local = choose(flows, target % targets);
        previous = &flows;
        for (const Rank rank : local)
            ranks.insert(ranks.end(), m_source.firstRank(stage) + rank);
    }
    m_slices.forEachRead(target, ranks, [](Rank, double) {});
    return {ranks.begin(), ranks.end()};
}

void Needs::forEachRead(Rank target, const std::function<void(Rank, double)>& visit)
{
    const Index targets = m_target.devicesEach;
    std::set<Rank> ranks;
    for (const auto& [stage, flows] : m_flows[m_target.stageOf(target)]) {
        const Rank first = m_source.firstRank(stage);
        for (const Rank chosen :
             choose(flows, target % targets, [&](Rank rank, double amount) { visit(first + rank, amount); }))
            ranks.insert(ranks.end(), first + chosen);
    }
    m_slices.forEachRead(target, ranks, visit);
}

ReadMatrix readMatrix(const Comparison& comparison, const Measure& measure, Index mostCells, const Progress& progress)
{
    Needs needs(comparison, measure);
    const Index sources = needs.sourceRanks();
    const Index targets = comparison.target.devices();
    ReadMatrix matrix{.sources = sources,
                      .sourcesPerCell = ceilDiv(sources, mostCells),
                      .targetsPerCell = ceilDiv(targets, mostCells)};
    matrix.sourceCells = ceilDiv(sources, matrix.sourcesPerCell);
    matrix.targetCells = ceilDiv(targets, matrix.targetsPerCell);
    matrix.amounts.resize(matrix.sourceCells * matrix.targetCells);
    // A target rank may read from every source rank, so the work is bounded by counting fewer of them.
    constexpr Index mostPairs = Index{1} << 24;
    const Index perCell = std::clamp<Index>(mostPairs / sources / matrix.targetCells, 1, matrix.targetsPerCell);
    matrix.sampled = perCell < matrix.targetsPerCell;
    for (Index cell = 0; cell < matrix.targetCells; ++cell) {
        const Rank first = cell * matrix.targetsPerCell;
        const Index ranks = std::min(matrix.targetsPerCell, targets - first);
        const Index counted = std::min(perCell, ranks);
        const double scale = static_cast<double>(ranks) / static_cast<double>(counted);
        for (Index sample = 0; sample < counted; ++sample) {
            progress.report("Adding up reads", first, targets);
            needs.forEachRead(first + sample * ranks / counted, [&](Rank source, double amount) {
                matrix.amounts[cell * matrix.sourceCells + source / matrix.sourcesPerCell] += amount * scale;
            });
        }
    }
    return matrix;
}

} // namespace shardscope
