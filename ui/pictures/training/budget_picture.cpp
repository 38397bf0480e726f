#include "ui/pictures/training/budget_picture.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {

BudgetPicture::BudgetPicture(const DrawnStep& step, Index stage, const QString& last)
    : m_parts(memoryParts(step.estimate, stage))
    , m_shown(std::ssize(m_parts))
    , m_capacity(step.estimate.cluster.capacity())
    , m_high(step.estimate.stages[stage].high.bytes())
    , m_range(std::max(m_capacity, step.estimate.stages[stage].peak()))
{
    const auto found = std::ranges::find(m_parts, last.toLower().toStdString(), &MemoryPart::key);
    m_stops = found != m_parts.end();
    m_shown = m_stops ? found - m_parts.begin() + 1 : m_shown;
}

void BudgetPicture::operator()(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const QRectF frame = view.frame.adjusted(4, 20, -4, 0);
    const double pitch = std::min(64.0, frame.height() / static_cast<double>(m_parts.size() + 1));
    double widest = 290;
    for (const MemoryPart& part : m_parts)
        widest = std::max(widest, textWidth(shown(part.formula), Font::Label) + 2);
    const double names = std::min(widest, frame.width() / 2);
    const QRectF track = frame.adjusted(names + 14, 0, -8, 0);
    const auto at = [&](double bytes) { return track.left() + track.width() * bytes / m_range; };
    double sum = 0;
    QRectF row(frame.topLeft(), QSizeF(names, pitch));
    const auto paintWords = [&](const QString& name, double bytes, const QString& note, const QColor& ink) {
        const QRectF line(row.left(), row.center().y() - (pitch >= 32 ? 17 : 9), row.width(), 18);
        drawLabel(painter, line, Qt::AlignLeft, name, Font::Title, theme.text);
        drawLabel(painter, line, Qt::AlignRight, shown(roundedBytes(bytes)), Font::Title, theme.text);
        drawLabel(painter, line.translated(0, 17), Qt::AlignLeft, pitch >= 32 ? note : "", Font::Label, ink);
    };
    const double lastRow = frame.top() + pitch * static_cast<double>(m_parts.size());
    for (const MemoryPart& part : std::span(m_parts).first(m_shown)) {
        paintWords(shown(part.name), part.bytes, shown(part.formula), theme.muted);
        for (const double top : {row.top(), lastRow})
            painter.fillRect(
                QRectF(at(sum), top + pitch * 0.18, std::max(1.0, at(sum + part.bytes) - at(sum) - 1), pitch * 0.64),
                partColour(part, theme));
        sum += part.bytes;
        row.translate(0, pitch);
    }
    row.moveTop(lastRow);
    painter.fillRect(QRectF(frame.left(), lastRow, frame.width(), 1), theme.border);
    const bool whole = m_shown == std::ssize(m_parts);
    const QString difference = shown(roundedBytes(std::abs(sum - m_capacity)));
    if (sum > m_capacity)
        paintWords(whole ? "Together" : "So far", sum, difference + " too much", theme.error);
    else if (whole && m_high > m_capacity)
        paintWords("Together", sum, "tight: a trainer may need up to " + shown(roundedBytes(m_high)), theme.warning);
    else
        paintWords(whole ? "Together" : "So far", sum,
                   whole ? "a trainer may need up to " + shown(roundedBytes(m_high)) : "about " + difference + " left",
                   theme.muted);
    drawLine(painter, {at(m_capacity), frame.top(), at(m_capacity), lastRow + pitch},
             QPen(theme.error, 1.5, Qt::DashLine));
    const QString label = "a device has " + shown(roundedBytes(m_capacity));
    const double width = textWidth(label, Font::LabelStrong);
    drawLabel(painter, {std::min(at(m_capacity) - width / 2, frame.right() - width), view.frame.top(), width, 18},
              Qt::AlignLeft, label, Font::LabelStrong, theme.error);
}

} // namespace shardscope
