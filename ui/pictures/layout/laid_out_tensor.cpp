#include "ui/pictures/layout/laid_out_tensor.h"

namespace shardscope {

LaidOutTensor::LaidOutTensor(const std::vector<Layout>& layouts, Index stages, Index devicesPerStage,
                             const TensorType& type, std::optional<PlaneDims> plane)
    : m_stageCount(stages)
    , m_holdingStages(alikeStages(layouts))
    , m_devicesPerStage(devicesPerStage)
{
    for (const Layout& layout : layouts) {
        const Sharding sharding(layout, type.shape ? *type.shape : layout.smallestShape());
        m_byStage.try_emplace(layout.mesh().firstRank() / devicesPerStage,
                              TensorPlane({&sharding}, type.shape.has_value(), plane, true, type.names), sharding,
                              SliceColours(layout));
    }
    m_amounts = {around({}).owners().elements(), type.shape.has_value(), type.dtype};
}

std::optional<LaidOutTensor::Holder> LaidOutTensor::holder(std::optional<Rank> rank) const
{
    const ColouredTensor& tensor = around(rank);
    const auto position = rank ? tensor.owners().mesh().positionOf(*rank) : std::nullopt;
    return position ? std::optional(Holder{&tensor, *position}) : std::nullopt;
}

const ColouredTensor& LaidOutTensor::around(std::optional<Rank> rank) const
{
    const auto stage = rank ? m_byStage.find(*rank / m_devicesPerStage) : m_byStage.end();
    return (stage != m_byStage.end() ? stage : m_byStage.begin())->second;
}

bool LaidOutTensor::sameSlice(Rank left, Rank right) const
{
    const auto ours = holder(left);
    const auto theirs = holder(right);
    if (!ours || !theirs || (ours->tensor != theirs->tensor && m_holdingStages == 1))
        return false;
    const Layout& layout = ours->tensor->owners().layout();
    return layout.sliceAt(ours->position) == layout.sliceAt(theirs->position);
}

} // namespace shardscope
