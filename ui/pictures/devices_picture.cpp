#include "ui/pictures/devices_picture.h"

#include "ui/pictures/cell_marks.h"
#include "ui/pictures/held_colours.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace shardscope {
namespace {

QRectF cardBox(const QRectF& cell)
{
    const double gap = std::clamp(std::min(cell.width(), cell.height()) * 0.035, 1.0, 4.0);
    return QRectF(cell.adjusted(gap, gap, -gap, -gap).toRect()).adjusted(0.5, 0.5, -0.5, -0.5);
}

/// Rows or columns that are painted as one, and their pixels.
struct Strip {
    Range cells;
    int begin = 0;
    int length = 0;
};

std::vector<Strip> stripsOf(const GridLine& line, std::pair<Index, Index> cells, double origin, double unit)
{
    const auto every = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::ceil(1.5 / unit))));
    std::vector<Strip> strips;
    for (Index cell = cells.first / every * every; cell < cells.second; cell += every) {
        const Index next = std::min(cell + every, line.cells);
        const int begin = qRound(origin + unit * line.offsetOf(cell));
        const double end = line.offsetOf(next - 1) + 1;
        // A gap of less than a pixel would show between some groups and not between others.
        const double gap = next < line.cells ? line.offsetOf(next) - end : 0;
        const int stop = qRound(origin + unit * (unit * gap < 1 ? end + gap : end));
        strips.push_back({{cell, next}, begin, stop - begin - (unit >= 6 ? 1 : 0)});
    }
    return strips;
}

} // namespace

/// The grid as one view shows it.
struct DevicesPicture::Sheet {
    Sheet(MeshGrid arranged, const View& view)
        : grid(std::move(arranged))
        , content(grid.placement(view).content)
        , visible(content & grid.area())
        , cell(grid.cellSize(content))
        , rows{rowAt(visible.top()), rowAt(visible.bottom()) + 1}
        , columns{columnAt(visible.left()), columnAt(visible.right()) + 1}
    {
    }

    Index rowAt(double y) const { return grid.rows().cellAt((y - content.top()) / cell.height()); }
    Index columnAt(double x) const { return grid.columns().cellAt((x - content.left()) / cell.width()); }
    QRectF boxOf(const Slot& slot) const
    {
        const auto [row, column] = grid.cellOf(slot);
        return grid.cellBox(row, column, content);
    }

    MeshGrid grid;
    QRectF content;
    QRectF visible;
    QSizeF cell;
    std::pair<Index, Index> rows;
    std::pair<Index, Index> columns;
};

DevicesPicture::DevicesPicture(Mesh mesh, std::vector<Index> stages, double tensorAspect, bool labelled)
    : m_mesh(std::move(mesh))
    , m_stages(std::move(stages))
    , m_tensorAspect(tensorAspect)
    , m_labelled(labelled)
{
}

DevicesPicture::DevicesPicture(Mesh mesh, std::vector<Index> stages, const ColouredTensor& tensor, bool labelled)
    : DevicesPicture(std::move(mesh), std::move(stages), tensor.plane().aspect(), labelled)
{
    m_plane = tensor.plane();
    m_slices = tensor.owners().layout().sliceCount();
}

DevicesPicture::Detail DevicesPicture::detailOf(const QSizeF& cell) const
{
    if (cell.width() >= 64 && cell.height() >= 72)
        return Detail::Cards;
    // Of so many slices, one is a mere dot in a small tensor. Its colour says more.
    if (std::min(m_slices, m_mesh.size()) > 64)
        return Detail::Pixels;
    if (cell.width() >= 36 && cell.height() >= 42)
        return Detail::NumberedCells;
    // So many cells would be slow to draw.
    const bool crowded = m_mesh.size() * std::ssize(m_stages) > 1024;
    return !crowded && std::min(cell.width(), cell.height()) >= 24 ? Detail::Cells : Detail::Pixels;
}

MeshGrid DevicesPicture::gridFor(const View& view) const
{
    const std::scoped_lock lock(m_arranging);
    if (!m_arranged || m_arranged->first != view.frame) {
        const double aspect = m_mesh.size() > 256 ? 1 : std::clamp(std::sqrt(m_tensorAspect) * 0.85, 0.7, 1.5);
        m_arranged.emplace(view.frame, MeshGrid(m_mesh, std::ssize(m_stages), aspect, view.frame, m_labelled));
    }
    return m_arranged->second;
}

