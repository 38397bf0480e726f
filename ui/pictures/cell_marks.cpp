#include "ui/pictures/cell_marks.h"

#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double chipPitch = 15;

bool chipsFit(const Terms& terms, double room)
{
    return terms.areListed() && chipPitch * static_cast<double>(terms.of) <= room;
}

QString shareText(const Terms& terms)
{
    return QString("%1/%2").arg(terms.count).arg(terms.of);
}

} // namespace

int numberSize(const QSizeF& cell, Index largest)
{
    const auto digits = static_cast<double>(QString::number(largest).size());
    // Large cells get numbers that can be read from the back of a room.
    const double most = std::clamp(std::min(cell.width(), cell.height()) * 0.36, 15.0, 24.0);
    const double size = std::min({cell.height() * 0.72, (cell.width() - 2) / (0.62 * digits + 0.2), most});
    return size >= 8 ? static_cast<int>(size) : 0;
}

void drawNumber(QPainter& painter, const QRectF& cell, Index number, int size, const QColor& ink)
{
    if (painter.font().pixelSize() != size || painter.font().family() != fontOf(Font::Mono).family()) {
        QFont font = fontOf(Font::Mono);
        font.setPixelSize(size);
        painter.setFont(font);
    }
    painter.setPen(ink);
    painter.drawText(cell, Qt::AlignCenter | Qt::TextDontClip, QString::number(number));
}

QString numbersText(const Layout& layout)
{
    return layout.partialAxes().empty() ? "The numbers in cells are positions, not values."
                                        : "The numbers on devices are made-up values.";
}

QColor colourOfTerms(const Terms& terms)
{
    return terms.count == 1 ? hueColour(terms.first) : mix(wholeColour(), Qt::white, 0.5);
}

QRectF paintTerms(QPainter& painter, const QRectF& box, const Terms& terms)
{
    painter.fillRect(box, colourOfTerms(terms));
    if (terms.count == 1 || !terms.areListed() || box.height() < 8)
        return box;
    const double height = std::min(3.0, std::min(10.0, box.height() / 4) / static_cast<double>(terms.count));
    QRectF stripe(box.left(), box.bottom() - height * static_cast<double>(terms.count), box.width(), height);
    for (Index term = 0; term < terms.of; ++term) {
        if (terms.listed[term]) {
            painter.fillRect(stripe, hueColour(term));
            stripe.translate(0, height);
        }
    }
    return box.adjusted(0, 0, 0, -height * static_cast<double>(terms.count));
}

double termChipsWidth(const Terms& terms, double room)
{
    const double text = textWidth(shareText(terms), Font::Small);
    if (chipsFit(terms, room))
        return chipPitch * static_cast<double>(terms.of);
    if (text <= room)
        return text;
    return 0;
}

void paintTermChips(QPainter& painter, const QRectF& room, Qt::Alignment alignment, const Terms& terms,
                    const Theme& theme)
{
    if (!chipsFit(terms, room.width()))
        return drawLabel(painter, room, alignment, firstThatFits({shareText(terms)}, Font::Small, room.width()),
                         Font::Small, theme.muted);
    const double free = room.width() - termChipsWidth(terms, room.width());
    const double indent = alignment == Qt::AlignRight ? free : free / 2;
    QRectF chip(room.left() + (alignment == Qt::AlignLeft ? 0 : indent), room.center().y() - 7, 14, 14);
    for (Index term = 0; term < terms.of; ++term, chip.translate(chipPitch, 0)) {
        if (terms.listed[term]) {
            drawRounded(painter, chip, 3, hueColour(term));
            drawNumber(painter, chip, term, term < 10 ? 10 : 9, inkOn(hueColour(term)));
        } else {
            drawRounded(painter, chip.adjusted(0.5, 0.5, -0.5, -0.5), 3, theme.panel, QPen(theme.border));
        }
    }
}

} // namespace shardscope
