#pragma once

#include "ui/pictures/multiply/product_row.h"

namespace shardscope {

/// The product of the whole tensors, with their indices on the edges.
class ProductPicture : public Picture {
public:
    explicit ProductPicture(std::shared_ptr<const DrawnProduct> product);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    /// Only the forward pass has edges.
    std::vector<TensorEdge> edges(const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

    /// The product's text after this axis was dropped on an edge.
    std::string expressionWith(SubAxis axis, Index edge) const;

private:
    ProductRow rowIn(const View& view) const;

    std::shared_ptr<const DrawnProduct> m_product;
};

} // namespace shardscope
