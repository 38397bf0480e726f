#include "ui/export/panels.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double largestType = 1.5;
/// Of the width, for the panels that are shown only on request.
constexpr double requestedShare = 0.45;

/// Each panel takes the free room above and below it, or else that to its left and right.
void growPanels(QList<Figure::Part>& parts, Qt::Orientation way)
{
    constexpr double slack = 1e-6;
    const auto turned = [way](const QRectF& box) {
        return way == Qt::Vertical ? box : QRectF(box.topLeft().transposed(), box.size().transposed());
    };
    for (Figure::Part& part : parts) {
        const QRectF own = turned(part.place);
        QRectF grown(own.left(), 0, own.width(), 1);
        for (const Figure::Part& other : std::as_const(parts)) {
            const QRectF box = turned(other.place);
            if (&other == &part || box.left() > own.right() - slack || box.right() < own.left() + slack)
                continue;
            if (box.top() < own.top())
                grown.setTop(std::max(grown.top(), box.bottom()));
            else
                grown.setBottom(std::min(grown.bottom(), box.top()));
        }
        part.place = turned(grown);
    }
}

Finding unknownPanel(const Figure& figure, const QString& name)
{
    return {.code = "panel-unknown",
            .message = "there is no panel called \"" + name.toStdString() + "\" here",
            .remedy = "Use " + panelNames(figure).join(", ").toStdString() + '.'};
}

} // namespace

QStringList panelNames(const Figure& figure)
{
    QStringList names;
    for (const Figure::Part& part : figure.parts)
        names << part.name;
    return figure.parts.isEmpty() ? names : names << "subtitle";
}

Figure withPanels(Figure figure, const QStringList& names)
{
    if (names.isEmpty() || figure.parts.isEmpty())
        return figure;
    QList<Figure::Part> usual;
    QList<Figure::Part> requested;
    for (const QString& name : names) {
        if (!panelNames(figure).contains(name) && !figure.removedPanels.contains(name))
            return {.title = figure.title, .caption = figure.caption, .failure = unknownPanel(figure, name)};
    }
    for (const Figure::Part& part : std::as_const(figure.parts)) {
        if (names.contains(part.name))
            (part.place.isEmpty() ? requested : usual) << part;
    }
    if (usual.isEmpty() && requested.isEmpty())
        return figure;
    growPanels(usual, Qt::Vertical);
    growPanels(usual, Qt::Horizontal);
    double left = 1 - requestedShare;
    if (usual.isEmpty())
        left = 0;
    else if (requested.isEmpty())
        left = 1;
    for (Figure::Part& part : usual) {
        const QRectF before = figure.part(part.name)->place;
        part.place = QTransform::fromScale(left, 1).mapRect(part.place);
        part.scale = std::clamp(std::min(part.place.width() / before.width(), part.place.height() / before.height()),
                                1.0, largestType);
    }
    const double height = 1 / static_cast<double>(std::max<qsizetype>(1, requested.size()));
    for (qsizetype row = 0; row < requested.size(); ++row)
        requested[row].place = {left, height * static_cast<double>(row), 1 - left, height};
    figure.parts = usual + requested;
    figure.main = *std::ranges::find_if(names, [&](const QString& name) { return figure.part(name) != nullptr; });
    if (!names.contains("subtitle"))
        figure.subtitle.clear();
    return figure;
}

Figure beforeAndAfter(const Figure& before, Figure after)
{
    const auto later = std::ranges::find(after.parts, after.main, &Figure::Part::name);
    if (later == after.parts.end() || before.part(after.main) == nullptr)
        return after;
    Figure::Part earlier = *before.part(after.main);
    QRectF half = later->place;
    const bool beside = after.still == Figure::Still::SideBySide || half.height() < 0.9;
    half.setSize(beside ? QSizeF(half.width() / 2, half.height()) : QSizeF(half.width(), half.height() / 2));
    earlier.place = half;
    earlier.time = before.time;
    earlier.title = "Before";
    earlier.note.clear();
    later->place = half.translated(beside ? half.width() : 0, beside ? 0 : half.height());
    later->time = after.time;
    later->title = "After";
    earlier.scale = later->scale = 1;
    after.parts << earlier;
    return after;
}

} // namespace shardscope
