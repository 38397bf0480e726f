#include "ui/export/figure.h"

#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"
#include <algorithm>

namespace shardscope {
namespace {

constexpr double margin = 22;
constexpr double gap = 12;

void paintMark(QPainter& painter, const Figure::Key& key, const QRectF& box, const Theme& theme)
{
    using Mark = Figure::Key::Mark;
    switch (key.mark) {
    case Mark::None:
        break;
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

/// Text that is made smaller until it fits its box.
struct FittedText {
    FittedText() = default;
    FittedText(QString words, Font type, double largest, const QRectF& room)
        : text(std::move(words))
        , font(type)
        , scale(largest)
        , box(room)
    {
        const auto height = [&] { return scale * wrappedHeight(text, font, room.width() / scale); };
        while (height() > room.height() && scale > 0.05)
            scale *= 0.92;
        box.setHeight(height());
    }

    void paint(QPainter& painter, const QColor& colour) const
    {
        const SavedPainter saved(painter);
        painter.translate(box.topLeft());
        painter.scale(scale, scale);
        drawWrapped(painter, {{}, box.size() / scale}, Qt::AlignLeft, text, font, colour);
    }

    QString text;
    Font font = Font::Body;
    double scale = 1;
    QRectF box;
};

/// Where everything goes, in the sheet's own units.
struct Sheet {
    Sheet(const Figure& figure, const QSizeF& size, const QSizeF& least)
        : scale(std::min(size.width() / least.width(), size.height() / least.height()))
        , room(QRectF({}, size / scale).adjusted(margin, margin - 6, -margin, -margin + 8))
        , footer(room.left(), room.bottom() - 14, room.width(), 16)
    {
        if (figure.parts.isEmpty()) {
            placeWordsAlone(figure);
            return;
        }
        if (!figure.bare) {
            title = take(figure.title, Font::Headline, 1, 32, 1);
            subtitle = take(figure.subtitle, Font::Body, 1, 36, 0);
            room.setTop(room.top() + 6);
            caption = take(figure.caption, Font::Caption, 1.08, room.height() * 0.4, 10);
            placeLegend(figure);
        }
        if (figure.error)
            trouble = take((figure.steps > 0 ? "Not verified. " : "") + sentenceOf(*figure.error, false), Font::Body, 1,
                           60, 10);
    }

    FittedText take(const QString& text, Font font, double largest, double most, double after)
    {
        FittedText taken(text, font, largest, {room.topLeft(), QSizeF(room.width(), most)});
        room.setTop(text.isEmpty() ? room.top() : taken.box.bottom() + after);
        return taken;
    }

    void placeWordsAlone(const Figure& figure)
    {
        const double side = std::max(40.0, (room.width() - 940) / 2);
        room.adjust(side, 10, -side, -30);
        const double height = room.height();
        title = take(figure.title, Font::Headline, 1.7, height * 0.25, 22);
        caption = take(figure.caption, Font::Caption, 1.45, figure.failure ? height * 0.35 : room.height(), 22);
        if (figure.failure)
            trouble = take(sentenceOf(*figure.failure), Font::Caption, 1.2, room.height(), 0);
        for (FittedText* text : {&title, &caption, &trouble})
            text->box.translate(0, std::max(0.0, room.height()) * 0.48);
    }

    void placeLegend(const Figure& figure)
    {
        constexpr double lineHeight = 20;
        const double width = room.width() - textWidth(figure.footer, Font::Label);
        QPointF next;
        for (const Figure::Key& key : figure.legend) {
            if (const Figure::Part* owner = figure.part(key.panel);
                !key.panel.isEmpty() && (!owner || owner->place.isEmpty()))
                continue;
            const double length = textWidth(key.text, Font::Label) + (key.mark == Figure::Key::Mark::None ? 0 : 28);
            if (next.x() > 0 && next.x() + length + 16 > width)
                next = {0, next.y() + lineHeight};
            keys.append({&key, QRectF(next, QSizeF(length, 16))});
            next.rx() += length + 22;
        }
        if (keys.isEmpty() && figure.footer.isEmpty())
            return;
        room.setBottom(room.bottom() - next.y() - lineHeight - 4);
        for (auto& [key, box] : keys)
            box.translate(room.bottomLeft() + QPointF(0, 10));
    }

    QRectF boxOf(const Figure::Part& part) const
    {
        const QSizeF all = room.size() + QSizeF(gap, gap);
        return {room.left() + all.width() * part.place.left(), room.top() + all.height() * part.place.top(),
                all.width() * part.place.width() - gap, all.height() * part.place.height() - gap};
    }

    double scale;
    /// What is left for the panels.
    QRectF room;
    QRectF footer;
    FittedText title;
    FittedText subtitle;
    FittedText caption;
    FittedText trouble;
    QList<std::pair<const Figure::Key*, QRectF>> keys;
};

/// Before and after must be told apart even in a bare figure.
bool showsTitle(const Figure& figure, const Figure::Part& part)
{
    return !part.title.isEmpty() && (!figure.bare || part.time);
}

/// In the panel's own units, which start at its corner.
View viewOf(const Figure& figure, const Figure::Part& part, const QSizeF& box, const Theme& theme)
{
    const double edge = figure.bare ? 2 : 12;
    return {.frame = QRectF({}, box / part.scale).adjusted(edge, showsTitle(figure, part) ? 36 : edge, -edge, -edge),
            .theme = &theme,
            .time = part.time.value_or(figure.time)};
}

void paintPart(QPainter& painter, const Figure& figure, const Figure::Part& part, const QRectF& box, const Theme& theme)
{
    const SavedPainter saved(painter);
    if (!figure.bare)
        drawRounded(painter, box, 8, theme.panel, QPen(theme.border));
    painter.translate(box.topLeft().toPoint());
    painter.scale(part.scale, part.scale);
    const QRectF line(14, 8, box.width() / part.scale - 28, 22);
    if (showsTitle(figure, part)) {
        const Font font = textWidth(part.title, Font::Title) <= line.width() ? Font::Title : Font::LabelStrong;
        drawLabel(painter, line, Qt::AlignLeft, part.title, font, theme.text);
        drawLabel(painter, line, Qt::AlignRight,
                  firstThatFits({part.note}, Font::Label, line.width() - textWidth(part.title, font) - 16), Font::Label,
                  theme.muted);
    }
    if (const View view = viewOf(figure, part, box.size(), theme); view.frame.isValid())
        part.drawing.paint(painter, view);
}

} // namespace

const Figure::Part* Figure::part(const QString& name) const
{
    const auto found = std::ranges::find(parts, name, &Part::name);
    return found == parts.end() ? nullptr : &*found;
}

void paintFigure(QPainter& painter, const Figure& figure, const QSizeF& size, const Theme& theme, const QSizeF& sheet)
{
    const SavedPainter saved(painter);
    painter.fillRect(QRectF({}, size), theme.panel);
    const Sheet places(figure, size, sheet);
    painter.scale(places.scale, places.scale);
    places.title.paint(painter, theme.text);
    places.subtitle.paint(painter, theme.muted);
    places.caption.paint(painter, theme.text);
    places.trouble.paint(painter, theme.error);
    if (figure.parts.isEmpty() && !figure.title.isEmpty())
        painter.fillRect(places.title.box.adjusted(-26, 8, -places.title.box.width() - 20, -4), theme.accent);
    if (!figure.bare)
        drawLabel(painter, places.footer, Qt::AlignRight, figure.footer, Font::Label, theme.muted);
    const bool hasNumbers = std::ranges::any_of(figure.parts, [&](const Figure::Part& part) {
        const View view = viewOf(figure, part, places.boxOf(part).size(), theme);
        return part.drawing.showsNumbers && view.frame.isValid() && part.drawing.showsNumbers(view);
    });
    for (const auto& [key, box] : places.keys) {
        if (key->needsNumbers && !hasNumbers)
            continue;
        paintMark(painter, *key, {box.topLeft() + QPointF(1, 2), QSizeF(20, 12)}, theme);
        drawLabel(painter, box, Qt::AlignRight, key->text, Font::Label, theme.muted);
    }
    for (const Figure::Part& part : figure.parts) {
        if (!part.place.isEmpty())
            paintPart(painter, figure, part, places.boxOf(part), theme);
    }
}

std::pair<const Figure::Part*, Hit> hitFigure(const Figure& figure, const QPointF& point, const QSizeF& size,
                                              const QSizeF& sheet)
{
    const Sheet places(figure, size, sheet);
    for (const Figure::Part& part : figure.parts) {
        const QRectF box = places.boxOf(part);
        const View view = viewOf(figure, part, box.size(), currentTheme());
        const QPointF inside = (point / places.scale - box.topLeft().toPoint()) / part.scale;
        if (!part.place.isEmpty() && part.drawing.hitTest && view.frame.isValid() && view.frame.contains(inside))
            return {&part, part.drawing.hitTest(inside, view)};
    }
    return {};
}

} // namespace shardscope
