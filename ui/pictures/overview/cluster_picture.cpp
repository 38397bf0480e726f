#include "ui/pictures/overview/cluster_picture.h"
#include "core/base/text.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"
#include <QImage>
#include <algorithm>
#include <array>
#include <cmath>

namespace shardscope {
namespace {

constexpr double calloutWidth = 146;
/// Between racks, in devices.
constexpr double rackGap = 0.6;
constexpr double largestPitch = 104;

/// Each axis has its own kind of line, which its description repeats.
QPen groupPen(std::size_t axis, bool chosen, const Theme& theme)
{
    constexpr std::array styles{Qt::SolidLine, Qt::DotLine, Qt::DashLine, Qt::DashDotLine, Qt::DashDotDotLine};
    return chosen ? QPen(theme.text, 2) : QPen(theme.muted, 1.1, styles[axis % styles.size()]);
}

double countOf(Index count)
{
    return static_cast<double>(count);
}

/// "tp 2", or "ax0=2" where the name has a number of its own.
QString coordinateText(const JobAxis& axis, Rank rank)
{
    const bool isNumbered = !axis.name.empty() && isDigit(axis.name.back());
    return shown(axis.name) + (isNumbered ? '=' : ' ') + QString::number(axis.axis.coordinateAt(rank));
}

} // namespace

double ClusterPicture::Grid::rackPitch() const
{
    return pitch.width() * (countOf(width) + rackGap);
}

QRectF ClusterPicture::Grid::cellOf(Rank rank) const
{
    const Index row = rank / width;
    return {placed.content.topLeft()
                + QPointF(rackPitch() * countOf(row / rowsPerRack) + pitch.width() * countOf(rank % width),
                          pitch.height() * countOf(row % rowsPerRack)),
            pitch};
}

ClusterPicture::ClusterPicture(Stages stages, std::vector<JobAxis> axes, std::size_t marked, const Layout& layout)
    : m_stages(stages)
    , m_axes(std::move(axes))
    , m_marked(marked)
    , m_colours(layout)
{
}

ClusterPicture::Grid ClusterPicture::gridOf(const View& view) const
{
    const Index devices = m_stages.devices();
    const Index perHost = std::min(devices, view.devicesPerHost > 0 ? view.devicesPerHost : 8);
    const QRectF frame = view.frame.adjusted(0, 20, m_axes.empty() ? 0 : -calloutWidth, -2);
    Grid best;
    QRectF bestArea;
    const auto consider = [&](Index width, Index rowsPerRack, double bonus) {
        const Index racks = ceilDiv(ceilDiv(devices, width), rowsPerRack);
        const double labels = m_stages.count > 1 ? 80 : 54;
        QRectF area = frame.adjusted(racks > 1 ? 0 : labels, 0, -8, 0);
        area.setSize(area.size().expandedTo({8, 8}));
        const double across = area.width() / (countOf(racks) * (countOf(width) + rackGap) - rackGap);
        const double down = area.height() / countOf(rowsPerRack);
        const double side = std::min({across, down, largestPitch});
        // Devices need not be square, but their smaller side counts.
        if (side * bonus > best.score) {
            best = {
                perHost,     width,
                rowsPerRack, racks,
                {},          {std::min({across, 1.7 * side, largestPitch}), std::min({down, 1.7 * side, largestPitch})},
                side * bonus};
            bestArea = area;
        }
    };
    for (const Index width : {perHost, m_axes.empty() ? perHost : m_axes.front().axis.size}) {
        if (perHost % width != 0 || (width != perHost && devices > 4 * perHost))
            continue;
        // One rack has room for labels, and racks that end with a stage can be named.
        const Index rows = ceilDiv(devices, width);
        consider(width, rows, width == perHost ? 1.6 : 1.7);
        const Index ofStage = m_stages.devicesEach % width == 0 ? m_stages.devicesEach / width : rows;
        for (Index perRack = 1; width == perHost && perRack < rows && perRack <= 2048; ++perRack) {
            // Racks that end where stages end are easier to read.
            const double forWholeStages = perRack % ofStage == 0 && rows % perRack == 0 ? 1.15 : 1;
            consider(width, perRack, ofStage % perRack == 0 ? 1.25 : forWholeStages);
        }
    }
    best.placed = place(bestArea,
                        {best.rackPitch() * countOf(best.racks) - best.pitch.width() * rackGap,
                         best.pitch.height() * countOf(best.rowsPerRack)},
                        view);
    best.pitch *= view.zoom;
    return best;
}

QColor ClusterPicture::colourOf(Rank rank, const View& view) const
{
    const Index group = m_axes.empty() ? 0 : m_axes[m_marked].groupOf(rank);
    const bool own = view.selected && !m_axes.empty() && m_axes[m_marked].groupOf(*view.selected) == group;
    const double paleness = own ? 0.3 : 0.64;
    return mix(m_colours.at(rank % m_stages.devicesEach), view.theme->panel, rank == view.selected ? 0 : paleness);
}

QString ClusterPicture::coordinatesOf(Rank rank, Index leastStride, const char* separator) const
{
    QStringList parts;
    for (const JobAxis& axis : m_axes) {
        if (axis.axis.stride >= leastStride && (leastStride == 1 || axis.name != "pp"))
            parts.prepend(coordinateText(axis, rank));
    }
    return parts.join(separator);
}

void ClusterPicture::paintDevice(QPainter& painter, Rank rank, const QRectF& cell, bool rounded, const View& view) const
{
    const double side = std::min(cell.width(), cell.height());
    double inset = 0.5;
    if (side >= 24)
        inset = side * 0.15;
    else if (side >= 14)
        inset = 1.5;
    const QRectF box = cell.adjusted(inset, inset, -inset, -inset);
    const QColor fill = colourOf(rank, view);
    if (rounded)
        drawRounded(painter, box, std::min(5.0, side / 6), fill);
    else
        painter.fillRect(box, fill);
    Font font = Font::Small;
    if (rank == view.selected)
        font = Font::LabelStrong;
    else if (side >= 34)
        font = Font::Body;
    if (const QString number = QString::number(rank);
        box.height() >= 13 && 7.0 * static_cast<double>(number.size()) <= box.width() - 1 && (rounded || side >= 40))
        drawLabel(painter, cell, Qt::AlignHCenter, number, font, inkOn(fill));
}

void ClusterPicture::paintDevices(QPainter& painter, const Grid& grid, const View& view) const
{
    const QRectF visible = (grid.placed.content & grid.placed.area).translated(-grid.placed.content.topLeft());
    const auto within = [](double from, double to, double pitch, Index count) {
        return Range{std::clamp<Index>(static_cast<Index>(from / pitch), 0, count),
                     std::clamp<Index>(static_cast<Index>(to / pitch) + 1, 0, count)};
    };
    const Range racks = within(visible.left(), visible.right(), grid.rackPitch(), grid.racks);
    const Range rows = within(visible.top(), visible.bottom(), grid.pitch.height(), grid.rowsPerRack);
    const Index count = racks.length() * rows.length() * grid.width;
    const bool asPixels = count > 4000;
    const Index rowsPerHost = grid.perHost / grid.width;

    // Halfway to the background, without a conversion for each pixel.
    const auto pale = [panel = view.theme->panel.rgb()](QRgb colour) {
        return (colour & panel) + ((colour ^ panel) >> 1U & 0x7f7f7f7fU);
    };
    for (Index rack = racks.begin; rack < racks.end; ++rack) {
        const Rank first = (rack * grid.rowsPerRack + rows.begin) * grid.width;
        const Rank end = std::min(m_stages.devices(), first + rows.length() * grid.width);
        if (asPixels && end > first) {
            QImage image(static_cast<int>(grid.width), static_cast<int>(ceilDiv(end - first, grid.width)),
                         QImage::Format_RGB32);
            image.fill(view.theme->panel);
            auto* pixels = reinterpret_cast<QRgb*>(image.bits());
            for (Rank rank = first; rank < end; ++rank)
                pixels[rank - first] = pale(m_colours.at(rank % m_stages.devicesEach));
            painter.drawImage(QRectF(grid.cellOf(first).topLeft(),
                                     QSizeF(grid.pitch.width() * image.width(), grid.pitch.height() * image.height())),
                              image);
        }
        for (Rank host = first / grid.perHost * grid.perHost; count <= 300 && grid.pitch.height() >= 24 && host < end;
             host += grid.perHost) {
            const QRectF card(grid.cellOf(host).topLeft(), QSizeF(grid.pitch.width() * countOf(grid.width),
                                                                  grid.pitch.height() * countOf(rowsPerHost)));
            drawRounded(painter, card.adjusted(grid.racks == 1 && view.zoom == 1 ? -52 : -2, 1.5, 2, -1.5), 6,
                        view.theme->card, QPen(view.theme->border));
        }
        for (Rank rank = first; !asPixels && rank < end; ++rank)
            paintDevice(painter, rank, grid.cellOf(rank), count <= 300, view);
    }
}

void ClusterPicture::paintHeadings(QPainter& painter, const Grid& grid, const View& view) const
{
    const Theme& theme = *view.theme;
    const QRectF visible = grid.placed.content & grid.placed.area;
    const Rank selected = view.selected.value_or(-1);
    const Index perRack = grid.rowsPerRack * grid.width;
    const auto heading = [&](double left, double right, const QStringList& texts, bool strong) {
        const QRectF box(std::max(left, visible.left()), visible.top() - 20,
                         std::min(right, visible.right()) - std::max(left, visible.left()), 16);
        drawLabel(painter, box, Qt::AlignHCenter,
                  firstThatFits(texts, strong ? Font::LabelStrong : Font::Label, box.width()),
                  strong ? Font::LabelStrong : Font::Label, strong ? theme.text : theme.muted);
        return box;
    };
    if (grid.racks > 1) {
        const bool byStage =
            m_stages.count > 1 && (m_stages.devicesEach % perRack == 0 || perRack % m_stages.devicesEach == 0);
        const Index each = byStage ? std::max(perRack, m_stages.devicesEach) : perRack;
        for (Rank first = 0; first < m_stages.devices() && grid.rackPitch() * countOf(each / perRack) >= 12;
             first += each) {
            const Rank last = std::min(first + each, m_stages.devices()) - 1;
            const Index unit = byStage ? m_stages.devicesEach : grid.perHost;
            const QString low = QString::number(first / unit);
            const QString numbers = first / unit == last / unit ? low : low + "–" + QString::number(last / unit);
            const QString noun = QString(byStage ? "stage" : "host") + (numbers == low ? " " : "s ");
            const QRectF box =
                heading(grid.cellOf(first).left(), grid.cellOf(last).right(),
                        byStage ? QStringList{noun + numbers, numbers} : QStringList{noun + numbers, numbers, low},
                        selected >= first && selected <= last);
            if (box.width() > 0)
                painter.fillRect(QRectF(box.left(), box.bottom(), box.width(), 1), theme.faint);
        }
        // The headings may be bare numbers.
        if (const double width = grid.rackPitch() * countOf(each / perRack); width >= 12 && width < 110)
            drawLabel(painter, {visible.right() + 4, visible.top() - 20, 50, 16}, Qt::AlignLeft,
                      byStage ? "stage" : "host", Font::Small, theme.muted);
        return;
    }
    if (const JobAxis* inner = m_axes.empty() ? nullptr : m_axes.data();
        inner != nullptr && grid.width % inner->axis.size == 0) {
        for (Rank rank = 0; rank < grid.width; ++rank) {
            const QString number = QString::number(inner->axis.coordinateAt(rank));
            heading(grid.cellOf(rank).left(), grid.cellOf(rank).right(), {coordinateText(*inner, rank), number},
                    selected >= 0 && rank == selected % grid.width);
        }
    }
    if (view.zoom > 1)
        return;
    for (Rank first = 0; first < m_stages.devices() && grid.pitch.height() >= 13; first += grid.width) {
        const QRectF line(visible.left() - 47, grid.cellOf(first).top(), 49, grid.pitch.height());
        const QString host = first % grid.perHost == 0 ? QString("host %1").arg(first / grid.perHost) : "";
        const QString place = line.height() >= 32 ? firstThatFits({coordinatesOf(first, grid.width, " "),
                                                                   coordinatesOf(first, grid.width, " ").remove(' ')},
                                                                  Font::Small, line.width())
                                                  : "";
        const double shift = host.isEmpty() || place.isEmpty() ? 0 : 7;
        drawLabel(painter, line.translated(0, -shift), Qt::AlignLeft, host,
                  line.height() >= 32 ? Font::LabelStrong : Font::Small, theme.text);
        drawLabel(painter, line.translated(0, shift), Qt::AlignLeft, place, Font::Small, theme.muted);
    }
    for (Index stage = 0; stage < m_stages.count && m_stages.count > 1 && m_stages.devicesEach % grid.width == 0;
         ++stage)
        paintStageBracket(painter, visible.left() - 80,
                          {grid.cellOf(m_stages.firstRank(stage)).top() + 2,
                           grid.cellOf(m_stages.firstRank(stage + 1) - 1).bottom() - 1},
                          stage, m_stages.stageOf(selected) == stage, theme);
}

void ClusterPicture::paintGroup(QPainter& painter, const Grid& grid, std::size_t axis, const View& view) const
{
    const JobAxis& along = m_axes[axis];
    const double side = std::min(grid.pitch.width(), grid.pitch.height());
    const bool chosen = axis == m_marked;
    // The chosen group is marked at any scale. The others would only clutter a small picture.
    if (!chosen && side < 18)
        return;
    const double inset = side >= 24 ? side * (chosen ? 0.05 : 0.09) : 0;
    const QPen pen = groupPen(axis, chosen, *view.theme);
    const Index stride = along.axis.stride;
    const Index perRack = grid.rowsPerRack * grid.width;
    // Neighbours in a row or a column share one outline.
    Index runs = 0;
    for (Index first = 0; first < along.axis.size && runs < 512; ++runs) {
        const Rank rank = along.memberOf(*view.selected, first);
        const Index left = along.axis.size - first;
        const bool wholeRows = stride == 1 && rank % grid.width == 0 && left >= grid.width;
        Index count = 1;
        if (wholeRows)
            count = std::min(left / grid.width * grid.width, perRack - rank % perRack);
        else if (stride == 1)
            count = std::min(left, grid.width - rank % grid.width);
        else if (stride == grid.width)
            count = std::min(left, grid.rowsPerRack - rank / grid.width % grid.rowsPerRack);
        const QRectF box =
            grid.cellOf(rank).united(grid.cellOf(rank + (count - 1) * stride)).adjusted(inset, inset, -inset, -inset);
        if (side < 6 && box.intersects(grid.placed.area))
            painter.fillRect(atLeast(box, 2), mix(view.theme->text, colourOf(*view.selected, view), 0.3));
        else if (box.intersects(grid.placed.area))
            drawRounded(painter, box & grid.placed.area.adjusted(-9, -9, 9, 9), std::min(6.0, side / 5), Qt::NoBrush,
                        pen);
        first += count;
    }
}

void ClusterPicture::paintCallouts(QPainter& painter, const Grid& grid, const View& view) const
{
    const Theme& theme = *view.theme;
    const double pitch = std::min(118.0, (view.frame.height() - 14) / countOf(std::ssize(m_axes)));
    const double left = std::min(grid.placed.area.right(), grid.placed.content.right()) + 18;
    double used = 36;
    if (pitch >= 84)
        used = 76;
    else if (pitch >= 60)
        used = 58;
    double top = view.frame.center().y() + 7 - (pitch * countOf(std::ssize(m_axes) - 1) + used) / 2;
    for (const JobAxis& axis : m_axes) {
        const bool chosen = &axis == &m_axes[m_marked];
        const auto line = [&](double offset) { return QRectF(left, top + offset, view.frame.right() - left, 17); };
        const QString title = shown(axis.name) + " group";
        drawLabel(painter, line(0), Qt::AlignLeft, title, Font::Strong, theme.text);
        drawRounded(painter, {left + textWidth(title, Font::Strong) + 8, top + 4.5, 16, 9}, 3, Qt::NoBrush,
                    groupPen(&axis - m_axes.data(), chosen, theme));
        const QString members = shown(axis.membersText(*view.selected));
        if (used > 36)
            drawLabel(painter, line(18), Qt::AlignLeft,
                      firstThatFits({"ranks " + members, members, members.section(", …", 0, 0) + ", …"}, Font::Label,
                                    line(0).width()),
                      Font::Label, theme.text);
        const Index hosts = axis.hostsOf(*view.selected, grid.perHost);
        const QString crossing = shown(hostsText(hosts));
        drawBadge(painter, {left + textWidth(crossing, Font::Small) + 10, top + (used > 36 ? 47 : 27)}, crossing,
                  hosts == 1 ? mix(theme.good, theme.panel, 0.85) : theme.border, hosts == 1 ? theme.good : theme.text);
        if (used > 58)
            drawLabel(painter, line(58), Qt::AlignLeft, shown(axis.when), Font::Small, theme.muted);
        top += pitch;
    }
}

void ClusterPicture::paint(QPainter& painter, const View& given) const
{
    View view = given;
    if (view.selected >= m_stages.devices())
        view.selected.reset();
    const Grid grid = gridOf(view);
    {
        const SavedPainter saved(painter);
        if (view.zoom > 1)
            painter.setClipRect(grid.placed.area, Qt::IntersectClip);
        paintDevices(painter, grid, view);
        for (std::size_t axis = 0; view.selected && axis < m_axes.size(); ++axis)
            paintGroup(painter, grid, axis, view);
        const bool small = std::min(grid.pitch.width(), grid.pitch.height()) < 18;
        if (view.selected && small)
            drawRounded(painter, atLeast(grid.cellOf(*view.selected), 10), 5, colourOf(*view.selected, view),
                        QPen(view.theme->text, 2));
        if (view.hovered && *view.hovered < m_stages.devices())
            drawRounded(painter, atLeast(grid.cellOf(*view.hovered).adjusted(1, 1, -1, -1), 8), 5, Qt::NoBrush,
                        QPen(view.theme->accent, 1.6));
    }
    paintHeadings(painter, grid, view);
    if (view.selected && !m_axes.empty())
        paintCallouts(painter, grid, view);
}

Hit ClusterPicture::hitTest(const QPointF& point, const View& view) const
{
    const Grid grid = gridOf(view);
    if (!(grid.placed.content & grid.placed.area).contains(point))
        return {};
    const QPointF offset = point - grid.placed.content.topLeft();
    const auto column = static_cast<Index>(std::fmod(offset.x(), grid.rackPitch()) / grid.pitch.width());
    const Index row = static_cast<Index>(offset.x() / grid.rackPitch()) * grid.rowsPerRack
                      + std::min(grid.rowsPerRack - 1, static_cast<Index>(offset.y() / grid.pitch.height()));
    const Rank rank = row * grid.width + std::min(column, grid.width - 1);
    if (rank >= m_stages.devices())
        return {};
    return {.item = rank,
            .lines = {QString("rank %1, on host %2").arg(rank).arg(rank / grid.perHost), coordinatesOf(rank, 1, ", ")}};
}

Placement ClusterPicture::placement(const View& view) const
{
    return gridOf(view).placed;
}

double ClusterPicture::deepestZoom(const View& view) const
{
    const QSizeF pitch = gridOf(view).pitch / view.zoom;
    return std::max(1.0, 64 / std::min(pitch.width(), pitch.height()));
}

std::optional<QRectF> ClusterPicture::locate(Index rank, const View& view) const
{
    return rank < m_stages.devices() ? std::optional(gridOf(view).cellOf(rank)) : std::nullopt;
}

std::optional<Index> ClusterPicture::neighbour(const QPoint& direction, const View& view) const
{
    const Rank rank = view.selected.value_or(0) + direction.x() + direction.y() * gridOf(view).width;
    return rank >= 0 && rank < m_stages.devices() ? std::optional(rank) : std::nullopt;
}

} // namespace shardscope
