#include "ui/pictures/overview/key_figures.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {

KeyFigures::KeyFigures(std::vector<KeyFigure> figures)
    : m_figures(std::move(figures))
{
}

void KeyFigures::paint(QPainter& painter, const View& view) const
{
    const double width = view.frame.width() / static_cast<double>(m_figures.size());
    const double top = view.frame.center().y() - 31;
    double left = view.frame.left();
    for (const auto& [label, value, detail] : m_figures) {
        const double indent = left > view.frame.left() ? 14 : 2;
        if (left > view.frame.left())
            drawLine(painter, {left, top + 4, left, top + 58}, view.theme->border);
        const auto line = [&](double offset, double height) {
            return QRectF(left + indent, top + offset, width - indent - 4, height);
        };
        drawLabel(painter, line(0, 16), Qt::AlignLeft, shown(label), Font::Label, view.theme->muted);
        drawLabel(painter, line(16, 30), Qt::AlignLeft, shown(value),
                  textWidth(shown(value), Font::Headline) <= line(0, 0).width() ? Font::Headline : Font::Title,
                  view.theme->text);
        drawLabel(painter, line(46, 16), Qt::AlignLeft, shown(detail), Font::Small, view.theme->muted);
        left += width;
    }
}

Hit KeyFigures::hitTest(const QPointF& point, const View& view) const
{
    const double place = (point.x() - view.frame.left()) / view.frame.width() * static_cast<double>(m_figures.size());
    const KeyFigure& figure =
        m_figures[std::clamp<qsizetype>(static_cast<qsizetype>(place), 0, std::ssize(m_figures) - 1)];
    return {.lines = {shown(figure.label + ": " + figure.value), shown(figure.detail)}};
}

} // namespace shardscope
