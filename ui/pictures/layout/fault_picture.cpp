#include "ui/pictures/layout/fault_picture.h"

#include "core/base/text.h"
#include "core/layout/mesh.h"
#include "ui/pictures/layout/stages_picture.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"

#include <QPainterPath>

namespace shardscope {
namespace {

constexpr double faultHeading = 26;

std::shared_ptr<const LaidOutTensor> laidOut(const Layout& layout, const TensorType& type, const Stages& stages)
{
    return std::make_shared<const LaidOutTensor>(std::vector{layout}, stages.count, stages.devicesEach, type,
                                                 std::nullopt);
}

/// Draws the heading of the left or the right half, and returns the view below it.
View headedHalf(QPainter& painter, const View& view, bool right, const QString& heading, const QColor& ink)
{
    const double width = (view.frame.width() - 20) / 2;
    const QRectF half(right ? view.frame.right() - width : view.frame.left(), view.frame.top(), width,
                      view.frame.height());
    drawLabel(painter, {half.left(), half.top(), width, 20}, Qt::AlignHCenter, heading, Font::Strong, ink);
    return {.frame = half.adjusted(0, faultHeading, 0, 0), .theme = view.theme};
}

QString unitsOf(Index count, std::size_t dim, std::size_t tensorRank)
{
    if (tensorRank != 2)
        return shown(countText(count, "element"));
    return shown(countText(count, dim == 0 ? "row" : "column"));
}

/// One of `count` boxes that share a row.
QRectF boxInRow(const QRectF& row, Index place, Index count)
{
    const double pitch = std::min(150.0, row.width() / static_cast<double>(count));
    const double left = row.center().x() + pitch * (static_cast<double>(place) - static_cast<double>(count) / 2);
    return {left + 5, row.top(), pitch - 10, row.height()};
}

void paintCard(QPainter& painter, const QRectF& box, const QStringList& lines, bool faulty, const Theme& theme)
{
    drawRounded(painter, box, 7, faulty ? mix(theme.error, theme.panel, 0.9) : theme.card,
                faulty ? QPen(theme.error, 1.5, Qt::DashLine) : QPen(theme.border));
    const QRectF line(box.left() + 3, box.center().y() - 19, box.width() - 6, 20);
    drawLabel(painter, line, Qt::AlignHCenter, lines[0], Font::Strong, faulty ? theme.error : theme.text);
    drawLabel(painter, line.translated(0, 19), Qt::AlignHCenter, lines[1], Font::Label,
              faulty ? theme.error : theme.muted);
}

} // namespace

FaultPicture::FaultPicture(std::shared_ptr<const Diagnosis> diagnosis, const ShardedModel& model)
    : m_diagnosis(std::move(diagnosis))
    , m_firstRank(model.stages.firstRank(m_diagnosis->parameter.stages.front().stage))
{
    const Parameter& parameter = m_diagnosis->parameter;
    const StageLayout& entry = parameter.stages.front();
    if (m_diagnosis->leftOver)
        m_layout = resolve(*entry.written, meshIn(model, entry.written->devMatrix)).startingAt(m_firstRank);
    if (!parameter.isValid())
        return;
    m_layout = *entry.layout;
    m_own.emplace(laidOut(*entry.layout, parameter.tensor, model.stages));
    if (const std::optional<Parameter>& weight = m_diagnosis->weight)
        m_weight.emplace(laidOut(*weight->stages.front().layout, weight->tensor, model.stages));
}

void FaultPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    if (!m_diagnosis->stages.empty()) {
        paintStageFiles(painter, m_diagnosis->stages, view);
    } else if (m_diagnosis->leftOver) {
        paintLeftOver(painter, view);
    } else if (m_weight) {
        m_weight->paint(painter, headedHalf(painter, view, false, "Its weight", theme.text));
        m_own->paint(painter, headedHalf(painter, view, true, "This state", theme.error));
    } else if (m_own && !m_diagnosis->stored.tiles.empty()) {
        m_own->paint(painter, headedHalf(painter, view, false, "What the strategy says", theme.text));
        paintStoredTiles(painter, headedHalf(painter, view, true, "What the ranks saved", theme.error));
    } else if (m_own) {
        m_own->paint(painter, {.frame = view.frame, .theme = view.theme});
    } else if (!m_diagnosis->parameter.stages.front().written && !m_diagnosis->stored.tiles.empty()) {
        const QRectF box =
            headedHalf(painter, view, false, "What the strategy says", theme.error).frame.adjusted(3, 3, -3, -43);
        paintFaultyBox(painter, box, theme);
        drawLabel(painter, box, Qt::AlignHCenter, "no layout", Font::Strong, theme.error);
        paintStoredTiles(painter, headedHalf(painter, view, true, "What the ranks saved", theme.text));
    } else {
        paintEntry(painter, view);
    }
}

