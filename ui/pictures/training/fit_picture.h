#pragma once

#include "core/training/fit.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// The memory of each set of degrees against its time. An item is a place among the candidates.
class FitPicture : public Picture {
public:
    /// `candidates` are in their ranking's order. `own` is the job that is shown, and must have a time.
    FitPicture(std::shared_ptr<const std::vector<Candidate>> candidates, Candidate own, double capacity);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    bool isDrawn(const Candidate& candidate) const;
    QRectF areaOf(const View& view) const;
    double heightOf(double bytes, const QRectF& area) const;
    QPointF pointOf(const Candidate& candidate, const QRectF& area) const;
    void paintAxes(QPainter& painter, const View& view) const;
    void paintCandidate(QPainter& painter, const Candidate& candidate, const QRectF& area, double radius,
                        const QColor& colour) const;
    /// Puts the label where it covers fewest points and nothing in `taken`, and adds it to that.
    void paintLabel(QPainter& painter, const QPointF& point, const QString& text, const QColor& colour,
                    const View& view, std::vector<QRectF>& taken) const;

    std::shared_ptr<const std::vector<Candidate>> m_candidates;
    Candidate m_own;
    double m_capacity;
    /// The ends of the axes. Candidates beyond them are only counted.
    double m_shortest = 0;
    double m_longest = 0;
    double m_highest = 0;
};

} // namespace shardscope
