#pragma once

#include "core/report/model_report.h"
#include "ui/pictures/picture.h"

namespace shardscope {

QColor roleColour(Role role, const Theme& theme);

/// What the fullest device of each stage stores, against a device's capacity. Items are ranks.
class MemoryPicture : public Picture {
public:
    /// Neighbouring stages share a bar if there are many. `capacity` is in bytes.
    MemoryPicture(const ShardedModel& model, const MemoryUse& use, double capacity);

    /// The height at which its bars read best.
    int bestHeight() const;

    void paint(QPainter& painter, const View& view) const override;
    std::optional<QRectF> locate(Index rank, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    QRectF barOf(std::size_t row, const View& view) const;
    /// The amount at the right edge.
    double scaleEnd() const;
    void paintBar(QPainter& painter, const RoleAmounts& amounts, const QRectF& bar, const Theme& theme) const;

    Measure m_measure;
    Index m_devices;
    Index m_ranksPerRow;
    std::vector<MemoryRow> m_rows;
    double m_fullest;
    /// 0 if the amounts are not in bytes.
    double m_capacity;
};

} // namespace shardscope
