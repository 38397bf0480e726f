#include "core/convert/needs.h"

#include "core/base/text.h"
#include "core/model/finding_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {

Needs::Needs(const Comparison& comparison)
    : m_comparison(comparison)
    , m_holders(comparison.source.devicesPerStage, -1)
{
    FindingList refusals;
    std::map<std::pair<const void*, const LayoutPair*>, std::size_t> places;
    for (const ParameterChange& change : comparison.changes) {
        if (!change.from)
            continue;
        if (!change.to) {
            for (const StageLayout& entry : change.from->stages)
                m_alwaysAsked.insert(entry.stage);
            continue;
        }
        TargetStage& stage = m_stages[change.targetStage];
        stage.sources.push_back(change.from);
        if (change.pair() && change.pair()->gathered) {
            stage.gathered.insert(*change.pair()->gathered);
        } else {
            stage.refused = true;
            refusals.addAlike(change.pair() ? *change.pair()->refusal : *change.mismatch(), change.from->name);
        }
        if (!change.pair())
            continue;
        std::vector<Flow>& flows = stage.flows[change.sourceStage()];
        const auto [place, isNew] = places.try_emplace({&flows, change.pair()}, flows.size());
        if (isNew)
            flows.push_back({change.pair(), 0});
        flows[place->second].amount += comparison.measure.of(change.tensor());
    }
    std::vector<Rank> misled;
    for (auto& [number, stage] : m_stages) {
        if (misleads(number, stage))
            misled.push_back(number);
        for (auto& [source, flows] : stage.flows)
            std::ranges::stable_sort(flows, std::greater(),
                                     [](const Flow& flow) { return flow.pair->from.layout().sliceCount(); });
    }
    for (const ParameterChange& change : comparison.changes) {
        if (change.pair() && std::ranges::binary_search(misled, change.targetStage))
            refusals.add(
                {.code = std::string(singleDeviceStages),
                 .message = fmt::format(
                     "MindSpore refuses the conversion: with one device per target stage it takes a global rank "
                     "for a local one, and fails or asks for the wrong files for target {} {}",
                     misled.size() == 1 ? "rank" : "ranks", ranksText(misled)),
                 .remedy = "Merge to whole tensors; every stage can load its own from that one file."},
                change.from->name);
    }
    m_refusals = refusals.take();
}

const std::set<Index>& Needs::askedStages(const TargetStage& stage)
{
    // MindSpore drops from the source only what the target keeps in other stages, and asks all stages that remain.
    if (m_asked.first != &stage) {
        m_asked = {&stage, m_alwaysAsked};
        for (const Parameter* parameter : stage.sources) {
            for (const StageLayout& entry : parameter->stages)
                m_asked.second.insert(entry.stage);
        }
    }
    return m_asked.second;
}

std::vector<Rank> Needs::askedLocalRanks(const TargetStage& stage, Rank planned) const
{
    std::vector<Rank> local;
    for (const std::vector<SubAxis>& axes : stage.gathered) {
        std::vector<Rank> wider;
        std::ranges::set_union(local, groupAlong(planned % m_comparison.source.devicesPerStage, axes),
                               std::back_inserter(wider));
        local = std::move(wider);
    }
    return local;
}

bool Needs::misleads(Index number, const TargetStage& stage) const
{
    return m_comparison.target.devicesPerStage == 1 && number > 0 && !stage.refused
           && (number >= m_comparison.source.devicesPerStage
               || !std::ranges::includes(askedLocalRanks(stage, number), askedLocalRanks(stage, 0)));
}

std::optional<std::vector<Rank>> Needs::mindspore(Rank target)
{
    const Index sources = m_comparison.source.devicesPerStage;
    const Index targets = m_comparison.target.devicesPerStage;
    const auto stage = m_stages.find(target / targets);
    if (stage == m_stages.end())
        return std::vector<Rank>();
    // With one device per target stage, MindSpore forgets to make the rank local.
    const Rank planned = targets > 1 ? target % targets : target;
    if (stage->second.refused || planned >= std::max(sources, targets))
        return std::nullopt;
    const std::vector<Rank> local = askedLocalRanks(stage->second, planned);
    std::vector<Rank> ranks;
    const std::set<Index>& stages = askedStages(stage->second);
    ranks.reserve(local.size() * stages.size());
    for (const Index asked : stages) {
        for (const Rank rank : local)
            ranks.push_back(asked * sources + rank);
    }
    return ranks;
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
        // The replica that MindSpore reads is the one beside the source rank of the target's number.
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
    const Index targets = m_comparison.target.devicesPerStage;
    std::vector<Rank> ranks;
    std::vector<Rank> local;
    const std::vector<Flow>* previous = nullptr;
    for (const auto& [stage, flows] : m_stages[target / targets].flows) {
        // Stages of equal layers have equal flows.
        if (!previous || !std::ranges::equal(*previous, flows, {}, &Flow::pair, &Flow::pair))
            local = choose(flows, target % targets);
        previous = &flows;
        for (const Rank rank : local)
            ranks.push_back(stage * m_comparison.source.devicesPerStage + rank);
    }
    return ranks;
}

void Needs::forEachRead(Rank target, const std::function<void(Rank, double)>& visit)
{
    const Index targets = m_comparison.target.devicesPerStage;
    for (const auto& [stage, flows] : m_stages[target / targets].flows) {
        const Rank first = stage * m_comparison.source.devicesPerStage;
        choose(flows, target % targets, [&](Rank rank, double amount) { visit(first + rank, amount); });
    }
}

ReadMatrix readMatrix(const Comparison& comparison, Index mostCells, const Progress& progress)
{
    const Index sources = comparison.source.devices();
    const Index targets = comparison.target.devices();
    ReadMatrix matrix{.sourcesPerCell = ceilDiv(sources, mostCells), .targetsPerCell = ceilDiv(targets, mostCells)};
    matrix.sourceCells = ceilDiv(sources, matrix.sourcesPerCell);
    matrix.targetCells = ceilDiv(targets, matrix.targetsPerCell);
    matrix.amounts.resize(matrix.sourceCells * matrix.targetCells);
    // A target rank may read from every source rank, so the work is bounded by counting fewer of them.
    constexpr Index mostPairs = Index{1} << 24;
    const Index perCell = std::clamp<Index>(mostPairs / sources / matrix.targetCells, 1, matrix.targetsPerCell);
    matrix.sampled = perCell < matrix.targetsPerCell;
    Needs needs(comparison);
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
