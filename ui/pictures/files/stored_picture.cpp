#include "ui/pictures/files/stored_picture.h"

#include "core/base/text.h"
#include "core/checkpoint/chunks.h"
#include "core/report/files_report.h"
#include "ui/pictures/files/file_marks.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

/// About how many tiles the block needs, without its first dimensions.
double tileCountOf(const Region& block, const Shape& shape, std::size_t fixedDims)
{
    double count = block.empty() ? 1 : static_cast<double>(block.back().size());
    bool isCutWithin = false;
    for (std::size_t dim = block.size(); dim-- > fixedDims + 1;) {
        const Ranges& ranges = block[dim - 1];
        count *= static_cast<double>(isCutWithin ? lengthOf(ranges) : std::ssize(ranges));
        isCutWithin = isCutWithin || lengthOf(ranges) < shape[dim - 1];
    }
    return count;
}

} // namespace

StoredPicture::StoredPicture(std::shared_ptr<const StoredParts> stored)
    : m_stored(std::move(stored))
{
    constexpr double mostTiles = 10'000;
    const Shape& shape = *m_stored->tensor.shape;
    // A replica stands in for a part that is lost.
    std::vector<Index> drawn;
    std::set<std::vector<Region>> seen;
    for (const bool lost : {false, true}) {
        for (Index place = 0; place < std::ssize(m_stored->parts); ++place) {
            const StoredPart& part = m_stored->parts[place];
            if ((part.flaw == PartFlaw::Lost) == lost && seen.insert(part.blocks).second)
                drawn.push_back(place);
        }
    }
    std::vector<std::pair<const Region*, Index>> blocks;
    for (const Index part : drawn) {
        for (const Region& block : m_stored->parts[part].blocks)
            blocks.emplace_back(&block, part);
    }
    for (const Region& block : m_stored->overlaps)
        blocks.emplace_back(&block, -1);
    for (; m_fixedDims + 2 < shape.size(); ++m_fixedDims) {
        double tiles = 0;
        for (const auto& [block, part] : blocks)
            tiles += tileCountOf(*block, shape, m_fixedDims);
        if (tiles <= mostTiles)
            break;
    }
    for (std::size_t dim = m_fixedDims; dim < shape.size(); ++dim)
        (dim + 1 == shape.size() ? m_columns : m_rows) *= std::max<Index>(shape[dim], 1);
    for (const auto& [block, part] : blocks)
        addTiles(*block, part);
}

void StoredPicture::addTiles(const Region& block, Index part)
{
    if (std::ranges::any_of(block | std::views::take(m_fixedDims),
                            [](const Ranges& ranges) { return ranges.front().begin > 0; }))
        return;
    const auto addRows = [&](Index first, Index length) {
        for (const Range& columns : block.empty() ? Ranges{{0, 1}} : block.back()) {
            m_tiles.push_back({{first, first + length}, columns, part});
            std::size_t& largest = m_largest.try_emplace(part, m_tiles.size() - 1).first->second;
            if (length * columns.length() > m_tiles[largest].rows.length() * m_tiles[largest].columns.length())
                largest = m_tiles.size() - 1;
        }
    };
    if (block.size() < 2)
        return addRows(0, 1);
    const Shape& shape = *m_stored->tensor.shape;
    const auto fixed = static_cast<std::ptrdiff_t>(m_fixedDims);
    forEachRun(Shape(shape.begin() + fixed, shape.end() - 1), Region(block.begin() + fixed, block.end() - 1), addRows);
}

Placement StoredPicture::placement(const View& view) const
{
    const double left = m_rows > 1 ? textWidth(QString::number(m_rows), Font::MonoSmall) + 10 : 4;
    const QRectF area = view.frame.adjusted(left, 18, -4, captionText().isEmpty() ? -6 : -24);
    const double aspect = std::clamp(static_cast<double>(m_columns) / static_cast<double>(m_rows), 0.6, 6.0);
    return place(area, stretched(area, aspect, 2.5).size(), view);
}

QRectF StoredPicture::boxOf(const Tile& tile, const QRectF& content) const
{
    const double across = content.width() / static_cast<double>(m_columns);
    const double down = content.height() / static_cast<double>(m_rows);
    return {content.left() + static_cast<double>(tile.columns.begin) * across,
            content.top() + static_cast<double>(tile.rows.begin) * down,
            static_cast<double>(tile.columns.length()) * across, static_cast<double>(tile.rows.length()) * down};
}

QString StoredPicture::captionText() const
{
    const std::size_t dims = m_stored->tensor.shape->size();
    if (m_fixedDims > 0)
        return QString("Only index 0 of the first %1 is drawn.").arg(m_fixedDims == 1 ? "dimension" : "dimensions");
    if (dims > 2)
        return QString("The first %1 dimensions run down together.").arg(dims - 1);
    for (const StoredPart& part : m_stored->parts) {
        if (dims == 2 && part.run && part.run->end % m_columns != 0)
            return shown("The run of " + part.holder + " ends in row " + numberText(part.run->end / m_columns)
                         + ", at column " + numberText(part.run->end % m_columns) + '.');
    }
    return {};
}

