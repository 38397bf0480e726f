#pragma once

#include "core/repair/diagnosis.h"
#include "ui/pictures/layout/tensor_picture.h"

namespace shardscope {

/// What is wrong with a tensor's entry: the rows that are left over, the axis that does not exist, the state beside its
/// weight, or the layout beside the tiles that the ranks saved.
class FaultPicture : public Picture {
public:
    FaultPicture(std::shared_ptr<const Diagnosis> diagnosis, const ShardedModel& model);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    void paintLeftOver(QPainter& painter, const View& view) const;
    void paintEntry(QPainter& painter, const View& view) const;
    void paintStoredTiles(QPainter& painter, const View& view) const;

    std::shared_ptr<const Diagnosis> m_diagnosis;
    Rank m_firstRank;
    /// The entry's layout, if it has one. That can be so although the shape does not fit.
    std::optional<Layout> m_layout;
    std::optional<TensorPicture> m_own;
    std::optional<TensorPicture> m_weight;
};

/// Red hatching, for a part of a tensor that no rank holds.
void paintFaultyBox(QPainter& painter, const QRectF& box, const Theme& theme);

/// The tensor as the fix would lay it out, in the stage where it is now.
std::shared_ptr<const TensorPicture> pictureOfFix(const Fix& fix, const Parameter& parameter, const Stages& stages);

} // namespace shardscope
