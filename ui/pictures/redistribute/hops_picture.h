#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/redistribute/hop_plan.h"

namespace shardscope {

/// The hops on a time line, beside the count of what the selected rank has received and its formula.
class HopsPicture : public Picture {
public:
    explicit HopsPicture(std::shared_ptr<const HopPlan> plan);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    double pitchIn(const QRectF& frame) const;
    /// "Reduce-scatter" for both that step and the first half of an all-reduce.
    QString phaseOf(const HopPlan::Beat& beat) const;
    void paintCount(QPainter& painter, const QRectF& box, const View& view) const;

    std::shared_ptr<const HopPlan> m_plan;
};

} // namespace shardscope
