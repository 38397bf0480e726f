#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/redistribute/hop_plan.h"

namespace shardscope {

/// A group as a ring of cards, each with its chunks. Steps that are no rings are left to another picture.
/// Items are the plan's ranks.
class RingPicture : public Picture {
public:
    RingPicture(std::shared_ptr<const HopPlan> plan, std::shared_ptr<const Picture> otherSteps);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<QRectF> locate(Index rank, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    struct Geometry;

    View inSteps(View view) const;
    void paintCard(QPainter& painter, const Geometry& geometry, const HopPlan::Beat& beat, Index member,
                   const View& view) const;
    void paintChunk(QPainter& painter, const QRectF& box, const HopPlan::Beat& beat, Index chunk,
                    const Terms& terms) const;
    void paintPacket(QPainter& painter, const Geometry& geometry, const HopPlan::Beat& beat, Index member,
                     const Theme& theme) const;

    std::shared_ptr<const HopPlan> m_plan;
    std::shared_ptr<const Picture> m_otherSteps;
};

} // namespace shardscope