Placement DevicesPicture::placement(const View& view) const
{
    const MeshGrid grid = gridFor(view);
    return grid.placement(view);
}

double DevicesPicture::deepestZoom(const View& view) const
{
    const MeshGrid grid = gridFor(view);
    const QSizeF cell = grid.cellSize(grid.placement({}).content);
    return std::max(1.0, 420 / std::max(1e-3, std::min(cell.width(), cell.height())));
}

QString DevicesPicture::widestNumber(Rank rank) const
{
    return QString::number(std::max(rank, m_mesh.size() * (m_stages.back() + 1) - 1)).fill('0');
}

bool DevicesPicture::namesEdges(const QRectF& cell) const
{
    return m_plane && !m_plane->names().empty() && cell.width() >= 80 && cell.height() >= 84;
}

QRectF DevicesPicture::tensorBox(const QRectF& cell) const
{
    const QRectF card = cardBox(cell);
    const auto inside = [&](double side, double top) {
        const double edge = namesEdges(cell) ? 17 : side;
        const QRectF area = card.adjusted(edge, top, -side, -edge);
        return QRectF((m_plane ? m_plane->boxIn(area, 1.45) : stretched(area, m_tensorAspect, 1.45)).toRect());
    };
    switch (detailOf(cell.size())) {
    case Detail::Cards:
        return inside(std::min(card.width(), card.height()) > 130 ? 10 : 5, card.height() > 130 ? 29 : 24);
    case Detail::NumberedCells:
        return inside(3, 15);
    case Detail::Cells:
        return inside(2, 2);
    case Detail::Pixels:
        break;
    }
    return cell;
}

bool DevicesPicture::showsNumbers(const View& view) const
{
    const Sheet sheet(gridFor(view), view);
    if (!m_plane || !m_plane->numbered() || detailOf(sheet.cell) == Detail::Pixels)
        return false;
    const QRectF facet = m_plane->facetBox(0, tensorBox({{}, sheet.cell}));
    const QSizeF cell(facet.width() / static_cast<double>(m_plane->columns()),
                      facet.height() / static_cast<double>(m_plane->rows()));
    return numberSize(cell, checkedProduct(m_plane->shape()) - 1) > 0;
}

void DevicesPicture::paint(QPainter& painter, const View& view) const
{
    const Sheet sheet(gridFor(view), view);
    if (sheet.visible.isEmpty())
        return;
    paintLabels(painter, sheet, true, view);
    paintLabels(painter, sheet, false, view);
    const SavedPainter saved(painter);
    if (view.zoom > 1)
        painter.setClipRect(sheet.grid.area(), Qt::IntersectClip);
    const bool pixels = detailOf(sheet.cell) == Detail::Pixels;
    const TensorBoxOf boxOf = [&](Rank rank) {
        const auto slot = slotOf(rank, view);
        return slot ? std::optional(tensorBox(sheet.boxOf(*slot))) : std::nullopt;
    };
    View below = view;
    below.covered = coveredAbove(boxOf, view);
    if (pixels)
        paintPixels(painter, sheet, view);
    if (pixels && sheet.cell.width() >= 40 && sheet.cell.height() >= 30)
        paintRanksOnPixels(painter, sheet, view);
    for (Index row = sheet.rows.first; row < sheet.rows.second && !pixels; ++row) {
        for (Index column = sheet.columns.first; column < sheet.columns.second; ++column) {
            if (const auto slot = sheet.grid.slotAt(row, column))
                paintDevice(painter, sheet.boxOf(*slot), rankAt(*slot, view), below);
        }
    }
    if (view.devicesPerHost > 0 && m_labelled && std::min(sheet.cell.width(), sheet.cell.height()) >= 12)
        paintHosts(painter, sheet, view);
    for (const auto& [rank, colour] :
         {std::pair(view.hovered, view.theme->accent), std::pair(view.selected, view.theme->text)}) {
        const auto slot = rank ? slotOf(*rank, view) : std::nullopt;
        if (!slot)
            continue;
        const QRectF box = pixels ? atLeast(sheet.boxOf(*slot), 9) : cardBox(sheet.boxOf(*slot));
        if (pixels)
            drawRounded(painter, box, 2, Qt::NoBrush, QPen(view.theme->panel, 5));
        drawRounded(painter, box, detailOf(sheet.cell) == Detail::Cards ? 7 : 2, Qt::NoBrush, QPen(colour, 2));
    }
    paintAbove(painter, boxOf, view);
}

