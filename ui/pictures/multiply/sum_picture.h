#pragma once

#include "ui/pictures/multiply/drawn_product.h"

namespace shardscope {

/// One cell of a result spelled out: what each rank multiplies, and how those terms add up.
class SumPicture : public Picture {
public:
    explicit SumPicture(std::shared_ptr<const DrawnProduct> product);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF&, const View&) const override { return {}; }

private:
    std::shared_ptr<const DrawnProduct> m_product;
};

} // namespace shardscope
