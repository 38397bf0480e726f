#pragma once

#include "core/report/program_report.h"
#include "ui/pictures/graph/operands_picture.h"

namespace shardscope {

/// A few tensors side by side, large enough to read how each is split. Bars below can compare amounts of bytes.
class TensorRowPicture : public Picture {
public:
    /// An operator's inputs and its result, or a collective's tensor before and after.
    explicit TensorRowPicture(const Operands& operands);
    explicit TensorRowPicture(const ShownChange& change);

    /// The height that it needs in the window.
    int naturalHeight() const;

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    QStringList describeSelection(const View& view) const override;

private:
    struct Item {
        QString title;
        Layout layout;
        QStringList captions;
        bool transposed = false;
        /// An arrow leads to it from its left neighbour.
        bool follows = false;
    };
    struct Bar {
        QString title;
        Total bytes = 0;
    };

    QRectF columnOf(std::size_t item, const QRectF& frame) const;
    void paintBars(QPainter& painter, const QRectF& area, const Theme& theme) const;

    std::vector<Item> m_items;
    std::vector<Bar> m_bars;
};

} // namespace shardscope