void FaultPicture::paintLeftOver(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const auto [dim, pieces, length] = *m_diagnosis->leftOver;
    const std::size_t tensorRank = m_diagnosis->shape->size();
    const bool down = dim == 0;
    const Index each = length / pieces;
    const Index rest = length % pieces;
    constexpr double strip = 16;
    const QRectF area = view.frame.adjusted(down ? 64 : 12, down ? 12 : 26, down ? -150 : -12, down ? -12 : -46);
    const QRectF whole = stretched(area, down ? 0.75 : 1.6, 2);
    const QRectF cut = whole.adjusted(0, 0, down ? 0 : -strip - 3, down ? -strip - 3 : 0);
    const auto paintTick = [&](const QPointF& edge, Index number, const QColor& ink) {
        const QRectF box =
            down ? QRectF(edge.x() - 64, edge.y() - 8, 58, 16) : QRectF(edge.x() - 35, edge.y() - 20, 70, 16);
        drawLabel(painter, box, down ? Qt::AlignRight : Qt::AlignHCenter, QString::number(number), Font::MonoSmall,
                  ink);
    };
    const SliceColours colours(*m_layout);
    const Shape grid = m_layout->sliceGrid();
    const Index slicesAfter = checkedProduct(std::span(grid).subspan(dim + 1));
    // Many pieces would be thinner than a line, so some stand for the others.
    const Index drawn = each == 0 ? 0 : std::min<Index>(grid[dim], 64);
    for (Index place = 0; place < drawn; ++place) {
        const double share = 1 / static_cast<double>(drawn);
        const QRectF band = down ? QRectF(cut.left(), cut.top() + cut.height() * share * static_cast<double>(place),
                                          cut.width(), cut.height() * share - 1)
                                 : QRectF(cut.left() + cut.width() * share * static_cast<double>(place), cut.top(),
                                          cut.width() * share - 1, cut.height());
        const Index piece = place * grid[dim] / drawn;
        const Position holder = m_layout->firstHolder(piece * slicesAfter);
        const QColor fill(colours.at(holder));
        painter.fillRect(band, fill);
        if (band.height() < 40 || band.width() < 80)
            continue;
        const Index held = each * pieces / grid[dim];
        const QRectF line(band.left() + 2, band.center().y() - 18, band.width() - 4, 18);
        // Where other dimensions are cut too, a band has several slices.
        const QString holders = m_layout->sliceCount() == grid[dim] ? shown(namedRanks(m_layout->replicaGroup(holder)))
                                                                    : QString("piece %1").arg(piece);
        drawLabel(painter, line, Qt::AlignHCenter, holders, Font::Strong, inkOn(fill));
        drawLabel(painter, line.translated(0, 18), Qt::AlignHCenter, unitsOf(held, dim, tensorRank), Font::Label,
                  inkOn(fill));
        paintTick(band.topLeft(), piece * held, theme.muted);
    }
    QRectF left = down ? QRectF(whole.left(), whole.bottom() - strip, whole.width(), strip)
                       : QRectF(whole.right() - strip, whole.top(), strip, whole.height());
    if (drawn == 0)
        left = whole;
    paintFaultyBox(painter, left, theme);
    paintTick(down ? left.bottomLeft() : left.topRight() - QPointF(10, 0), length, theme.error);
    const QRectF words =
        down ? QRectF(whole.right() + 10, whole.bottom() - 34, view.frame.right() - whole.right() - 10, 18)
             : QRectF(whole.left(), whole.bottom() + 6, whole.width(), 18);
    const Qt::Alignment side = down ? Qt::AlignLeft : Qt::AlignRight;
    drawLabel(painter, words, side, unitsOf(rest, dim, tensorRank) + " left over", Font::Strong, theme.error);
    if (drawn > 0)
        drawLabel(painter, words.translated(0, 18), side, "not drawn to scale", Font::Label, theme.muted);
}

