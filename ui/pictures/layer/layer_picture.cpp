#include "ui/pictures/layer/layer_picture.h"

#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"

#include <algorithm>
#include <numbers>

namespace shardscope {
namespace {

using PieceKind = LayerRows::Piece::Kind;

constexpr Index mostStripes = 8;

void paintTermDots(QPainter& painter, const QRectF& box, Index terms, const Theme& theme)
{
    painter.fillRect(box, mix(theme.card, theme.border, 0.8));
    const Index count = std::min<Index>(terms, 4);
    const double pitch = std::min(10.0, box.width() / 4.4);
    for (Index term = 0; term < count; ++term)
        drawDot(painter, box.center() + QPointF((real(term) - real(count - 1) / 2) * pitch, 0), pitch * 0.38,
                hueColour(term));
}

/// `tokenParts` is into how many parts cp has cut the rows.
void paintHeld(QPainter& painter, const QRectF& box, const LayerTensor& tensor, Index tokenParts, const Theme& theme)
{
    const Index parts = std::min(tensor.parts, mostStripes);
    if (tensor.held == Held::Terms && parts > 1)
        return paintTermDots(painter, box, parts, theme);
    const bool isSplit = parts > 1 && tensor.held != Held::Whole;
    // After the dispatch, a rank has tokens from every rank of ep.
    const bool isMixed = !isSplit && tensor.expertRanks > 1;
    const Index own = isSplit && tensor.held == Held::Rows ? parts : 1;
    const Index rows = isMixed ? 3 : own * std::min(tokenParts, std::max<Index>(1, mostStripes / own));
    const Index across = isSplit && tensor.held == Held::Columns ? parts : 1;
    const Index columns = isMixed ? 4 : across;
    const QSizeF cell((box.width() + 1) / real(columns), (box.height() + 1) / real(rows));
    for (Index at = 0; at < rows * columns; ++at) {
        const auto [row, column] = std::div(at, columns);
        QColor colour = wholeColour();
        if (isMixed)
            colour = hueColour((at + row) % tensor.expertRanks);
        else if (isSplit)
            colour = hueColour(own > 1 ? row % own : column);
        else if (rows > 1 && tensor.parts == 1)
            colour = hueColour(row);
        painter.fillRect(QRectF(box.left() + cell.width() * real(column), box.top() + cell.height() * real(row),
                                cell.width() - 1, cell.height() - 1),
                         colour);
    }
}

/// `turn` is 1 when each block has been at every rank.
void paintRingIcon(QPainter& painter, const QPointF& centre, Index ranks, double turn, const QColor& line)
{
    constexpr double radius = 9;
    drawRounded(painter, {centre - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius)}, radius, Qt::NoBrush,
                QPen(line));
    const Index count = std::min(ranks, mostStripes);
    for (Index rank = 0; rank < count; ++rank) {
        const double angle = 2 * std::numbers::pi * (real(rank) + turn * real(count - 1)) / real(count);
        drawDot(painter, centre + radius * QPointF(std::sin(angle), -std::cos(angle)), 3.4, hueColour(rank));
    }
}

void drawPath(QPainter& painter, const QPolygonF& points, const QColor& colour)
{
    QPainterPath path;
    path.addPolygon(points);
    drawArrow(painter, path, colour, 1.1);
}

} // namespace

LayerPicture::LayerPicture(std::shared_ptr<const DrawnLayer> layer)
    : m_layer(std::move(layer))
    , m_rows(*m_layer)
{
}

void LayerPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const SavedPainter saved(painter);
    const double scale = m_rows.scaleIn(view.frame.size());
    painter.translate(view.frame.topLeft());
    painter.scale(scale, scale);
    for (const LayerRows::Row& row : m_rows.placedIn(view.frame.size())) {
        const bool isBlock = row.kind == LayerRows::Row::Kind::Block;
        const QRectF first = row.pieces.front().box;
        drawLabel(painter,
                  {row.box.left(), isBlock ? first.top() - 32 : first.top(), 200, isBlock ? 18 : first.height()},
                  Qt::AlignLeft, row.title, Font::Strong, theme.muted);
        paintLines(painter, row, theme);
        for (const auto* pieces : {&row.pieces, &row.above}) {
            for (const LayerRows::Piece& piece : *pieces) {
                if (piece.kind == PieceKind::Step || piece.kind == PieceKind::Beside)
                    paintStep(painter, piece, view);
                else
                    paintTensor(painter, piece, !isBlock || piece.kind == PieceKind::Weight, theme);
            }
        }
    }
}

