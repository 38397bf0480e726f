#include "ui/pictures/multiply/product_row.h"

#include <algorithm>

namespace shardscope {

ProductRow::ProductRow(const DrawnProduct& product, std::vector<Item> items, const QRectF& area, bool ofRank)
    : m_items(std::move(items))
{
    constexpr int largestCell = 38;
    constexpr int smallestCell = 13;
    constexpr double largestIcon = 46;
    // `unit` is the side of a cell, or else the height of a block. Returns the width that is left over.
    const auto sizeUp = [&](double unit, bool asCells) {
        double left = area.width();
        for (Item& item : m_items) {
            item.asCells = asCells && item.tensor && !item.isIcon;
            const double height =
                item.isIcon ? std::min({largestIcon, area.height(), asCells ? unit * 2.2 : unit * 0.7}) : unit;
            if (item.asCells)
                item.box.setSize(product.cellsOf(*item.tensor, ofRank).sizeWithCells(unit));
            else if (item.tensor)
                item.box.setSize(QSizeF(1, 1 / std::clamp(product.blocksOf(*item.tensor).plane().aspect(), 0.6, 1.7))
                                     .scaled(height * 1.3, height, Qt::KeepAspectRatio));
            item.slot.setWidth(std::max(item.least, item.box.width() + item.margin));
            left -= item.box.height() > area.height() ? area.width() + 1 : item.slot.width();
        }
        return left;
    };
    double left = -1;
    for (int side = largestCell; left < 0 && side >= smallestCell && product.runOf(0); --side)
        left = sizeUp(side, true);
    for (int side = std::clamp(static_cast<int>(area.height()), 4, 200); left < 0 && side >= 4; side -= 2)
        left = sizeUp(side, false);

    // Cells widen into spare room, which numbers of several digits need.
    double cellsWidth = 1;
    for (const Item& item : m_items)
        cellsWidth += item.asCells ? item.box.width() : 0;
    const double widening = std::clamp(left * 0.6 / cellsWidth, 0.0, 0.4);
    for (Item& item : m_items) {
        const double more = item.asCells ? item.box.width() * widening : 0;
        item.box.setWidth(item.box.width() + more);
        item.slot.setWidth(item.slot.width() + more);
        left -= more;
    }

    const double squeeze = left < 0 ? area.width() / (area.width() - left) : 1;
    const double extra = std::max(0.0, left) / static_cast<double>(m_items.size());
    double x = area.left();
    for (Item& item : m_items) {
        item.slot = {x, area.top(), item.slot.width() * squeeze + extra, area.height()};
        item.box.moveCenter(item.slot.center());
        item.box.moveTopLeft(item.box.topLeft().toPoint());
        x = item.slot.right();
    }
}

} // namespace shardscope