void DevicesPicture::paintLabels(QPainter& painter, const Sheet& sheet, bool across, const View& view) const
{
    const GridLine& line = across ? sheet.grid.columns() : sheet.grid.rows();
    const auto [firstCell, endCell] = across ? sheet.columns : sheet.rows;
    const double unit = across ? sheet.cell.width() : sheet.cell.height();
    const double origin = across ? sheet.content.left() : sheet.content.top();
    const double low = across ? sheet.visible.left() : sheet.visible.top();
    const double high = across ? sheet.visible.right() : sheet.visible.bottom();
    double edge = across ? sheet.visible.top() : sheet.visible.left();
    for (Index depth = std::min(MeshGrid::labelledLevels, std::ssize(line.levels)); depth-- > 0;) {
        const GridLine::Level& level = line.levels[depth];
        const double thickness = across ? MeshGrid::labelHeight : MeshGrid::labelWidth(level);
        const double needed = across ? MeshGrid::labelWidth(level) : 16;
        const double length = unit * static_cast<double>(level.span);
        Index every = 1;
        while (length * static_cast<double>(every) < needed)
            every *= 2;
        edge -= thickness;
        if (every >= level.groups && every > 1)
            continue;
        double free = low - needed;
        for (Index group = firstCell / level.span; group * level.span < endCell; ++group) {
            const Index first = group % level.groups * level.step;
            if (group % level.groups % every != 0)
                continue;
            const double begin = std::max(low, origin + unit * line.offsetOf(group * level.span));
            const double end = std::min(high, origin + unit * (line.offsetOf((group + 1) * level.span - 1) + 1));
            const double middle = std::clamp((begin + end) / 2, low + std::min(needed, high - low) / 2,
                                             high - std::min(needed, high - low) / 2 + 1e-6);
            if (middle - needed / 2 < free - 1 || end <= begin)
                continue;
            free = middle + needed / 2;
            const bool stage = level.name.isEmpty();
            QString text = stage ? QString("stage %1").arg(m_stages[first]) : level.name + '=' + QString::number(first);
            if (level.step > 1 && first + 1 < level.axisSize)
                text += QString("…%1").arg(std::min(first + level.step, level.axisSize) - 1);
            const QRectF box = across ? QRectF(middle - needed / 2, edge, needed, thickness - 2)
                                      : QRectF(edge, middle - 8, thickness - 7, 16);
            drawLabel(painter, box, across ? Qt::AlignHCenter : Qt::AlignRight, text,
                      stage ? Font::LabelStrong : Font::Label, stage ? view.theme->text : view.theme->muted);
            if (level.span > 1 && end - begin > 12) {
                const double at = std::round(edge + thickness) - 1.5;
                drawLine(painter,
                         across ? QLineF(begin + 4, at, end - 4, at) : QLineF(at - 1, begin + 4, at - 1, end - 4),
                         QPen(view.theme->faint));
            }
        }
    }
}

