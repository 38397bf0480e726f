#include "ui/pictures/overview/block_card.h"
#include "core/base/text.h"
#include "core/layout/explain.h"
#include "core/model/held_units.h"
#include "ui/pictures/band_marks.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"
#include <QFontMetricsF>
#include <QPainterPath>
#include <algorithm>

namespace shardscope {
namespace {

constexpr double cardHeader = 32;
constexpr double cardPadding = 13;
constexpr double matrixHeading = 32;
constexpr double leastSection = 118;
constexpr double leastColumn = 66;

/// The box of a region whose dimension 0 runs down, and whose last cut dimension runs across.
QRectF regionBox(const Sharding& tiles, const Region& region, const QRectF& box)
{
    const auto part = [&](std::size_t dim, double origin, double length) {
        const double scale = length / static_cast<double>(tiles.shape()[dim]);
        const Range range = region[dim].empty() ? Range() : Range{region[dim].front().begin, region[dim].back().end};
        return std::pair(origin + scale * static_cast<double>(range.begin),
                         scale * static_cast<double>(range.length()));
    };
    std::size_t across = region.size() - 1;
    while (across > 1 && tiles.layout().parts(across) == 1)
        --across;
    const auto [top, height] = part(0, box.top(), box.height());
    const auto [left, width] = across == 0 ? std::pair(box.left(), box.width()) : part(across, box.left(), box.width());
    return {left, top, width, height};
}

} // namespace

bool BlockCard::Matrix::enlarges() const
{
    return position && !bands.empty() && bands[0].hasUnits() && tiles.layout().parts(0) > 1
           && tiles.regionAt(*position)[0].size() == 1;
}

BlockCard::BlockCard(const ModelOutline& outline, const ModelOutline::Block& block, Rank rank)
    : m_title(shown(block.title()))
{
    const OpenedBlock opened = openBlock(outline, block, rank);
    m_rest = shown(opened.rest);
    for (const BlockSection& section : opened.sections) {
        const QString held = shown(section.held);
        const QString sentence = held.isEmpty() || !outline.model->provenance.knowsDevices()
                                     ? held
                                     : QString("Rank %1 holds ").arg(rank) + held;
        std::vector<Matrix>& matrices = m_sections.emplace_back(Section{sentence, held}).matrices;
        for (const std::size_t weight : section.weights) {
            const Parameter& parameter = outline.model->parameters[weight];
            const std::optional<Shape>& shape = parameter.tensor.shape;
            const Layout& layout = *outline.layoutOf(block, weight);
            matrices.push_back({static_cast<Index>(weight), shown(briefName(parameter.name)), shown(parameter.name),
                                shape ? shown(listText(*shape)) : "", shown(cutsText(layout)),
                                Sharding(layout.tiles(), shape.value_or(layout.smallestShape())),
                                bandsOf(*outline.model, parameter.name, shape), layout.mesh().positionOf(rank)});
        }
    }
}

BlockCard::Places BlockCard::placesIn(const QRectF& card, std::optional<Index> selected) const
{
    const QRectF room = card.adjusted(cardPadding, cardHeader, -cardPadding, 0);
    const auto placeOfSelected = [&](const Section& section) {
        return std::ranges::find(section.matrices, selected, &Matrix::item) - section.matrices.begin();
    };
    const Index count =
        std::min(std::ssize(m_sections), std::max<Index>(1, static_cast<Index>(room.height() / leastSection)));
    const Index chosen =
        std::ranges::find_if(
            m_sections, [&](const Section& section) { return placeOfSelected(section) < std::ssize(section.matrices); })
        - m_sections.begin();
    const Index first = chosen < std::ssize(m_sections) ? std::max<Index>(0, chosen - count + 1) : 0;

    Places places;
    for (const Section& section : m_sections)
        places.hidden += std::ssize(section.matrices);
    for (Index row = 0; row < count; ++row) {
        const Section& section = m_sections[first + row];
        const double height = room.height() / static_cast<double>(count);
        const QRectF whole(room.left(), room.top() + height * static_cast<double>(row), room.width(), height);
        places.sections.emplace_back(&section, whole);

        const auto fitting = std::max<Index>(1, static_cast<Index>((room.width() + 12) / (leastColumn + 12)));
        const Index shownCount = std::min(fitting, std::ssize(section.matrices));
        const Index skipped = first + row == chosen ? std::max<Index>(0, placeOfSelected(section) - shownCount + 1) : 0;
        const std::span matrices = std::span(section.matrices).subspan(skipped, shownCount);
        const auto enlarged = fitting > shownCount ? std::ranges::find_if(matrices, &Matrix::enlarges) : matrices.end();
        // The list of units is a quarter wider than a matrix, and has a wedge before it.
        const double shares = static_cast<double>(shownCount) + (enlarged != matrices.end() ? 1.45 : 0);
        const double pitch = (room.width() + 14) / shares;
        QRectF box = whole.adjusted(0, section.sentence.isEmpty() ? 8 : 30, 0, -10);
        box.setWidth(pitch - 14);
        for (auto matrix = matrices.begin(); matrix != matrices.end(); ++matrix, box.translate(pitch, 0)) {
            Cell& cell = places.cells.emplace_back(Cell{&*matrix, box});
            if (matrix == enlarged) {
                cell.enlarged = QRectF(box.left() + 1.2 * pitch, box.top(), 1.25 * pitch - 14, box.height());
                box.translate(1.45 * pitch, 0);
            }
        }
        places.hidden -= shownCount;
    }
    return places;
}

QRectF BlockCard::paintMatrix(QPainter& painter, const Matrix& matrix, const QRectF& box, const View& view)
{
    constexpr Index mostTiles = 128;
    const Theme& theme = *view.theme;
    const bool marked = matrix.item == view.selected || matrix.item == view.hovered;
    if (marked)
        drawRounded(painter, box.adjusted(-5, -2, 5, 5), 5,
                    matrix.item == view.selected ? theme.accentFill : theme.card);
    const QString shape = firstThatFits({matrix.shape, QString(matrix.shape).remove(' '),
                                         QString(matrix.shape).remove('[').remove(']').replace(", ", "×")},
                                        Font::MonoSmall, box.width() + 4);
    drawLabel(painter, {box.left(), box.top(), box.width() + 8, 15}, Qt::AlignLeft,
              QFontMetricsF(fontOf(Font::LabelStrong)).elidedText(matrix.name, Qt::ElideLeft, box.width() + 8),
              Font::LabelStrong, theme.text);
    drawLabel(painter, {box.left(), box.top() + 15, box.width() + 8, 14}, Qt::AlignLeft,
              matrix.shape.isEmpty()
                  ? firstThatFits({matrix.split, matrix.split.section(',', 0, 0)}, Font::Small, box.width() + 8)
                  : shape,
              matrix.shape.isEmpty() ? Font::Small : Font::MonoSmall, theme.muted);

    const QRectF whole = box.adjusted(0, matrixHeading, 0, 0);
    const Layout& layout = matrix.tiles.layout();
    const SliceColours colours(layout);
    const auto tileAt = [&](Position position) {
        return regionBox(matrix.tiles, matrix.tiles.regionAt(position), whole);
    };
    const auto gapped = [](const QRectF& tile) {
        return tile.adjusted(0, 0, tile.width() >= 7 ? -2 : 0, tile.height() >= 7 ? -2 : 0);
    };
    // Strided tiles interleave, which only the Layout page draws.
    const bool strided = std::ranges::any_of(layout.dims()[0], [](const Cut& cut) { return cut.bands > 1; });
    if (layout.sliceCount() > mostTiles || strided)
        painter.fillRect(whole, theme.border);
    if (strided) {
        drawLabel(painter, whole, Qt::AlignHCenter, "strided", Font::Small, theme.text);
        return {};
    }
    for (Index slice = 0; slice < layout.sliceCount() && layout.sliceCount() <= mostTiles; ++slice)
        painter.fillRect(gapped(tileAt(layout.firstHolder(slice))),
                         mix(QColor(colours.at(layout.firstHolder(slice))), theme.panel, 0.6));
    const QRectF own = matrix.position ? atLeast(gapped(tileAt(*matrix.position)), 2) : QRectF();
    if (matrix.position)
        painter.fillRect(own, QColor(colours.at(*matrix.position)));
    for (std::size_t dim = 0; dim < matrix.bands.size() && matrix.bands.size() <= 2; ++dim)
        paintBands(painter, matrix.bands[dim], dim == 0 ? Qt::Vertical : Qt::Horizontal, whole, gapped(whole), false);
    if (matrix.position && layout.sliceCount() > 1)
        drawRounded(painter, own.adjusted(-0.5, -0.5, 0.5, 0.5), 1.5, Qt::NoBrush, QPen(theme.text, 1.6));
    return own;
}

void BlockCard::paintEnlarged(QPainter& painter, const Matrix& matrix, const QRectF& tile, const QRectF& box,
                              const Theme& theme)
{
    const Range rows = matrix.tiles.regionAt(*matrix.position)[0].front();
    const QColor colour(SliceColours(matrix.tiles.layout()).at(*matrix.position));
    drawLabel(painter, {box.left(), box.top(), box.width(), 15}, Qt::AlignLeft,
              "its " + shown(countText(rows.length(), "row")), Font::LabelStrong, theme.text);
    drawLabel(painter, {box.left(), box.top() + 15, box.width() + 8, 14}, Qt::AlignLeft, shown(rangesText({rows})),
              Font::MonoSmall, theme.muted);
    const QRectF list = box.adjusted(0, matrixHeading, 0, -2);
    QPainterPath wedge;
    wedge.addPolygon(QPolygonF(
        {tile.topRight() + QPointF(2, 0), list.topLeft(), list.bottomLeft(), tile.bottomRight() + QPointF(2, 0)}));
    painter.fillPath(wedge, mix(colour, theme.panel, 0.86));

    // The first and the last units, with a gap between them if not all fit.
    const auto room = std::max<std::size_t>(3, static_cast<std::size_t>(list.height() / 14));
    std::vector<std::optional<Stripe>> stripes;
    Index place = rows.begin;
    for (; place < rows.end && stripes.size() < std::min<std::size_t>(room, 24); place = stripes.back()->range.end)
        stripes.emplace_back(matrix.bands[0].stripeAt(place));
    if (place < rows.end) {
        stripes.resize(std::min<std::size_t>(stripes.size(), 9));
        const std::size_t gap = (stripes.size() - 1) / 2;
        place = rows.end;
        for (std::size_t at = stripes.size() - 1; at > gap; place = stripes[at--]->range.begin)
            stripes[at] = matrix.bands[0].stripeAt(place - 1);
        stripes[gap].reset();
    }
    QRectF line(list.topLeft(), QSizeF(list.width(), list.height() / static_cast<double>(stripes.size())));
    for (const std::optional<Stripe>& stripe : stripes) {
        const QColor fill = stripe ? mix(colour, Qt::white, lightnessOf(stripe->unit)) : theme.panel;
        painter.fillRect(line.adjusted(0, 0, 0, -1), fill);
        const QRectF text = line.adjusted(7, 0, -7, -1);
        const QString label = stripe ? shown(labelOf(stripe->unit)) : QString();
        drawLabel(painter, text, Qt::AlignLeft, label, Font::LabelStrong, inkOn(fill));
        const QString number =
            stripe ? firstThatFits({stripeText(*stripe).mid(label.size()).trimmed(), QString::number(stripe->number)},
                                   Font::Small, text.width() - textWidth(label, Font::LabelStrong) - 4)
                   : "· · ·";
        drawLabel(painter, text, label.isEmpty() ? Qt::AlignHCenter : Qt::AlignRight, number, Font::Small,
                  stripe ? inkOn(fill) : theme.muted);
        line.translate(0, line.height());
    }
    drawRounded(painter, list, 1.5, Qt::NoBrush, QPen(theme.text, 1.6));
}

void BlockCard::paint(QPainter& painter, const QRectF& card, const View& view) const
{
    const Theme& theme = *view.theme;
    const Places places = placesIn(card, view.selected);
    drawRounded(painter, card.adjusted(0.5, 0.5, 0.5, 0.5), 6, Qt::NoBrush, QPen(theme.faint));
    const QRectF header(card.left() + cardPadding, card.top(), card.width() - 2 * cardPadding, cardHeader);
    drawLabel(painter, header, Qt::AlignLeft, m_title, Font::Strong, theme.text);
    const QString more = shown(countText(places.hidden, "more matrix", "more matrices"));
    const QStringList notes =
        places.hidden > 0 ? QStringList{more + ": press → to see them", more} : QStringList{m_rest};
    drawLabel(painter, header, Qt::AlignRight,
              firstThatFits(notes, Font::Small, header.width() - textWidth(m_title, Font::Strong) - 10), Font::Small,
              theme.muted);
    for (const auto& [section, box] : places.sections) {
        painter.fillRect(QRectF(card.left() + 1, box.top(), card.width() - 1, 1), theme.border);
        const QRectF line(box.left(), box.top() + 5, box.width() + 6, 20);
        const bool fits = textWidth(section->sentence, Font::Body) <= line.width();
        drawLabel(painter, line, Qt::AlignLeft, fits ? section->sentence : section->held,
                  fits ? Font::Body : Font::Label, theme.text);
    }
    for (const auto& [matrix, box, enlarged] : places.cells) {
        if (box.height() < matrixHeading + 8)
            continue;
        const QRectF tile = paintMatrix(painter, *matrix, box, view);
        if (!enlarged.isEmpty())
            paintEnlarged(painter, *matrix, tile, enlarged, theme);
    }
}

Hit BlockCard::hitTest(const QPointF& point, const QRectF& card, const View& view) const
{
    for (const auto& [matrix, box, enlarged] : placesIn(card, view.selected).cells) {
        if (!box.united(enlarged).contains(point))
            continue;
        Hit hit{.item = matrix->item,
                .lines = {matrix->fullName + ' ' + matrix->shape, matrix->split, shown(rowOrderText(matrix->bands))}};
        hit.lines.removeAll({});
        return hit;
    }
    return {};
}

} // namespace shardscope
