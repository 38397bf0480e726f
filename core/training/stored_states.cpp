#include "core/training/stored_states.h"

#include "core/base/text.h"
#include "core/model/names.h"
#include "core/targets/rule_layout.h"
#include "core/targets/staging.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace shardscope {
namespace {

double weightElements(const Parameter& parameter)
{
    const bool counts = parameter.role == Role::Weight && !isKnownState(parameter.name) && parameter.tensor.shape;
    return counts ? real(checkedProduct(*parameter.tensor.shape)) : 0;
}

bool isInExperts(const Parameter& parameter)
{
    return belongsToExperts(parameter.name) && parameter.name.find(".router.") == std::string::npos;
}

void requireEvenTiles(const RuledTensor& tensor, const Tiling& tiling, const Degrees& degrees)
{
    for (std::size_t dim = 0; tensor.shape && dim < std::min(tensor.shape->size(), tiling.map.size()); ++dim) {
        if ((*tensor.shape)[dim] % tiling.partsOf(dim) != 0)
            throw InputError("size-indivisible",
                             fmt::format("{} would cut a tensor's length of {} into {} parts", degrees.text(),
                                         numberText((*tensor.shape)[dim]), tiling.partsOf(dim)),
                             "Choose degrees that divide it.");
    }
}

/// Equal for the tensors of one layer that are in the same stage now.
std::string placeKeyOf(const Parameter& parameter, const std::optional<Weight>& weight)
{
    const std::string_view name = weightNameOf(parameter);
    const std::optional<Layer> layer = layerOfName(name);
    if (!layer || parameter.stages.size() > 1 || (weight && (weight->predicts || weight->layer < 0)))
        return parameter.name;
    return fmt::format("{} {} {} {}", layer->stack, layer->number, parameter.stages.front().stage,
                       name.find("embed") != std::string_view::npos);
}

} // namespace

StoredStates::StoredStates(std::shared_ptr<const ShardedModel> run)
    : m_run(std::move(run))
    , m_job(jobOfSource(*m_run))
    , m_samples{.stages = m_run->stages, .architecture = m_run->architecture}
{
    const MemoryUse use = memoryUseOf(*m_run);
    m_whole = use.model;
    countOwn(use);
    std::map<Group, std::size_t> groups;
    std::map<std::string, std::size_t> places;
    for (const Degrees before = sourceDegrees(*m_run); const Parameter& parameter : m_run->parameters) {
        if (parameter.role == Role::Gradient)
            continue;
        auto [tensor, weight] = ruledTensor(*m_run, before, parameter);
        const auto [group, isNewGroup] =
            groups.try_emplace({std::move(tensor), parameter.role, use.measure.of(parameter.tensor),
                                weightElements(parameter), isInExperts(parameter)},
                               groups.size());
        if (isNewGroup)
            m_groups.push_back(group->first);
        const auto [place, isNewPlace] = places.try_emplace(placeKeyOf(parameter, weight), places.size());
        if (isNewPlace) {
            m_places.push_back({weight});
            m_samples.parameters.push_back(parameter);
        }
        m_places[place->second].groups.push_back(group->second);
    }
}

void StoredStates::countOwn(const MemoryUse& use)
{
    for (std::size_t stage = 0; stage < use.perDevice.size(); ++stage)
        m_own.push_back({.states = use.perDevice[stage],
                         .unsharded = use.tilesPerDevice[stage],
                         .isSharded = m_run->degrees && m_run->degrees->op > 1});
    for (const Parameter& weight : m_run->parameters) {
        const double elements = weight.isValid() ? weightElements(weight) : 0;
        for (const StageLayout& entry : std::span(weight.stages).first(elements > 0 ? weight.stages.size() : 0)) {
            StoredStage& stage = m_own[entry.stage];
            (isInExperts(weight) ? stage.expertParameters : stage.denseParameters) +=
                elements * largestShare(*m_run, weight, *entry.layout) * real(entry.layout->optimizerShards());
        }
    }
}

Job StoredStates::jobWith(const AskedDegrees& asked) const
{
    return askedJob(*m_run, m_job, asked);
}

StoredStates::Counts StoredStates::countsFor(const Job& job) const
{
    FindingList unused;
    const Staging staging(m_samples, job, unused);
    Counts counts(job.degrees.pp, std::vector<double>(m_groups.size()));
    for (std::size_t at = 0; at < m_places.size(); ++at) {
        for (const Index stage : staging.stagesOf(m_samples.parameters[at], m_places[at].weight)) {
            for (const std::size_t group : m_places[at].groups)
                ++counts[stage][group];
        }
    }
    return counts;
}

std::vector<StoredStage> StoredStates::storedBy(const Job& job, std::optional<Index> askedShards,
                                                const Counts& counts) const
{
    const TileRules rules(*m_run, job, askedShards);
    std::vector<StoredStage> stages(counts.size());
    bool isSharded = false;
    for (std::size_t at = 0; at < m_groups.size(); ++at) {
        const Group& group = m_groups[at];
        if (const std::string_view doubt = rules.doubtAbout(group.tensor); !doubt.empty())
            throw InputError("guess-unsound", fmt::format("cannot size the run for {}: {}", job.degrees.text(), doubt),
                             "Compile the job with these degrees, and open its strategy. A dry run is enough.");
        const Tiling tiling = rules.tilingOf(group.tensor);
        requireEvenTiles(group.tensor, tiling, job.degrees);
        const Index size = rules.optimizerSize(group.tensor, tiling);
        const double tiles = real(tiling.tiles());
        const double shards =
            size == allReplicas ? real(job.degrees.stageDevices()) / tiles : real(std::max<Index>(1, size));
        isSharded = isSharded || shards > 1;
        for (std::size_t index = 0; index < stages.size(); ++index) {
            StoredStage& stage = stages[index];
            const double share = counts[index][at] / tiles;
            stage.states[group.role] += share * group.bytes / shards;
            stage.unsharded[group.role] += share * group.bytes;
            (group.inExperts ? stage.expertParameters : stage.denseParameters) += share * group.elements;
        }
    }
    for (StoredStage& stage : stages)
        stage.isSharded = isSharded;
    return stages;
}

} // namespace shardscope
