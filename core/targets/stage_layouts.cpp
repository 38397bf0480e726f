#include "core/targets/stage_layouts.h"

#include <algorithm>

namespace shardscope {
namespace {

Mesh stageMesh(const Degrees& degrees, bool ofExperts)
{
    std::vector<MeshAxis> axes{{"dp", degrees.dp}, {"cp", degrees.cp}, {"tp", degrees.tp}};
    if (ofExperts)
        axes = {{"edp", degrees.expertReplicas()}, {"ep", degrees.ep}, {"etp", degrees.etp}};
    std::erase_if(axes, [](const MeshAxis& axis) { return axis.size == 1; });
    return Mesh(axes.empty() ? std::vector<MeshAxis>{{"dp", 1}} : axes);
}

} // namespace

StageLayouts::StageLayouts(const Architecture& architecture, const Job& job)
    : m_degrees(job.degrees)
    , m_stageOfLayer(stagesOfLayers(job, architecture[Setting::Layers]))
    , m_lastStageEmbeds((architecture[Setting::TiedHead] != 0 && architecture.head == Head::Tokens)
                        || architecture[Setting::PredictionLayers] > 0)
{
}

std::set<Index> StageLayouts::stagesOf(const Weight& weight) const
{
    const Index last = m_degrees.pp - 1;
    if (weight.layer >= 0 && !weight.predicts)
        return {m_stageOfLayer[weight.layer]};
    if (weight.row->site == Site::Embedding)
        return {0, m_lastStageEmbeds && weight.row->pieces.front().unit == Unit::Token ? last : 0};
    return {weight.row->site == Site::Tower ? 0 : last};
}

std::vector<StageLayout> StageLayouts::of(const Weight& weight, const std::vector<Cuts>& dims, bool ofExperts)
{
    std::vector<Cuts> cutting = dims;
    for (Cuts& cuts : cutting)
        std::erase_if(cuts, [](const Cut& cut) { return cut.axis.size == 1; });
    std::vector<StageLayout> entries;
    for (const Index stage : stagesOf(weight)) {
        std::vector<std::shared_ptr<const Layout>>& known = m_known[{stage, ofExperts}];
        auto same = std::ranges::find(known, cutting, [](const auto& layout) { return layout->dims(); });
        if (same == known.end())
            same = known.insert(
                same, std::make_shared<const Layout>(
                          stageMesh(m_degrees, ofExperts).startingAt(stage * m_degrees.stageDevices()), cutting));
        entries.push_back({.stage = stage, .layout = *same});
    }
    return entries;
}

} // namespace shardscope
