#include "ui/pictures/coloured_tensor.h"

#include "ui/pictures/cell_marks.h"
#include "ui/pictures/painting.h"

#include <QPaintEngine>

#include <algorithm>

namespace shardscope {
namespace {

constexpr int overviewSide = 512;
constexpr double finestTile = 1.5;
/// The borders of facets up to this size touch. They are drawn as the lines of a grid, which are far fewer.
constexpr double largestInGrid = 16;

/// A region is never drawn too thin to see.
QRectF visibleBox(const QRectF& box, const QRectF& whole)
{
    return atLeast(box, std::clamp(whole.height() / 24, 1.5, 5.0));
}

std::vector<Partition::Stretch> sampledStretches(const Partition& partition, std::optional<std::size_t> dim,
                                                 Range range, double step)
{
    if (!dim)
        return {{range, 0}};
    const auto all = partition.stretches(*dim, range);
    std::vector<Partition::Stretch> sampled;
    for (auto stretch = all.begin(); stretch != all.end();) {
        const Index begin = std::max(range.begin, stretch->range.begin);
        const auto next = std::partition_point(stretch + 1, all.end(), [&](const Partition::Stretch& other) {
            return static_cast<double>(other.range.end - begin) <= step;
        });
        sampled.push_back({{begin, std::min(range.end, std::prev(next)->range.end)}, stretch->piece});
        stretch = next;
    }
    return sampled;
}

} // namespace

ColouredTensor::ColouredTensor(TensorPlane plane, Sharding owners, SliceColours colours, TermValues termValues)
    : m_plane(std::move(plane))
    , m_owners(std::move(owners))
    , m_colours(std::move(colours))
    , m_termValues(std::move(termValues))
    , m_partition(m_owners)
{
    const auto stretches = [&](std::optional<std::size_t> dim) {
        return dim ? std::ssize(m_partition.stretches(*dim)) : 1;
    };
    if (stretches(m_plane.rowDim()) * stretches(m_plane.columnDim()) <= 64 || m_plane.numbered())
        return;
    // Only the gaps between facets are transparent. An opaque image is quicker to draw.
    QImage overview(overviewSide, overviewSide,
                    m_plane.facetCount() > 1 ? QImage::Format_ARGB32_Premultiplied : QImage::Format_RGB32);
    overview.fill(Qt::transparent);
    QPainter painter(&overview);
    paintRegion(painter, wholeRegion(m_owners.shape()), overview.rect());
    painter.end();
    m_overview = std::move(overview);
}

Position ColouredTensor::holderOf(std::span<const Index> element) const
{
    return m_owners.layout().firstHolder(m_partition.sliceOf(element));
}

void ColouredTensor::forEachTile(const TensorPlane::Patch& patch, double rowStep, double columnStep,
                                 const std::function<void(const Tile&)>& visit) const
{
    const auto rows = sampledStretches(m_partition, m_plane.rowDim(), patch.rows, rowStep);
    const auto columns = sampledStretches(m_partition, m_plane.columnDim(), patch.columns, columnStep);
    if (rows.empty() || columns.empty())
        return;
    const auto stride = [&](std::optional<std::size_t> dim) { return dim ? m_partition.sliceStride(*dim) : 0; };
    const Index rowStride = stride(m_plane.rowDim());
    const Index columnStride = stride(m_plane.columnDim());
    const Index facetSlice = m_partition.sliceOf(m_plane.elementAt(patch.facet, patch.rows.begin, patch.columns.begin))
                             - rows[0].piece * rowStride - columns[0].piece * columnStride;
    // Each cut has its own digit of the position, so the holders of a row and of a column add up.
    std::vector<Position> columnHolders;
    columnHolders.reserve(columns.size());
    for (const Partition::Stretch& column : columns)
        columnHolders.push_back(m_owners.layout().firstHolder(column.piece * columnStride));
    for (const Partition::Stretch& row : rows) {
        const Position rowHolder = m_owners.layout().firstHolder(facetSlice + row.piece * rowStride);
        for (std::size_t column = 0; column < columns.size(); ++column)
            visit({{patch.facet, row.range, columns[column].range}, rowHolder + columnHolders[column]});
    }
}

void ColouredTensor::paintEmpty(QPainter& painter, const QRectF& whole, const Theme& theme) const
{
    const auto paintBox = [&](const QRectF& box) {
        painter.fillRect(box.adjusted(-1, -1, 1, 1), theme.border);
        painter.fillRect(box, theme.panel);
    };
    const Index columns = m_plane.facetColumns();
    if (whole.width() <= 6.0 * static_cast<double>(columns))
        return paintBox(whole);
    const QRectF first = m_plane.facetBox(0, whole);
    if (std::max(first.width(), first.height()) > largestInGrid || m_plane.facetCount() % columns != 0) {
        for (Index facet = 0; facet < m_plane.facetCount(); ++facet)
            paintBox(m_plane.facetBox(facet, whole));
        return;
    }
    paintBox(whole);
    for (Index facet = 1; facet < columns; ++facet)
        painter.fillRect(QRectF(m_plane.facetBox(facet, whole).left() - 1, whole.top(), 1, whole.height()),
                         theme.border);
    for (Index facet = columns; facet < m_plane.facetCount(); facet += columns)
        painter.fillRect(QRectF(whole.left(), m_plane.facetBox(facet, whole).top() - 1, whole.width(), 1),
                         theme.border);
}

void ColouredTensor::paintRegion(QPainter& painter, const Region& region, const QRectF& whole,
                                 std::span<const QRectF> covered) const
{
    const double opacity = painter.opacity();
    for (const TensorPlane::Patch& patch : m_plane.patchesOf(region)) {
        const QRectF box = visibleBox(m_plane.boxOf(patch, whole), whole);
        const double perRow = box.height() / static_cast<double>(patch.rows.length());
        const double perColumn = box.width() / static_cast<double>(patch.columns.length());
        const auto tilesAlong = [&](std::optional<std::size_t> dim, Range range) {
            return dim ? m_partition.stretches(*dim, range).size() : 1;
        };
        if (patch.sparse)
            painter.setOpacity(opacity * 0.5);
        // Vector files keep their tiles.
        if (!m_overview.isNull() && painter.paintEngine()->type() == QPaintEngine::Raster
            && tilesAlong(m_plane.rowDim(), patch.rows) * tilesAlong(m_plane.columnDim(), patch.columns) > 8) {
            painter.drawImage(box, m_overview, atLeast(m_plane.boxOf(patch, m_overview.rect()), 1));
        } else {
            forEachTile(patch, finestTile / perRow, finestTile / perColumn, [&](const Tile& tile) {
                const QRectF tileBox(
                    box.left() + perColumn * static_cast<double>(tile.patch.columns.begin - patch.columns.begin),
                    box.top() + perRow * static_cast<double>(tile.patch.rows.begin - patch.rows.begin),
                    perColumn * static_cast<double>(tile.patch.columns.length()),
                    perRow * static_cast<double>(tile.patch.rows.length()));
                painter.fillRect(tileBox, QColor(colourOf(tile.holder)));
                paintPositions(painter, tile, tileBox, covered);
            });
        }
        if (patch.sparse)
            painter.setOpacity(opacity);
    }
}

void ColouredTensor::paintValues(QPainter& painter, const Region& region, const QRectF& whole, const Terms& terms,
                                 std::span<const QRectF> covered) const
{
    if (terms.of == 1)
        return paintRegion(painter, region, whole, covered);
    const bool addsUp = terms.areListed() && m_owners.layout().reduction() == "sum";
    const auto valueOf = [&](Index element) { return m_termValues.sum(element, terms); };
    for (const TensorPlane::Patch& patch : m_plane.patchesOf(region)) {
        const QRectF box = visibleBox(m_plane.boxOf(patch, whole), whole);
        paintTerms(painter, box, terms);
        const bool numbered =
            addsUp
            && paintCells(painter, patch, box, colourOfTerms(terms), m_termValues.largestSum(terms), valueOf, covered);
        if (!numbered && terms.isPartial())
            drawStripes(painter, box);
    }
}

void ColouredTensor::paintOutline(QPainter& painter, const Region& region, const QRectF& whole, const QPen& pen,
                                  double header) const
{
    for (const TensorPlane::Patch& patch : m_plane.patchesOf(region)) {
        // Dashes are costly along an edge that zooming has made millions of pixels long.
        const QRectF box = visibleBox(m_plane.boxOf(patch, whole, header), whole) & QRectF(-1e4, -1e4, 3e4, 3e4);
        // The outline of a dot would cover it anyway.
        if (box.width() < 3 && box.height() < 3)
            painter.fillRect(box, pen.color());
        else
            drawRounded(painter, box, 0, Qt::NoBrush, pen);
    }
}

bool ColouredTensor::numbersFit(const QRectF& facetBox) const
{
    const QSizeF element(facetBox.width() / static_cast<double>(m_plane.columns()),
                         facetBox.height() / static_cast<double>(m_plane.rows()));
    return m_plane.numbered() && numberSize(element, m_owners.elements() - 1) > 0;
}

void ColouredTensor::paintPositions(QPainter& painter, const Tile& tile, const QRectF& box,
                                    std::span<const QRectF> covered) const
{
    if (m_plane.numbered())
        paintCells(painter, tile.patch, box, colourOf(tile.holder), m_owners.elements() - 1, std::identity(), covered);
}

bool ColouredTensor::paintCells(QPainter& painter, const TensorPlane::Patch& patch, const QRectF& box,
                                const QColor& fill, Index largest, const std::function<Index(Index)>& valueOf,
                                std::span<const QRectF> covered) const
{
    const auto& [facet, rows, columns, sparse] = patch;
    const QSizeF size(box.width() / static_cast<double>(columns.length()),
                      box.height() / static_cast<double>(rows.length()));
    const int font = m_plane.numbered() ? numberSize(size, largest) : 0;
    if (font == 0)
        return false;
    const QColor line(255, 255, 255, 110);
    for (Index row = 0; row < rows.length(); ++row) {
        for (Index column = 0; column < columns.length(); ++column) {
            const QRectF cell(
                box.topLeft()
                    + QPointF(static_cast<double>(column) * size.width(), static_cast<double>(row) * size.height()),
                size);
            if (row > 0)
                painter.fillRect(QRectF(cell.topLeft(), QSizeF(size.width(), 1)), line);
            if (column > 0)
                painter.fillRect(QRectF(cell.topLeft(), QSizeF(1, size.height())), line);
            const QRectF text =
                QRectF(cell.center(), cell.center()).adjusted(-font * 0.7, -font * 0.45, font * 0.7, font * 0.45);
            if (std::ranges::none_of(covered, [&](const QRectF& cover) { return cover.intersects(text); }))
                drawNumber(painter, cell, valueOf(m_plane.numberAt(facet, rows.begin + row, columns.begin + column)),
                           font, inkOn(fill));
        }
    }
    return true;
}

} // namespace shardscope