void FaultPicture::paintEntry(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const MindSporeLayout* written = m_diagnosis->parameter.stages.front().written.get();
    const QRectF frame = stretched(view.frame.adjusted(6, 6, -6, -6), 1.6, 1.6);
    constexpr std::size_t mostCards = 8;
    if (!written || written->tensorMap.size() > mostCards || written->devMatrix.size() > mostCards) {
        paintFaultyBox(painter, frame.adjusted(0, 0, 0, -30), theme);
        return drawLabel(painter, {frame.left(), frame.bottom() - 24, frame.width(), 20}, Qt::AlignHCenter,
                         "Nothing says which rank holds which part", Font::Strong, theme.error);
    }
    // Axes count from the right, so those that do not exist stand on the left.
    const Index existing = std::ssize(written->devMatrix);
    std::map<Index, Index, std::greater<>> uses;
    for (Index axis = 0; axis < existing; ++axis)
        uses[axis] = 0;
    for (const Shape& axes : written->tensorMap) {
        for (const Index axis : axes | std::views::take(mostCards)) {
            if (axis != -1)
                ++uses[axis];
        }
    }
    const double height = std::min(64.0, frame.height() / 4);
    const QRectF axisRow(frame.left(), frame.top() + faultHeading, frame.width(), height);
    const QRectF dimRow(frame.left(), frame.bottom() - faultHeading - height, frame.width(), height);
    const std::string& code = m_diagnosis->fault.code;
    const bool meshIsWrong = code == "mesh-invalid" || code == "device-count-mixed";
    QString mapLine = shown("tensor_map " + written->tensorMapText());
    if (written->optShardSize != 0)
        mapLine += QString(", opt_weight_shard_size %1").arg(written->optShardSize);
    drawLabel(painter, {frame.left(), frame.top(), frame.width(), 20}, Qt::AlignHCenter,
              shown("dev_matrix " + listText(written->devMatrix)), Font::Mono, meshIsWrong ? theme.error : theme.text);
    drawLabel(painter, {frame.left(), frame.bottom() - 20, frame.width(), 20}, Qt::AlignHCenter, mapLine, Font::Mono,
              meshIsWrong ? theme.text : theme.error);
    const auto isWrong = [&](Index axis) { return axis < 0 || axis >= existing || uses.at(axis) > 1; };
    const auto boxOf = [&](Index axis) {
        return boxInRow(axisRow, std::distance(uses.begin(), uses.find(axis)), std::ssize(uses));
    };
    for (const auto& [axis, count] : uses) {
        QString size = "does not exist";
        if (axis >= 0 && axis < existing)
            size = count > 1 ? "used twice" : shown(countText(written->devMatrix[existing - 1 - axis], "device"));
        paintCard(painter, boxOf(axis), {QString("axis %1").arg(axis), size}, isWrong(axis) || meshIsWrong, theme);
    }
    const Shape shape = m_diagnosis->shape.value_or(Shape());
    const Index dims = std::max(std::ssize(written->tensorMap), std::min<Index>(std::ssize(shape), mostCards));
    for (Index dim = 0; dim < dims; ++dim) {
        const QRectF box = boxInRow(dimRow, dim, dims);
        const bool inMap = dim < std::ssize(written->tensorMap);
        const bool inShape = !m_diagnosis->shape || dim < std::ssize(shape);
        QString length = dim < std::ssize(shape) ? "length " + shown(numberText(shape[dim])) : "length unknown";
        if (!inMap || !inShape)
            length = inMap ? "does not exist" : "not in the map";
        paintCard(painter, box, {QString("dimension %1").arg(dim), length}, !inMap || !inShape, theme);
        if (!inMap)
            continue;
        for (const Index axis : written->tensorMap[dim] | std::views::take(mostCards)) {
            if (axis == -1)
                continue;
            const QPointF from(box.center().x(), box.top());
            const QPointF to(boxOf(axis).center().x(), axisRow.bottom() + 3);
            const QPointF bend(0, (from.y() - to.y()) / 2);
            QPainterPath path(from);
            path.cubicTo(from - bend, to + bend, to);
            drawArrow(painter, path, isWrong(axis) ? theme.error : theme.muted, 2);
        }
    }
}

