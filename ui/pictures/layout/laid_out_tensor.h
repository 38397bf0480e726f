#pragma once

#include "core/layout/explain.h"
#include "core/notation/notation.h"
#include "ui/pictures/coloured_tensor.h"

#include <map>

namespace shardscope {

/// What the two pictures of a layout share: the tensor in each pipeline stage that holds it.
class LaidOutTensor {
public:
    /// A place in a stage that holds the tensor.
    struct Holder {
        const ColouredTensor* tensor = nullptr;
        Position position = 0;
    };

    /// One layout per stage that holds the tensor. Throws InputError where the shape does not fit.
    LaidOutTensor(const std::vector<Layout>& layouts, Index stages, Index devicesPerStage, const TensorType& type,
                  std::optional<PlaneDims> plane);

    const Amounts& amounts() const { return m_amounts; }
    Index stageCount() const { return m_stageCount; }
    /// How many stages hold each slice.
    Index holdingStages() const { return m_holdingStages; }
    Index devicesPerStage() const { return m_devicesPerStage; }
    const std::map<Index, ColouredTensor>& byStage() const { return m_byStage; }

    std::optional<Holder> holder(std::optional<Rank> rank) const;
    /// The stage of this rank, or else the first that holds the tensor.
    const ColouredTensor& around(std::optional<Rank> rank) const;
    /// Whether both hold the same slice.
    bool sameSlice(Rank left, Rank right) const;

private:
    std::map<Index, ColouredTensor> m_byStage;
    Index m_stageCount;
    Index m_holdingStages;
    Index m_devicesPerStage;
    Amounts m_amounts;
};

} // namespace shardscope
