#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/training/drawn_step.h"

namespace shardscope {

/// The parts of a sum, each with its formula, and what follows from the sum.
class PartsPicture : public Picture {
public:
    /// Of one stage's peak, and whether that fits.
    static PartsPicture ofPeak(const DrawnStep& step, Index stage);
    /// Of the time of the step.
    static PartsPicture ofTime(const DrawnStep& step);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    struct Row {
        QString name;
        QString amount;
        QString formula;
        /// Paints its swatch. The sums have none.
        std::function<void(QPainter&, const QRectF&, const Theme&)> paintSwatch;
    };

    void paintRow(QPainter& painter, const Row& row, const QRectF& box, const Theme& theme) const;

    std::vector<Row> m_parts;
    Row m_sum;
    QString m_conclusion;
    Verdict m_tone = Verdict::Unknown;
    QStringList m_caveats;
};

/// The mark of communication that is not hidden.
void paintWaiting(QPainter& painter, const QRectF& box, const Theme& theme);

} // namespace shardscope