void DevicesPicture::paintPixels(QPainter& painter, const Sheet& sheet, const View& view) const
{
    // A pixel has the mean colour of its devices. If one stood for its neighbours, whole slices would vanish.
    constexpr Index mostSampled = Index{1} << 18;
    const auto colourOf = pixelColours(view);
    const auto columns = stripsOf(sheet.grid.columns(), sheet.columns, sheet.content.left(), sheet.cell.width());
    const Index devices = (sheet.rows.second - sheet.rows.first) * (sheet.columns.second - sheet.columns.first);
    const Index stride = ceilDiv(devices, mostSampled) | 1; // odd, since most axes are powers of two
    const auto rows = stripsOf(sheet.grid.rows(), sheet.rows, sheet.content.top(), sheet.cell.height());
    std::optional<TileFills> fills(std::in_place, painter);
    for (const Strip& row : rows) {
        QRect run;
        QRgb runColour = 0;
        for (const Strip& column : columns) {
            ColourMean mean;
            for (Index down = row.cells.begin; down < row.cells.end; down += stride) {
                for (Index across = column.cells.begin; across < column.cells.end; ++across) {
                    if (const auto slot = sheet.grid.slotAt(down, across))
                        mean.add(colourOf(*slot));
                }
            }
            if (!mean.empty() && !run.isEmpty() && mean.value() == runColour) {
                run.setRight(column.begin + column.length - 1);
                continue;
            }
            fills->add(run, runColour);
            run = mean.empty() ? QRect() : QRect(column.begin, row.begin, column.length, row.length);
            runColour = mean.empty() ? 0 : mean.value();
        }
        fills->add(run, runColour);
    }
    fills.reset();
    // A run of one colour covers the gaps between its columns, so they are drawn on top.
    for (std::size_t next = 1; next < columns.size() && !rows.empty(); ++next) {
        const int left = columns[next - 1].begin + columns[next - 1].length;
        const int bottom = rows.back().begin + rows.back().length;
        if (left < columns[next].begin)
            painter.fillRect(left, rows.front().begin, columns[next].begin - left, bottom - rows.front().begin,
                             view.theme->panel);
    }
}

void DevicesPicture::paintRanksOnPixels(QPainter& painter, const Sheet& sheet, const View& view) const
{
    if (textWidth(widestNumber(), Font::Small) > sheet.cell.width() - 2)
        return;
    const auto colourOf = pixelColours(view);
    for (Index row = sheet.rows.first; row < sheet.rows.second; ++row) {
        for (Index column = sheet.columns.first; column < sheet.columns.second; ++column) {
            if (const auto slot = sheet.grid.slotAt(row, column))
                drawLabel(painter, sheet.boxOf(*slot), Qt::AlignHCenter,
                          cardOf(rankAt(*slot, view), view).titles.back(), Font::Small, inkOn(colourOf(*slot)));
        }
    }
}

void DevicesPicture::paintDevice(QPainter& painter, const QRectF& cell, Rank rank, const View& view) const
{
    const Theme& theme = *view.theme;
    const Detail detail = detailOf(cell.size());
    const QRectF box = cardBox(cell);
    const bool marked = view.hovered && goesWithHovered(rank, view);
    if (detail == Detail::Cards)
        drawCard(painter, box, marked ? theme.accentFill : theme.card, marked ? theme.accent : theme.border);
    else
        painter.fillRect(box, marked ? mix(theme.accentFill, theme.accent, 0.4) : theme.card);
    const QRectF tensor = tensorBox(cell);
    paintTensor(painter, tensor, rank, view);
    if (const auto dim = namesEdges(cell) ? m_plane->rowDim() : std::nullopt)
        drawUpwards(painter, QRectF(tensor.left() - 16, tensor.top(), 14, tensor.height()).adjusted(0, -6, 0, 6),
                    shown(dimText(m_plane->names(), *dim)), Font::Small, theme.muted);
    if (const auto dim = namesEdges(cell) ? m_plane->columnDim() : std::nullopt)
        drawLabel(painter, {tensor.center().x() - box.width() / 2 + 8, tensor.bottom() + 1, box.width() - 16, 14},
                  Qt::AlignHCenter, shown(dimText(m_plane->names(), *dim)), Font::Small, theme.muted);
    if (detail == Detail::Cells)
        return;

    const Card card = cardOf(rank, view);
    if (detail == Detail::NumberedCells) {
        const QRectF line(box.left(), box.top() + 1, box.width(), 13);
        drawLabel(painter, line, Qt::AlignHCenter, firstThatFits({card.titles.back()}, Font::Small, line.width()),
                  Font::Small, theme.muted);
        return;
    }
    const double margin = box.width() > 110 ? 9 : 6;
    QRectF line(box.left() + margin, box.top() + (box.height() > 130 ? 6 : 4), box.width() - 2 * margin, 17);
    const double badgeWidth = card.badge.isEmpty() ? 0 : textWidth(card.badge, Font::Small) + 13;
    const QString title = firstThatFits(card.titles, Font::LabelStrong, line.width() - badgeWidth);
    drawLabel(painter, line, Qt::AlignLeft, title.isEmpty() ? card.titles.back() : title, Font::LabelStrong,
              card.idle ? theme.muted : theme.text);
    if (title.isEmpty())
        return;
    if (badgeWidth > 0)
        drawBadge(painter, {line.right() + 2, line.center().y()}, card.badge, theme.border, theme.text);
    // Every card leaves room for the widest number, so that none has a note that its neighbours lack.
    const QString widest = QString(title).replace(QString::number(rank), widestNumber(rank));
    line.adjust(textWidth(widest, Font::LabelStrong) + 6, 0, -badgeWidth, 0);
    if (card.terms.of > 1)
        return paintTermChips(painter, line, Qt::AlignRight, card.terms, theme);
    drawLabel(painter, line, Qt::AlignRight, firstThatFits(card.notes, Font::Small, line.width()), Font::Small,
              theme.muted);
}

