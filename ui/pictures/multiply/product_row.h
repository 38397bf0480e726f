#pragma once

#include "ui/pictures/multiply/drawn_product.h"

namespace shardscope {

/// Tensors and signs side by side, as large as they fit. All cells have one size. If their numbers could not be read,
/// the tensors are drawn as blocks instead.
class ProductRow {
public:
    struct Item {
        /// None for a sign or an arrow.
        std::optional<DrawnProduct::Stage> tensor;
        QString sign;
        /// The room that the item needs beside its tensor, and in all.
        double margin = 0;
        double least = 0;
        /// It is always a small block.
        bool isIcon = false;
        std::size_t beat = 0;

        /// Set by the row. The slots lie end to end, and the box is that of the tensor.
        QRectF slot;
        QRectF box;
        bool asCells = false;
    };

    /// With `ofRank`, cells are those of one rank's block.
    ProductRow(const DrawnProduct& product, std::vector<Item> items, const QRectF& area, bool ofRank);

    const std::vector<Item>& items() const { return m_items; }

private:
    std::vector<Item> m_items;
};

} // namespace shardscope
