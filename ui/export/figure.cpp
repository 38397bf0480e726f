#include "ui/export/figure.h"

#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"

namespace shardscope {
namespace {

constexpr double margin = 22;
constexpr double gap = 12;

void paintMark(QPainter& painter, const Figure::Key& key, const QRectF& box, const Theme& theme)
{
    using Mark = Figure::Key::Mark;
    switch (key.mark) {
    case Mark::Blocks:
        for (int hue = 0; hue < 4; ++hue)
            painter.fillRect(QRectF(box.left() + hue * box.width() / 4, box.top(), box.width() / 4, box.height()),
                             hueColour(hue));
        break;
    case Mark::Swatch:
        painter.fillRect(box, key.colour);
        break;
    case Mark::Outline:
    case Mark::Dashes:
        drawRounded(painter, box, 1, Qt::NoBrush,
                    QPen(theme.text, key.mark == Mark::Dashes ? 1.2 : 2,
                         key.mark == Mark::Dashes ? Qt::DashLine : Qt::SolidLine));
        break;
    case Mark::Stripes:
        painter.fillRect(box, hueColour(0));
        drawStripes(painter, box);
        break;
    case Mark::Badge:
        drawBadge(painter, {box.right() + 2, box.center().y()}, "×n", theme.border, theme.text);
        break;
    case Mark::Line:
        drawLine(painter, {box.left(), box.center().y(), box.right(), box.center().y()},
                 QPen(key.colour.isValid() ? key.colour : theme.text, 2));
        break;
    }
}

/// Takes its room from the bottom of `room`.
void paintLegend(QPainter& painter, const QList<Figure::Key>& legend, QRectF& room, const Theme& theme)
{
    constexpr double lineHeight = 20;
    QList<QPointF> places;
    QPointF next;
    for (const Figure::Key& key : legend) {
        const double width = textWidth(key.text, Font::Label) + 28;
        if (next.x() > 0 && next.x() + width > room.width())
            next = {0, next.y() + lineHeight};
        places << next;
        next.rx() += width + 22;
    }
    if (places.isEmpty())
        return;
    room.setBottom(room.bottom() - next.y() - lineHeight);
    for (qsizetype index = 0; index < legend.size(); ++index) {
        const QPointF corner = room.bottomLeft() + places[index] + QPointF(0, 6);
        paintMark(painter, legend[index], {corner + QPointF(1, 2), QSizeF(20, 12)}, theme);
        drawLabel(painter, {corner + QPointF(28, 0), QSizeF(room.right() - corner.x() - 28, 16)}, Qt::AlignLeft,
                  legend[index].text, Font::Label, theme.muted);
    }
    room.setBottom(room.bottom() - 4);
}

void paintPart(QPainter& painter, const Figure::Part& part, const QRectF& box, double time, const Theme& theme)
{
    drawRounded(painter, box, 8, theme.panel, QPen(theme.border));
    const QRectF line(box.left() + 14, box.top() + 8, box.width() - 28, 22);
    drawLabel(painter, line, Qt::AlignLeft, part.title, Font::Title, theme.text);
    const double free = line.width() - textWidth(part.title, Font::Title) - 16;
    drawLabel(painter, line, Qt::AlignRight, firstThatFits({part.note}, Font::Label, free), Font::Label, theme.muted);
    const QRectF frame = box.adjusted(12, part.title.isEmpty() ? 12 : 36, -12, -12);
    const SavedPainter saved(painter);
    if (frame.isValid())
        part.paint(painter, {.frame = frame, .theme = &theme, .time = time});
}

} // namespace

void paintFigure(QPainter& painter, const Figure& figure, const QSizeF& size, const Theme& theme, double logicalWidth)
{
    const SavedPainter saved(painter);
    painter.fillRect(QRectF({}, size), theme.panel);
    const double scale = std::min(size.width() / logicalWidth, size.height() / (logicalWidth * 9 / 16));
    painter.scale(scale, scale);
    QRectF room = QRectF({}, size / scale).adjusted(margin, margin - 6, -margin, -margin + 8);

    drawLabel(painter, {room.topLeft(), QSizeF(room.width(), 30)}, Qt::AlignLeft, figure.title, Font::Headline,
              theme.text);
    drawLabel(painter, {room.left(), room.top() + 30, room.width(), 20}, Qt::AlignLeft, figure.subtitle, Font::Body,
              theme.muted);
    room.setTop(room.top() + (figure.subtitle.isEmpty() ? 40 : 58));
    const auto paintNote = [&](const QString& text, Font font, const QColor& colour) {
        const double height = std::min(room.height() / 3, wrappedHeight(text, font, room.width()));
        drawWrapped(painter, room, Qt::AlignLeft, text, font, colour);
        room.setTop(room.top() + (text.isEmpty() ? 0 : height + 10));
    };
    paintNote(figure.caption.left(700), Font::Caption, theme.text);
    if (const auto& error = figure.failure ? figure.failure : figure.error)
        paintNote((figure.failure ? "" : "Not verified. ") + sentenceOf(*error, false), Font::Body, theme.error);
    paintLegend(painter, figure.legend, room, theme);

    room.adjust(0, 0, gap, gap);
    for (const Figure::Part& part : figure.parts) {
        const QRectF box(room.left() + room.width() * part.place.left(), room.top() + room.height() * part.place.top(),
                         room.width() * part.place.width() - gap, room.height() * part.place.height() - gap);
        paintPart(painter, part, box, figure.time, theme);
    }
}

} // namespace shardscope
