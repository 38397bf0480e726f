#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/training/drawn_step.h"

namespace shardscope {

/// The parts of one stage's peak, each with its formula, and whether their sum fits.
class PeakPicture : public Picture {
public:
    /// `capacity` is in bytes.
    PeakPicture(const DrawnStep& step, Index stage, double capacity);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    /// From the top down, as in the memory chart.
    std::vector<MemoryPart> m_parts;
    double m_peak;
    std::optional<bool> m_fits;
    bool m_hasActivations;
    QString m_verdict;
    QStringList m_caveats;
};

} // namespace shardscope
