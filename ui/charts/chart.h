#pragma once

#include "ui/pictures/axis_ticks.h"
#include "ui/pictures/picture.h"

#include <QWidget>

class QCustomPlot;

namespace shardscope {

/// A QCustomPlot in the current theme. Its header is slow to compile, so only this folder includes it.
class Chart : public QWidget {
public:
    /// Paints the chart as vectors into another frame, for a Figure.
    Drawing drawing() const;

protected:
    explicit Chart(const QString& name);

    QCustomPlot& plot() const { return *m_plot; }
    /// Builds the plot's content anew, for this size and the current theme.
    virtual void fill(const QSize& size) = 0;
    /// Shows a time of the player, after fill().
    virtual void markTime(double) {}
    /// Has fill() called before the next painting.
    void invalidate();

    bool event(QEvent* event) override;

private:
    void rebuild(const QSize& size);
    /// QCustomPlot paints only with a painter of its own, so its strokes are recorded and played back.
    void record(QPicture& strokes, const QSize& size, double time);

    QCustomPlot* m_plot;
    bool m_stale = true;
};

} // namespace shardscope
