#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/training/drawn_step.h"

namespace shardscope {

/// What each stage does when. An item is a stage together with the micro-batch that it works on, if any.
class TimelinePicture : public Picture {
public:
    explicit TimelinePicture(std::shared_ptr<const DrawnStep> step);

    static Index itemOf(Index stage, Index microBatch = -1)
    {
        return stage * (limits::microBatches + 1) + microBatch + 1;
    }
    static Index stageOf(Index item) { return item / (limits::microBatches + 1); }
    /// -1 for none.
    static Index microBatchOf(Index item) { return item % (limits::microBatches + 1) - 1; }

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    double deepestZoom(const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

    /// The moments at the left and the right edge.
    std::pair<double, double> visibleTime(const View& view) const;

private:
    struct Geometry;

    void paintStage(QPainter& painter, const Geometry& geometry, Index stage, const View& view) const;
    /// Covers the end of a pass with the time in which its stage does not compute.
    void paintWaits(QPainter& painter, const Geometry& geometry, Index stage, const Action& action,
                    const Theme& theme) const;
    void paintUpdate(QPainter& painter, const Geometry& geometry, Index stage, const Theme& theme) const;
    void paintTicks(QPainter& painter, const Geometry& geometry, const View& view) const;
    void paintNames(QPainter& painter, const Geometry& geometry, const View& view) const;
    void paintTrace(QPainter& painter, const Geometry& geometry, Index microBatch, const Theme& theme) const;
    void paintFooter(QPainter& painter, const Geometry& geometry, const View& view) const;

    /// The shares of a pass's time. For the rest, the stage waits for the slowest one.
    struct Shares {
        double computing = 1;
        double communicating = 0;
    };

    std::shared_ptr<const DrawnStep> m_step;
    std::vector<Shares> m_shares;
    Index m_idleTime;
};

} // namespace shardscope