void DevicesPicture::paintHosts(QPainter& painter, const Sheet& sheet, const View& view) const
{
    // A host is outlined as runs of cells, joined downwards where they line up.
    std::map<Index, std::vector<QRectF>> outlines;
    for (Index row = sheet.rows.first; row < sheet.rows.second; ++row) {
        std::vector<std::pair<Index, QRectF>> runs;
        for (Index column = sheet.columns.first; column < sheet.columns.second; ++column) {
            const auto slot = sheet.grid.slotAt(row, column);
            const Index host = slot ? rankAt(*slot, view) / view.devicesPerHost : 0;
            if (slot && !runs.empty() && runs.back().first == host)
                runs.back().second |= sheet.boxOf(*slot);
            else if (slot)
                runs.emplace_back(host, sheet.boxOf(*slot));
        }
        for (const auto& [host, run] : runs) {
            std::vector<QRectF>& boxes = outlines[host];
            if (!boxes.empty() && std::abs(boxes.back().left() - run.left()) < 1
                && std::abs(boxes.back().right() - run.right()) < 1
                && run.top() - boxes.back().bottom() < run.height() / 2)
                boxes.back() |= run;
            else
                boxes.push_back(run);
        }
    }
    if (m_mesh.size() * std::ssize(m_stages) <= view.devicesPerHost)
        return;
    const bool cards = detailOf(sheet.cell) == Detail::Cards;
    for (const auto& [host, boxes] : outlines) {
        for (const QRectF& box : boxes) {
            if (cards) {
                drawRounded(painter, box.adjusted(1, 1, -1, -1), 9, Qt::NoBrush, QPen(view.theme->muted, 1));
            } else {
                painter.setPen(view.theme->muted);
                painter.setBrush(Qt::NoBrush);
                painter.drawRect(box);
            }
        }
        if (cards)
            drawBadge(painter, boxes.back().bottomRight() - QPointF(10, 7), QString("host %1").arg(host),
                      view.theme->muted, view.theme->panel);
    }
}

Hit DevicesPicture::hitTest(const QPointF& point, const View& view) const
{
    const Sheet sheet(gridFor(view), view);
    const auto slot = sheet.visible.contains(point)
                          ? sheet.grid.slotAt(sheet.rowAt(point.y()), sheet.columnAt(point.x()))
                          : std::nullopt;
    if (!slot)
        return {};
    const Rank rank = rankAt(*slot, view);
    return {.item = rank, .lines = describe(rank, view)};
}

std::optional<QRectF> DevicesPicture::locate(Index rank, const View& view) const
{
    const auto slot = slotOf(rank, view);
    return slot ? std::optional(Sheet(gridFor(view), view).boxOf(*slot)) : std::nullopt;
}

std::optional<Index> DevicesPicture::neighbour(const QPoint& direction, const View& view) const
{
    const MeshGrid grid = gridFor(view);
    const auto [row, column] = grid.cellOf(view.selected ? slotOf(*view.selected, view).value_or(Slot()) : Slot());
    const auto slot = grid.slotAt(std::clamp<Index>(row + direction.y(), 0, grid.rows().cells - 1),
                                  std::clamp<Index>(column + direction.x(), 0, grid.columns().cells - 1));
    return slot ? std::optional(rankAt(*slot, view)) : std::nullopt;
}

} // namespace shardscope