void FaultPicture::paintStoredTiles(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    constexpr std::size_t mostTiles = 16;
    const std::vector<StoredTiles::Tile>& all = m_diagnosis->stored.tiles;
    const std::span tiles = std::span(all).first(std::min(all.size(), mostTiles));
    const QRectF room = view.frame.adjusted(0, 0, 0, -40);
    const Index columns = tiles.size() > 8 ? 4 : std::min<Index>(2, std::ssize(tiles));
    const QSizeF cell(room.width() / static_cast<double>(columns),
                      room.height() / static_cast<double>(ceilDiv(std::ssize(tiles), columns)));
    for (Index place = 0; place < std::ssize(tiles); ++place) {
        const StoredTiles::Tile& tile = tiles[place];
        const Index row = place / columns;
        const QPointF corner(cell.width() * static_cast<double>(place % columns),
                             cell.height() * static_cast<double>(row));
        const QRectF box = QRectF(room.topLeft() + corner, cell).adjusted(3, 3, -3, -3);
        drawRounded(painter, box, 6, theme.card, QPen(theme.border));
        const QRectF line(box.left() + 3, box.center().y() - 17, box.width() - 6, 17);
        drawLabel(
            painter, line, Qt::AlignHCenter,
            QString("rank %1: %2").arg(m_firstRank + tile.position).arg(QChar('A' + static_cast<int>(tile.values))),
            Font::Strong, theme.text);
        drawLabel(painter, line.translated(0, 17), Qt::AlignHCenter, shown(listText(tile.shape)), Font::MonoSmall,
                  theme.muted);
    }
    drawWrapped(painter, {room.left(), room.bottom() + 4, room.width(), 36}, Qt::AlignHCenter,
                "Ranks with the same letter saved equal samples.", Font::Label, theme.muted);
}

Hit FaultPicture::hitTest(const QPointF&, const View&) const
{
    return {.lines = {sentenceOf(m_diagnosis->fault, false)}};
}

std::shared_ptr<const TensorPicture> pictureOfFix(const Fix& fix, const Parameter& parameter, const Stages& stages)
{
    const Layout layout = fix.layout.startingAt(stages.firstRank(parameter.stages.front().stage));
    return std::make_shared<const TensorPicture>(laidOut(layout, {parameter.tensor.dtype, fix.shape}, stages));
}

void paintFaultyBox(QPainter& painter, const QRectF& box, const Theme& theme)
{
    painter.fillRect(box, mix(theme.error, theme.panel, 0.88));
    painter.fillRect(box, QBrush(mix(theme.error, theme.panel, 0.5), Qt::BDiagPattern));
    drawRounded(painter, box, 1, Qt::NoBrush, QPen(theme.error, 1.5));
}

} // namespace shardscope