void StoredPicture::paintAxes(QPainter& painter, const Placement& placed, const Theme& theme) const
{
    const QRectF seen = placed.content & placed.area;
    std::set<Index> rows{0};
    std::set<Index> columns{0};
    for (const auto& [part, tile] : m_largest) {
        rows.insert(m_tiles[tile].rows.begin);
        columns.insert(m_tiles[tile].columns.begin);
    }
    rows.insert(m_rows);
    columns.insert(m_columns);
    double free = seen.top() - 1;
    for (const Index row : m_rows > 1 ? rows : std::set<Index>()) {
        const double y = boxOf({{row, row}, {}}, placed.content).top();
        if (y < free || y > seen.bottom() + 1 || (row < m_rows && y > placed.content.bottom() - 16))
            continue;
        drawLabel(painter, {seen.left() - 106, y - 7, 100, 14}, Qt::AlignRight, QString::number(row), Font::MonoSmall,
                  theme.muted);
        free = y + 18;
    }
    free = seen.left() - 1;
    const double width = textWidth(QString::number(m_columns), Font::MonoSmall) + 2;
    for (const Index column : columns) {
        const double x = boxOf({{}, {column, column}}, placed.content).left();
        const bool isLast = column == m_columns;
        if (x < free || x > seen.right() + 1 || (!isLast && x > placed.content.right() - 2 * width - 6))
            continue;
        drawLabel(painter, {isLast ? x - width : x, seen.top() - 17, width, 14},
                  isLast ? Qt::AlignRight : Qt::AlignLeft, QString::number(column), Font::MonoSmall, theme.muted);
        free = x + width + 10;
    }
}

void StoredPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const Placement placed = placement(view);
    const QRectF seen = placed.content & placed.area;
    const SavedPainter saved(painter);
    painter.setClipRect(view.frame, Qt::IntersectClip);
    paintAxes(painter, placed, theme);
    drawLabel(painter, {view.frame.left(), seen.bottom() + 8, view.frame.width(), 16}, Qt::AlignHCenter, captionText(),
              Font::Label, theme.muted);
    painter.setClipRect(seen, Qt::IntersectClip);
    // What no tile covers stays red.
    if (m_stored->hasFlaw())
        paintMissing(painter, seen, theme);
    const auto isFlawed = [&](const Tile& tile) {
        return tile.part < 0 || m_stored->parts[tile.part].flaw == PartFlaw::Lost;
    };
    for (const Tile& tile : m_tiles) {
        const QRectF box = boxOf(tile, placed.content);
        if (isFlawed(tile) || !box.intersects(seen))
            continue;
        const StoredPart& part = m_stored->parts[tile.part];
        const bool isThin = std::min(box.width(), box.height()) < 3 && m_largest.size() > 64;
        const bool isMarked = tile.part == view.hovered || tile.part == view.selected;
        painter.fillRect(box & seen, mix(theme.panel, isThin ? fileColour({}, 0) : fileColour(part.rank, part.file),
                                         isMarked ? 0.95 : 0.7));
        // Neighbours may be in one file, and so have one colour.
        if (part.blocks.size() == 1 && std::min(box.width(), box.height()) >= 6) {
            painter.fillRect(QRectF(box.left(), box.top(), box.width(), 1) & seen, theme.panel);
            painter.fillRect(QRectF(box.left(), box.top(), 1, box.height()) & seen, theme.panel);
        }
    }
    for (const Tile& tile : m_tiles) {
        const QRectF box = boxOf(tile, placed.content);
        const bool isThin =
            std::min(box.width(), box.height()) < 3 && tile.part >= 0 && &tile == &m_tiles[m_largest.at(tile.part)];
        if (isFlawed(tile) && (tile.part < 0 || isThin))
            painter.fillRect(atLeast(box, 3) & seen, theme.error);
    }
    for (const auto& [place, tile] : m_largest) {
        const QRectF box = boxOf(m_tiles[tile], placed.content) & seen;
        if (box.height() < 14 || box.width() < 16)
            continue;
        const StoredPart* part = place < 0 ? nullptr : &m_stored->parts[place];
        const QString holder = part ? shown(part->holder) : "overlap";
        QStringList texts{holder, part && part->rank ? QString::number(*part->rank) : QString()};
        QColor ink = inkOn(part ? mix(theme.panel, fileColour(part->rank, part->file), 0.7) : theme.error);
        if (part && part->flaw == PartFlaw::Lost) {
            texts.prepend(part->rank ? "missing from " + holder : "missing");
            ink = theme.error;
        }
        drawLabel(painter, box, Qt::AlignHCenter, firstThatFits(texts, Font::LabelStrong, box.width() - 4),
                  Font::LabelStrong, ink);
    }
    if (m_tiles.empty() && m_stored->hasFlaw())
        drawLabel(painter, seen, Qt::AlignHCenter, "in no file", Font::LabelStrong, theme.error);
}

Hit StoredPicture::hitTest(const QPointF& point, const View& view) const
{
    const Placement placed = placement(view);
    if (!(placed.content & placed.area).contains(point))
        return {};
    for (const Tile& tile : std::views::reverse(m_tiles)) {
        if (!boxOf(tile, placed.content).contains(point))
            continue;
        if (tile.part < 0)
            return {.lines = {"Two different slices hold these elements."}};
        const StoredPart& part = m_stored->parts[tile.part];
        return {tile.part,
                {shown(part.holder + (part.flaw == PartFlaw::Lost ? " should hold " : " holds ") + partText(part))}};
    }
    return {.lines = {"No slice holds these elements."}};
}

std::optional<QRectF> StoredPicture::locate(Index part, const View& view) const
{
    const auto tile = m_largest.find(part);
    return tile == m_largest.end() ? std::nullopt
                                   : std::optional(boxOf(m_tiles[tile->second], placement(view).content));
}

} // namespace shardscope
