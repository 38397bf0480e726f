#pragma once

#include "core/training/memory_curve.h"
#include "ui/charts/chart.h"
#include "ui/pictures/training/drawn_step.h"

class QCPItemLine;
class QCPItemText;

namespace shardscope {

/// The memory of one stage's device during a step, on the timeline's axis.
class MemoryChart : public Chart {
    Q_OBJECT

public:
    MemoryChart();

    /// `step` may be null.
    void setStep(std::shared_ptr<const DrawnStep> step, Index stage);
    void setVisibleTime(const std::pair<double, double>& moments);
    /// In steps of the player.
    void setTime(double time);

signals:
    void scrubbed(double time);

protected:
    void fill(const QSize& size) override;
    void markTime(double time) override;

private:
    void fillAxes(const QSize& size);
    void fillBands(const QSize& size);
    QCPItemText* addText(const QPointF& place, Qt::Alignment alignment, const QString& text, Font font,
                         const QColor& colour);
    void fillUpperFigure(const QSize& size);

    std::shared_ptr<const DrawnStep> m_step;
    std::optional<MemoryCurve> m_curve;
    Index m_stage = 0;
    double m_capacity = 0;
    double m_time = 0;
    std::pair<double, double> m_visible{0, 1};
    /// Null until the chart is filled.
    QCPItemLine* m_cursor = nullptr;
    QCPItemText* m_reading = nullptr;
};

} // namespace shardscope
