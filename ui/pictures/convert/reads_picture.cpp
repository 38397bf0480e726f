#include "ui/pictures/convert/reads_picture.h"

#include "core/base/text.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <cmath>
#include <ranges>

namespace shardscope {
namespace {

constexpr double topRoom = 32;
constexpr double bottomRoom = 24;

QRectF cellBox(const QRectF& content, Index rows, Index columns, Index row, Index column)
{
    const QSizeF size(content.width() / static_cast<double>(columns), content.height() / static_cast<double>(rows));
    return {content.topLeft()
                + QPointF(size.width() * static_cast<double>(column), size.height() * static_cast<double>(row)),
            size};
}

/// The cells between two coordinates.
Range cellsBetween(double from, double to, double start, double length, Index cells)
{
    const auto cellAt = [&](double at) {
        return std::clamp<Index>(static_cast<Index>((at - start) / length * static_cast<double>(cells)), 0, cells - 1);
    };
    return {cellAt(from), cellAt(to) + 1};
}

} // namespace

QString ReadsPicture::Edge::cellText(Index cell) const
{
    const Rank first = cell * perCell;
    const Rank last = std::min(first + perCell, ranks) - 1;
    return first == last ? QString("rank %1").arg(first) : QString("ranks %1-%2").arg(first).arg(last);
}

ReadsPicture::ReadsPicture(const Comparison& comparison, const Measure& measure, ReadMatrix matrix)
    : m_source{matrix.sources, matrix.sources / comparison.source.stages.count, matrix.sourcesPerCell,
               matrix.sourceCells}
    , m_target{comparison.target.devices(), comparison.target.stages.devicesEach, matrix.targetsPerCell,
               matrix.targetCells}
    , m_measure(measure)
    , m_sampled(matrix.sampled)
    , m_amounts(std::make_shared<const std::vector<double>>(std::move(matrix.amounts)))
    , m_highest(std::ranges::max(*m_amounts))
    , m_asked(m_source.cells)
{
}

std::shared_ptr<const ReadsPicture> ReadsPicture::marking(std::span<const Rank> asked) const
{
    auto marked = std::make_shared<ReadsPicture>(*this);
    for (const Rank rank : asked)
        marked->m_asked[rank / m_source.perCell] = true;
    return marked;
}

QString ReadsPicture::note() const
{
    if (m_source.perCell == 1 && m_target.perCell == 1)
        return m_measure.inBytes() ? "only what is needed" : "in tensors; shapes unknown";
    return QString("a cell is %1 × %2 ranks%3")
        .arg(m_target.perCell)
        .arg(m_source.perCell)
        .arg(m_sampled ? ", sampled" : "");
}

bool ReadsPicture::hasDot(Index row, Index column, const View& view) const
{
    return m_asked[column] && view.selected && *view.selected / m_target.perCell == row && amountAt(row, column) <= 0;
}

QColor ReadsPicture::colourOf(double amount, const Theme& theme) const
{
    // The least that is read must still stand out from nothing.
    return amount <= 0 ? theme.card : mix(theme.panel, theme.accent, 0.2 + 0.8 * amount / m_highest);
}

Placement ReadsPicture::placement(const View& view) const
{
    const double leftRoom = 24 + textWidth(QString::number(m_target.ranks - 1), Font::MonoSmall);
    const QRectF room = view.frame.adjusted(leftRoom, topRoom, -4, -bottomRoom);
    const QSizeF size(std::clamp(room.width(), 1.0, 110 * static_cast<double>(m_source.cells)),
                      std::clamp(room.height(), 1.0, 64 * static_cast<double>(m_target.cells)));
    return place(room, size, view);
}

double ReadsPicture::deepestZoom(const View& view) const
{
    const QRectF area = placement(view).area;
    return std::max(64 * static_cast<double>(m_source.cells) / std::max(1.0, area.width()),
                    20 * static_cast<double>(m_target.cells) / std::max(1.0, area.height()));
}

std::optional<QRectF> ReadsPicture::locate(Index item, const View& view) const
{
    if (item < 0 || item >= m_target.ranks)
        return std::nullopt;
    return cellBox(placement(view).content, m_target.cells, 1, item / m_target.perCell, 0);
}

std::optional<Index> ReadsPicture::neighbour(const QPoint& direction, const View& view) const
{
    const Rank rank = std::min(view.selected.value_or(0), m_target.ranks - 1);
    return std::clamp<Rank>(rank + direction.y() * m_target.perCell + direction.x(), 0, m_target.ranks - 1);
}

Hit ReadsPicture::hitTest(const QPointF& point, const View& view) const
{
    const auto [area, content] = placement(view);
    if (!area.intersected(content).contains(point))
        return {};
    const Index row = cellsBetween(point.y(), point.y(), content.top(), content.height(), m_target.cells).begin;
    const Index column = cellsBetween(point.x(), point.x(), content.left(), content.width(), m_source.cells).begin;
    const double amount = amountAt(row, column);
    return {.item = row * m_target.perCell,
            .lines = {"Target " + m_target.cellText(row),
                      QString("%1 from source %2")
                          .arg(amount > 0 ? (m_sampled ? "about " : "") + shown(m_measure.text(amount)) : "nothing",
                               m_source.cellText(column))}};
}

void ReadsPicture::paintCells(QPainter& painter, const Placement& where, const View& view) const
{
    const Theme& theme = *view.theme;
    const auto [area, content] = where;
    const Range rows = cellsBetween(area.top(), area.bottom(), content.top(), content.height(), m_target.cells);
    const Range columns = cellsBetween(area.left(), area.right(), content.left(), content.width(), m_source.cells);
    const QSizeF size = cellBox(content, m_target.cells, m_source.cells, 0, 0).size();
    const bool gaps = std::min(size.width(), size.height()) >= 7;
    const bool numbers = m_measure.inBytes() && size.height() >= 16 && size.width() >= 50;
    if (!gaps)
        painter.fillRect(content, theme.card);
    for (Index row = rows.begin; row < rows.end; ++row) {
        for (Index column = columns.begin; column < columns.end; ++column) {
            const double amount = amountAt(row, column);
            const bool dot = hasDot(row, column, view);
            if (amount <= 0 && !gaps && !dot)
                continue;
            const QRectF box = cellBox(content, m_target.cells, m_source.cells, row, column);
            const QColor fill = colourOf(amount, theme);
            painter.fillRect(gaps ? box.adjusted(0.5, 0.5, -0.5, -0.5) : atLeast(box, 1), fill);
            if (numbers && amount > 0)
                drawLabel(painter, box, Qt::AlignHCenter, shown(m_measure.text(amount)), Font::Small, inkOn(fill));
            else if (dot)
                drawDot(painter, box.center(), std::clamp(std::min(size.width(), size.height()) / 4, 0.8, 3.0),
                        theme.warning);
        }
    }
}

void ReadsPicture::paintEdge(QPainter& painter, const Placement& where, const Theme& theme,
                             Qt::Orientation orientation) const
{
    const bool across = orientation == Qt::Horizontal;
    const Edge& edge = across ? m_source : m_target;
    const QRectF seen = where.area.intersected(where.content);
    const double start = across ? where.content.left() : where.content.top();
    const double pitch = (across ? where.content.width() : where.content.height()) / static_cast<double>(edge.cells);
    const double low = across ? seen.left() : seen.top();
    const double high = across ? seen.right() : seen.bottom();
    const double widest = textWidth(QString::number(edge.ranks - 1), Font::MonoSmall);
    Index every = 1;
    while (pitch * static_cast<double>(every) < (across ? widest + 10 : 14) && every < edge.cells)
        every *= 2;
    for (Index cell = 0; cell < edge.cells; cell += every) {
        const double middle = start + pitch * (static_cast<double>(cell) + 0.5);
        if (middle >= low && middle <= high)
            drawLabel(painter,
                      across ? QRectF(middle - 40, seen.top() - 16, 80, 14)
                             : QRectF(seen.left() - 84, middle - 7, 80, 14),
                      across ? Qt::AlignHCenter : Qt::AlignRight, QString::number(cell * edge.perCell), Font::MonoSmall,
                      theme.muted);
    }
    const double stage = pitch * static_cast<double>(edge.perStage) / static_cast<double>(edge.perCell);
    for (Index number = 1; stage >= 8 && number < edge.ranks / edge.perStage; ++number) {
        if (const double at = std::round(start + stage * static_cast<double>(number)); at > low && at < high)
            painter.fillRect(across ? QRectF(at - 0.5, seen.top(), 1, seen.height())
                                    : QRectF(seen.left(), at - 0.5, seen.width(), 1),
                             theme.faint);
    }
    const QString title =
        QString(across ? "source rank" : "target rank")
        + (across && edge.ranks > edge.perStage ? ", in " + shown(countText(edge.ranks / edge.perStage, "stage")) : "");
    const SavedPainter saved(painter);
    painter.translate(across ? QPointF(seen.center().x(), seen.top() - 24)
                             : QPointF(seen.left() - widest - 16, seen.center().y()));
    painter.rotate(across ? 0 : -90);
    drawLabel(painter, {-120, -8, 240, 16}, Qt::AlignHCenter, title, Font::Small, theme.muted);
}

void ReadsPicture::paintScale(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    QRectF line(view.frame.left() + 4, view.frame.bottom() - 16, view.frame.width() - 4, 16);
    const auto write = [&](const QString& text) {
        drawLabel(painter, line, Qt::AlignLeft, text, Font::Small, theme.muted);
        line.setLeft(std::min(line.right(), line.left() + textWidth(text, Font::Small) + 16));
    };
    constexpr int shades = 5;
    for (int shade = 0; shade < shades; ++shade)
        painter.fillRect(QRectF(line.left() + 10 * shade, line.top() + 3, 10, 10),
                         colourOf(m_highest * (shade + 0.01) / (shades - 0.99), theme));
    line.setLeft(line.left() + 10 * shades + 6);
    write("up to " + shown(m_measure.text(m_highest)));
    const Index row = std::clamp<Rank>(view.selected.value_or(0), 0, m_target.ranks - 1) / m_target.perCell;
    if (std::ranges::none_of(std::views::iota(Index{0}, m_source.cells),
                             [&](Index column) { return hasDot(row, column, view); }))
        return;
    drawDot(painter, {line.left() + 3, line.center().y()}, 3, theme.warning);
    line.setLeft(line.left() + 11);
    write(firstThatFits({"not needed, but MindSpore asks for it", "MindSpore also asks", "MindSpore asks"}, Font::Small,
                        line.width()));
}

void ReadsPicture::paint(QPainter& painter, const View& view) const
{
    const Placement where = placement(view);
    {
        const SavedPainter saved(painter);
        painter.setClipRect(where.area.adjusted(-1, -1, 1, 1), Qt::IntersectClip);
        paintCells(painter, where, view);
        for (const auto& [item, colour] :
             {std::pair(view.hovered, view.theme->faint), {view.selected, view.theme->text}}) {
            if (const auto row = item ? locate(*item, view) : std::nullopt)
                drawRounded(painter, atLeast(*row, 4), 1, Qt::NoBrush, QPen(colour, row->height() < 7 ? 1 : 1.5));
        }
    }
    paintEdge(painter, where, *view.theme, Qt::Horizontal);
    paintEdge(painter, where, *view.theme, Qt::Vertical);
    paintScale(painter, view);
}

} // namespace shardscope
