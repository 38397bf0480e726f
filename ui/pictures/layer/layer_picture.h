#pragma once

#include "ui/pictures/layer/layer_rows.h"

namespace shardscope {

/// A layer as rows of steps. Each edge shows its tensor's layout, and the shape on one device.
class LayerPicture : public Picture {
public:
    explicit LayerPicture(std::shared_ptr<const DrawnLayer> layer);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    /// The items with their boxes, in the view's own units.
    std::vector<std::pair<Index, QRectF>> itemsIn(const View& view) const;
    void paintLines(QPainter& painter, const LayerRows::Row& row, const Theme& theme) const;
    void paintStep(QPainter& painter, const LayerRows::Piece& piece, const View& view) const;
    void paintTensor(QPainter& painter, const LayerRows::Piece& piece, bool inStrip, const Theme& theme) const;

    std::shared_ptr<const DrawnLayer> m_layer;
    LayerRows m_rows;
};

} // namespace shardscope
