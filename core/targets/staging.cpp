#include "core/targets/staging.h"
#include "core/base/text.h"
#include "core/model/names.h"
#include <algorithm>
#include <fmt/format.h>
#include <ranges>

namespace shardscope {

Staging::Staging(const ShardedModel& source, const Job& job, FindingList& findings)
    : m_source(source)
    , m_job(job)
    , m_keeps(job.degrees.pp == source.stages.count && !job.offsets && job.rounds == 1)
{
    if (m_keeps || job.degrees.pp == 1)
        return;
    for (const Parameter& parameter : source.parameters) {
        if (const auto layer = layerOfName(weightNameOf(parameter)))
            ++m_stacks[layer->stack][layer->number];
    }
    // Shorter lists of modules, such as a head's, are placed like parameters outside the layers.
    const auto longest = std::ranges::max_element(m_stacks, {}, [](const auto& stack) { return stack.second.size(); });
    const Index layers = longest == m_stacks.end() ? 0 : std::ssize(longest->second);
    const std::vector<Index> stages = stagesOfLayers(job, layers);
    std::erase_if(m_stacks, [&](const auto& stack) { return std::ssize(stack.second) < layers; });
    for (auto& [name, stack] : m_stacks)
        std::ranges::copy(stages, std::views::values(stack).begin());
    m_lastLayersStage = stages.empty() ? 0 : stages.back();
    const Index parts = job.degrees.pp * job.rounds;
    if (job.offsets || layers % parts == 0)
        return;
    std::vector<Shape> offsets(job.rounds);
    for (Index part = 0; part < parts; ++part)
        offsets[part / job.degrees.pp].push_back(ceilDiv((part + 1) * layers, parts) - ceilDiv(part * layers, parts)
                                                 - layers / parts);
    findings.add(
        {.code = "guess-stages-uneven",
         .severity = Severity::Warning,
         .message = fmt::format("{} do not divide evenly into {} parts, so some stages get one more: offset={:.200}",
                                countText(layers, "layer"), parts,
                                jsonText(job.rounds == 1 ? Json(offsets.front()) : Json(offsets))),
         .remedy = "Give the job this offset, or add the job's own offset to the degrees."});
}

std::set<Index> Staging::stagesOf(const Parameter& parameter, const std::optional<Weight>& weight) const
{
    const Index last = m_job.degrees.pp - 1;
    if (weight && !m_keeps && (weight->predicts || weight->layer < 0)) {
        if (weight->row->site == Site::FinalNorm && !m_source.architecture->naming().legacy)
            return {m_lastLayersStage};
        // A pipeline that turns back ends in its first stage.
        return {weight->row->site == Site::Embedding || m_job.turnsBack ? 0 : last};
    }
    const std::string_view name = weightNameOf(parameter);
    if (const auto layer = m_stacks.empty() ? std::nullopt : layerOfName(name);
        layer && m_stacks.contains(layer->stack))
        return {m_stacks.at(layer->stack).at(layer->number)};
    // Outside the layers a parameter stays at its end of the pipeline. Without one, only embeddings come first.
    std::set<Index> stages;
    for (const StageLayout& entry : parameter.stages) {
        const bool first = m_source.stages.count > 1 ? 2 * entry.stage < m_source.stages.count - 1
                                                     : lowerCase(name).find("embed") != std::string::npos;
        if (m_job.degrees.pp == m_source.stages.count)
            stages.insert(entry.stage);
        else
            stages.insert(first ? 0 : last);
    }
    return stages;
}

} // namespace shardscope