void LayerPicture::paintLines(QPainter& painter, const LayerRows::Row& row, const Theme& theme) const
{
    const std::vector<LayerRows::Piece>& pieces = row.pieces;
    const double middle = pieces.front().box.center().y();
    for (std::size_t at = 1; at < pieces.size(); ++at) {
        // In a strip, an input begins another collective.
        if (pieces[at].kind != PieceKind::Input)
            drawPath(painter,
                     QList<QPointF>{{pieces[at - 1].box.right() + 1, middle}, {pieces[at].box.left() - 1, middle}},
                     theme.faint);
    }
    for (const LayerRows::Piece& piece : row.above) {
        const QRectF fed = pieces[piece.feeds].box;
        const QRectF own = piece.kind == PieceKind::Weight ? QRectF(piece.box.topLeft(), QSizeF(32, 29)) : piece.box;
        const double to = std::clamp(own.center().x(), fed.left() + 10, fed.right() - 10);
        drawPath(painter,
                 QList<QPointF>{{std::clamp(to, own.left() + 8, own.right() - 8), own.bottom()}, {to, fed.top()}},
                 theme.faint);
    }
    const auto plus = std::ranges::find(pieces, "+", &LayerRows::Piece::text);
    if (row.kind != LayerRows::Row::Kind::Block || m_layer->steps()[plus->step].block == LayerBlock::SharedExpert)
        return;
    const bool backward = m_layer->report().isBackward();
    const QRectF tensor = (backward ? pieces.back() : pieces.front()).box;
    const double low = tensor.bottom() + 37;
    QPolygonF residual({{tensor.center().x(), low - 7},
                        {tensor.center().x(), low},
                        {plus->box.center().x(), low},
                        {plus->box.center().x(), plus->box.bottom() + 1}});
    if (backward)
        std::ranges::reverse(residual);
    drawPath(painter, residual, theme.faint);
}

void LayerPicture::paintStep(QPainter& painter, const LayerRows::Piece& piece, const View& view) const
{
    const Theme& theme = *view.theme;
    const TimedStep& step = m_layer->steps()[piece.step];
    const bool isCurrent = piece.step == m_layer->current(view);
    const bool isFilled = isCurrent && step.collective;
    QColor fill = step.collective ? theme.accentFill : theme.card;
    QColor ink = step.collective ? theme.accent : theme.text;
    QPen outline(step.collective || piece.step == view.hovered ? theme.accent : theme.faint);
    if (isFilled)
        std::tie(fill, ink) = std::pair(theme.accent, theme.panel);
    else if (isCurrent)
        outline = QPen(theme.text, 2);
    drawRounded(painter, piece.box, step.collective || step.work == Work::Add ? 12 : 6, fill, outline);
    QRectF words = piece.box;
    if (piece.kind == PieceKind::Beside && step.axis == TrafficAxis::Cp) {
        paintRingIcon(painter, {words.left() + 20, words.center().y()}, step.group.size,
                      std::clamp(view.time - real(piece.step), 0.0, 1.0), ink);
        words.setLeft(words.left() + 30);
    }
    const double shift = piece.detail.isEmpty() ? 0 : 6.5;
    drawLabel(painter, words.translated(0, -shift), Qt::AlignHCenter, piece.text, Font::LabelStrong, ink);
    drawLabel(painter, words.translated(0, shift), Qt::AlignHCenter, piece.detail, Font::Small,
              isFilled ? ink : theme.muted);
}

void LayerPicture::paintTensor(QPainter& painter, const LayerRows::Piece& piece, bool inStrip, const Theme& theme) const
{
    const TimedStep& step = m_layer->steps()[piece.step];
    const LayerTensor& edge = piece.kind == PieceKind::Input ? step.before : step.after;
    const bool isWeight = piece.kind == PieceKind::Weight;
    const QRectF glyph = inStrip ? QRectF(piece.box.left(), piece.box.top() + 3, isWeight ? 32 : 30, 26) : piece.box;
    paintHeld(painter, glyph, isWeight ? *step.weight : edge, inStrip ? 1 : m_layer->report().degrees().cp, theme);
    const QRectF line = inStrip ? QRectF(glyph.right() + 6, glyph.top(), 200, 13)
                                : QRectF(glyph.center().x() - 100, glyph.bottom() + 2, 200, 13);
    const Qt::Alignment alignment = inStrip ? Qt::AlignLeft : Qt::AlignHCenter;
    drawLabel(painter, line, alignment, piece.text, Font::Small, theme.text);
    drawLabel(painter, line.translated(0, 13), alignment, piece.detail, Font::MonoSmall, theme.muted);
}

std::vector<std::pair<Index, QRectF>> LayerPicture::itemsIn(const View& view) const
{
    const double scale = m_rows.scaleIn(view.frame.size());
    const QTransform toView = QTransform::fromTranslate(view.frame.left(), view.frame.top()).scale(scale, scale);
    std::vector<std::pair<Index, QRectF>> items;
    for (const LayerRows::Row& row : m_rows.placedIn(view.frame.size())) {
        for (const auto* pieces : {&row.pieces, &row.above}) {
            for (const LayerRows::Piece& piece : *pieces) {
                if (piece.kind != PieceKind::Input && piece.kind != PieceKind::Result)
                    items.emplace_back(piece.step + (piece.kind == PieceKind::Weight ? DrawnLayer::firstWeight : 0),
                                       toView.mapRect(piece.box));
            }
        }
    }
    return items;
}

Hit LayerPicture::hitTest(const QPointF& point, const View& view) const
{
    for (const auto& [item, box] : itemsIn(view)) {
        if (box.contains(point))
            return m_layer->hitOf(item);
    }
    return {};
}

std::optional<QRectF> LayerPicture::locate(Index item, const View& view) const
{
    for (const auto& [own, box] : itemsIn(view)) {
        if (own == item)
            return box;
    }
    return std::nullopt;
}

std::optional<Index> LayerPicture::neighbour(const QPoint& direction, const View& view) const
{
    return m_layer->neighbour(direction, view);
}

} // namespace shardscope
