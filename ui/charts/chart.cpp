#include "ui/charts/chart.h"

#include "ui/document/jobs.h"
#include "ui/text.h"

#include <qcustomplot.h>

namespace shardscope {

Chart::Chart(const QString& name)
    : m_plot(new QCustomPlot(this))
{
    setObjectName(name);
    setAccessibleName(name);
    setMinimumSize(120, 60);
    m_plot->setFocusPolicy(Qt::NoFocus);
    m_plot->setAutoAddPlottableToLegend(false);
    m_plot->axisRect()->setMinimumMargins({4, 6, 6, 4});
}

Drawing Chart::drawing() const
{
    return {[chart = QPointer(const_cast<Chart*>(this))](QPainter& painter, const View& view) {
        QPicture strokes;
        onGuiThread([&] {
            if (chart)
                chart->record(strokes, view.frame.size().toSize(), view.time);
        });
        painter.drawPicture(view.frame.topLeft(), strokes);
    }};
}

void Chart::record(QPicture& strokes, const QSize& size, double time)
{
    rebuild(size);
    markTime(time);
    QCPPainter recorder(&strokes);
    recorder.setMode(QCPPainter::pmVectorized);
    recorder.setMode(QCPPainter::pmNonCosmetic);
    m_plot->toPainter(&recorder, size.width(), size.height());
    invalidate();
}

void Chart::invalidate()
{
    if (!std::exchange(m_stale, true) && isVisible())
        QCoreApplication::postEvent(this, new QEvent(QEvent::User));
}

bool Chart::event(QEvent* event)
{
    const QEvent::Type type = event->type();
    if (type == QEvent::Resize)
        m_plot->setGeometry(rect());
    if (type == QEvent::Resize || type == QEvent::PaletteChange)
        invalidate();
    if ((type == QEvent::User || type == QEvent::Show) && m_stale) {
        rebuild(size());
        m_stale = false;
        m_plot->replot();
    }
    return QWidget::event(event);
}

void Chart::rebuild(const QSize& size)
{
    const Theme& theme = currentTheme();
    m_plot->clearPlottables();
    m_plot->clearItems();
    m_plot->setBackground(theme.panel);
    for (QCPAxis* axis : {m_plot->xAxis, m_plot->yAxis}) {
        axis->setBasePen(Qt::NoPen);
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setTickLabelFont(fontOf(Font::Small));
        axis->setTickLabelColor(theme.muted);
        axis->setLabelFont(fontOf(Font::Small));
        axis->setLabelColor(theme.muted);
        axis->grid()->setPen(QPen(theme.border, 1));
        axis->grid()->setZeroLinePen(Qt::NoPen);
        axis->grid()->setVisible(false);
    }
    fill(size);
}

} // namespace shardscope
