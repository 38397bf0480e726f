#include "ui/pictures/graph/tensor_row_picture.h"

#include "core/base/text.h"
#include "core/notation/notation.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/split_glyph.h"
#include "ui/text.h"

#include <QPainterPath>

#include <algorithm>

namespace shardscope {
namespace {

constexpr int rowTitleHeight = 22;
constexpr int rowCaptionHeight = 16;
constexpr int rowCaptions = 2;
constexpr int rowBarHeight = 24;
constexpr int usualGlyphSide = 96;
constexpr double rowArrowWidth = 26;

/// The split, and then the block that one device holds.
QStringList captionsOf(const Sharding& sharding)
{
    const Layout& layout = sharding.layout();
    const bool isWhole = layout.sliceCount() == 1 && layout.partialAxes().empty();
    return {isWhole ? "not split" : shown(fieldsOf(layout).split),
            shown("holds " + listText(sharding.largestLocalShape()))};
}

} // namespace

TensorRowPicture::TensorRowPicture(const Operands& operands)
{
    for (const Operands::Tensor& tensor : operands.tensors)
        m_items.push_back({tensor.label(), tensor.sharding.layout(), captionsOf(tensor.sharding), tensor.transposed});
    if (m_items.size() > 1)
        m_items.back().follows = true;
}

TensorRowPicture::TensorRowPicture(const ShownChange& change)
{
    const PlanRequest& request = change.request;
    const Shape shape = request.shape.value_or(request.from.smallestShape());
    const auto add = [&](const QString& title, const Layout& layout, const Shape& own) {
        m_items.push_back({title, layout, captionsOf({layout, own}), false, !m_items.empty()});
    };
    add("Before", request.from, shape);
    if (change.throughWhole)
        add("XLA gathers", Layout(request.from.mesh(), std::vector<Cuts>(shape.size())), shape);
    add("After", request.to, request.toShape.value_or(shape));
    if (change.received && change.least)
        m_bars = {{"A device receives", *change.received}, {"The least, on average", *change.least}};
}

int TensorRowPicture::naturalHeight() const
{
    return rowTitleHeight + usualGlyphSide + rowCaptions * rowCaptionHeight + 10
           + static_cast<int>(m_bars.size()) * rowBarHeight;
}

QRectF TensorRowPicture::columnOf(std::size_t item, const QRectF& frame) const
{
    const double width = frame.width() / static_cast<double>(m_items.size());
    return {frame.left() + width * static_cast<double>(item), frame.top(), width,
            frame.height() - static_cast<double>(m_bars.size()) * rowBarHeight};
}

void TensorRowPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    constexpr double words = rowTitleHeight + rowCaptions * rowCaptionHeight + 10;
    for (std::size_t index = 0; index < m_items.size(); ++index) {
        const Item& item = m_items[index];
        const QRectF column = columnOf(index, view.frame);
        const double side = std::max(8.0, std::min(column.width() - rowArrowWidth, column.height() - words));
        const double top = column.top() + (column.height() - words - side) / 2;
        const QRectF box(QRectF(column.center().x() - side / 2, top + rowTitleHeight, side, side).toRect());
        drawLabel(painter, {column.left(), top, column.width(), rowTitleHeight - 2}, Qt::AlignHCenter, item.title,
                  Font::Strong, theme.text);
        paintSplitGlyph(painter, box, item.layout, item.transposed);
        QRectF line(column.left() + 1, box.bottom() + 4, column.width() - 2, rowCaptionHeight);
        for (const QString& caption : item.captions) {
            const bool fits = textWidth(caption, Font::Label) <= line.width();
            drawLabel(painter, line, Qt::AlignHCenter, fits ? caption : QString(caption).remove("holds "),
                      fits ? Font::Label : Font::Small, theme.muted);
            line.translate(0, rowCaptionHeight);
        }
        if (item.follows) {
            QPainterPath arrow(QPointF(column.left() - 9, box.center().y()));
            arrow.lineTo(column.left() + 9, box.center().y());
            drawArrow(painter, arrow, theme.muted, 1.5);
        }
    }
    if (!m_bars.empty())
        paintBars(painter, view.frame.adjusted(0, columnOf(0, view.frame).height(), 0, 0), theme);
}

void TensorRowPicture::paintBars(QPainter& painter, const QRectF& area, const Theme& theme) const
{
    constexpr double titleWidth = 136;
    constexpr double figureWidth = 70;
    const Total longest = std::max<Total>(1, std::ranges::max(m_bars, {}, &Bar::bytes).bytes);
    QRectF line(area.left(), area.top(), area.width(), rowBarHeight);
    for (const Bar& bar : m_bars) {
        const double length = std::max(2.0, (area.width() - titleWidth - figureWidth) * static_cast<double>(bar.bytes)
                                                / static_cast<double>(longest));
        drawLabel(painter, line, Qt::AlignLeft, bar.title, Font::Label, theme.muted);
        drawRounded(painter, {line.left() + titleWidth, line.top() + 5, length, rowBarHeight - 10}, 3,
                    bar.bytes > m_bars.back().bytes ? theme.warning : theme.good);
        drawLabel(painter, line.adjusted(titleWidth + length + 7, 0, 0, 0), Qt::AlignLeft, shown(bytesText(bar.bytes)),
                  Font::LabelStrong, theme.text);
        line.translate(0, rowBarHeight);
    }
}

Hit TensorRowPicture::hitTest(const QPointF& point, const View& view) const
{
    for (std::size_t index = 0; index < m_items.size(); ++index) {
        if (columnOf(index, view.frame).contains(point))
            return {.lines = QStringList{m_items[index].title} + m_items[index].captions};
    }
    return {};
}

QStringList TensorRowPicture::describeSelection(const View&) const
{
    QStringList lines;
    for (const Item& item : m_items)
        lines << item.title + ": " + item.captions.join(", ");
    for (const Bar& bar : m_bars)
        lines << bar.title + ": " + shown(bytesText(bar.bytes));
    return lines;
}

} // namespace shardscope
