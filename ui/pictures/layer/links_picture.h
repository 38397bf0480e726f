#pragma once

#include "ui/pictures/layer/drawn_layer.h"

namespace shardscope {

/// The time of a pass, with a lane for computing and one for each link. Stripes are where the device waits.
class LinksPicture : public Picture {
public:
    explicit LinksPicture(std::shared_ptr<const DrawnLayer> layer);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    /// Lane 0 is computing, and the links follow.
    QRectF laneBox(std::size_t lane, const View& view) const;
    QString wordsFor(const View& view) const;
    void paintBar(QPainter& painter, Index item, const View& view) const;
    void paintTicks(QPainter& painter, const View& view) const;

    std::shared_ptr<const DrawnLayer> m_layer;
    std::vector<TrafficAxis> m_links;
};

} // namespace shardscope
