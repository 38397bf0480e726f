#include "ui/pictures/training/peak_picture.h"

#include "core/report/finding_text.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {

PeakPicture::PeakPicture(const DrawnStep& step, Index stage, double capacity)
    : m_parts(memoryParts(step.estimate, stage))
    , m_peak(step.estimate.stages[stage].peak())
    , m_fits(step.estimate.fits(capacity))
    , m_hasActivations(step.estimate.layerActivations.has_value())
    , m_verdict(shown(fitVerdict(step.estimate, step.estimate.peak(), capacity)))
{
    std::ranges::reverse(m_parts);
    // The job fits only if its fullest stage does.
    if (m_peak < step.estimate.peak())
        m_verdict = QString("Stage %1 is fuller. ").arg(step.estimate.fullestStage()) + m_verdict;
    std::ranges::transform(estimateCaveats(*step.model, step.estimate.setup), std::back_inserter(m_caveats), shown);
    // The first caveat is the one that is always drawn.
    if (const auto error = std::ranges::find(step.model->problems, Severity::Error, &Finding::severity);
        error != step.model->problems.end())
        m_caveats.prepend(shown(findingText(*error, false)));
}

void PeakPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const QRectF frame = view.frame.adjusted(2, 0, -2, 0);
    const auto count = static_cast<double>(m_parts.size());
    const double verdict = wrappedHeight(m_verdict, Font::LabelStrong, frame.width());
    const double caveat = wrappedHeight(m_caveats.front(), Font::Small, frame.width());
    const double total = 27 + verdict;
    const bool withCaveat = frame.height() - total - caveat >= 30 * count;
    QRectF row(frame.topLeft(),
               QSizeF(frame.width(), std::min(46.0, (frame.height() - total - (withCaveat ? caveat : 0)) / count)));
    for (const MemoryPart& part : m_parts) {
        const bool withFormula = row.height() >= 27;
        const QRectF swatch(row.left(), row.top() + 2, 10, withFormula ? 26 : row.height() - 4);
        painter.fillRect(swatch, partColour(part, theme));
        for (int hue = 0; hue < 4 && m_hasActivations && &part == m_parts.data(); ++hue)
            painter.fillRect(swatch.adjusted(0, 0, 0, -swatch.height() * hue / 4),
                             passColour(hue, Action::Kind::Forward, theme));
        const QRectF line(row.left() + 17, row.top(), row.width() - 17, std::min(16.0, row.height()));
        drawLabel(painter, line, Qt::AlignLeft, shown(part.name), Font::Body, theme.text);
        drawLabel(painter, line, Qt::AlignRight, shown(roundedBytes(part.bytes)), Font::Body, theme.text);
        if (withFormula)
            drawLabel(painter, line.translated(0, 15), Qt::AlignLeft, shown(part.formula), Font::Small, theme.muted);
        row.translate(0, row.height());
    }
    painter.fillRect(QRectF(row.left(), row.top() + 2, row.width(), 1), theme.muted);
    row = {row.left(), row.top() + 4, row.width(), 22};
    drawLabel(painter, row, Qt::AlignLeft, m_hasActivations ? "Peak, estimate" : "Without activations", Font::Title,
              theme.text);
    drawLabel(painter, row, Qt::AlignRight, "≈ " + shown(roundedBytes(m_peak)), Font::Title, theme.text);
    const QColor decided = m_fits.value_or(false) ? theme.good : theme.error;
    drawWrapped(painter, row.translated(0, 22), Qt::AlignLeft, m_verdict, Font::LabelStrong,
                m_fits.has_value() ? decided : theme.text);
    if (withCaveat)
        drawWrapped(painter, row.translated(0, 23 + verdict), Qt::AlignLeft, m_caveats.front(), Font::Small,
                    theme.muted);
}

Hit PeakPicture::hitTest(const QPointF&, const View&) const
{
    Hit hit;
    for (const MemoryPart& part : m_parts)
        hit.lines << shown(part.name + ": " + part.formula);
    hit.lines << m_caveats;
    return hit;
}

} // namespace shardscope
