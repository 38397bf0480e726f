#include "core/pairing/mindspore/asked_ranks.h"

#include "core/base/text.h"
#include "core/model/finding_list.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

AskedRanks::AskedRanks(const Comparison& comparison, const ConverterOutcome& outcome)
    : m_source(comparison.source.stages)
    , m_target(comparison.target.stages)
{
    FindingList refusals;
    for (const ParameterChange& change : comparison.changes) {
        if (!change.from || change.change == Change::Rearranged)
            continue;
        if (!change.to) {
            for (const StageLayout& entry : change.from->stages)
                m_alwaysAsked.insert(entry.stage);
            continue;
        }
        TargetStage& stage = m_stages[change.targetStage];
        stage.sources.push_back(change.from);
        const PairOutcome* predicted = change.pair() ? &outcome.at(change.pair()) : nullptr;
        if (predicted && predicted->gathered) {
            stage.gathered.insert(*predicted->gathered);
        } else {
            stage.refused = true;
            refusals.addAlike(predicted ? *predicted->refusal : *change.mismatch(), change.from->name);
        }
    }
    std::vector<Rank> misled;
    for (const auto& [number, stage] : m_stages) {
        if (misleads(number, stage))
            misled.push_back(number);
    }
    for (const ParameterChange& change : comparison.changes) {
        if (change.pair() && std::ranges::binary_search(misled, change.targetStage))
            refusals.add(
                {.code = std::string(singleDeviceStages),
                 .message = fmt::format("MindSpore cannot convert to stages of one device, because it takes a global "
                                        "rank for a local one. For target {}, it fails or asks for the wrong files",
                                        namedRanks(misled)),
                 .remedy = "Merge to whole tensors instead. Every stage can load its tensors from that one file."},
                change.from->name);
    }
    m_refusals = refusals.take();
}

const std::set<Index>& AskedRanks::askedStages(const TargetStage& stage)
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

std::vector<Rank> AskedRanks::askedLocalRanks(const TargetStage& stage, Rank planned) const
{
    std::vector<Rank> local;
    for (const std::vector<SubAxis>& axes : stage.gathered) {
        std::vector<Rank> wider;
        std::ranges::set_union(local, groupAlong(planned % m_source.devicesEach, axes), std::back_inserter(wider));
        local = std::move(wider);
    }
    return local;
}

bool AskedRanks::misleads(Index number, const TargetStage& stage) const
{
    return m_target.devicesEach == 1 && number > 0 && !stage.refused
           && (number >= m_source.devicesEach
               || !std::ranges::includes(askedLocalRanks(stage, number), askedLocalRanks(stage, 0)));
}

std::optional<std::vector<Rank>> AskedRanks::of(Rank target)
{
    const Index sources = m_source.devicesEach;
    const Index targets = m_target.devicesEach;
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

} // namespace shardscope
