#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/redistribute/drawn_plan.h"

namespace shardscope {

/// What a rank gets from a wrong plan, beside what it should get. Each block names the rank that it came from.
class OutcomePicture : public Picture {
public:
    /// Null if the plan is verified, or if its result cannot be drawn. Another rank stands in for one outside the
    /// target.
    static std::shared_ptr<const OutcomePicture> of(const std::shared_ptr<const DrawnPlan>& plan, Rank rank);

    OutcomePicture(std::shared_ptr<const DrawnPlan> plan, Rank rank);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF&, const View&) const override { return {}; }

private:
    void paintBlocks(QPainter& painter, const ColouredTensor& tensor, const Region& region, const QRectF& room,
                     const Theme& theme) const;

    std::shared_ptr<const DrawnPlan> m_plan;
    Rank m_rank;
};

} // namespace shardscope
