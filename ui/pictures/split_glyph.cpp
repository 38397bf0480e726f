#include "ui/pictures/split_glyph.h"

#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"

namespace shardscope {

void paintSplitGlyph(QPainter& painter, const QRectF& box, const Layout& layout, bool transposed)
{
    const Index last = layout.tensorRank() - 1;
    const Index allColumns = last >= 1 ? layout.parts(last) : 1;
    const Index allRows = layout.sliceCount() / allColumns;
    const auto most = static_cast<Index>(box.height() >= 24 ? 8 : 4);
    const Index rows = std::min(allRows, most);
    const Index columns = std::min(allColumns, most);
    const SliceColours colours(layout);
    const QSizeF cell(box.width() / static_cast<double>(columns), box.height() / static_cast<double>(rows));
    for (Index row = 0; row < rows; ++row) {
        for (Index column = 0; column < columns; ++column) {
            const Index slice = row * allRows / rows * allColumns + column * allColumns / columns;
            const QPointF corner(cell.width() * static_cast<double>(column), cell.height() * static_cast<double>(row));
            painter.fillRect(transposed ? QRectF(box.topLeft() + corner.transposed(), cell.transposed())
                                        : QRectF(box.topLeft() + corner, cell),
                             QColor(colours.at(layout.firstHolder(slice))));
        }
    }
    if (!layout.partialAxes().empty())
        drawStripes(painter, box);
}

} // namespace shardscope
