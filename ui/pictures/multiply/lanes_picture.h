#pragma once

#include "ui/pictures/multiply/product_row.h"

namespace shardscope {

/// A lane for each rank, in which its slices, local products and collectives follow each other. If not all ranks fit,
/// it shows the selected one and those that it works with. An item below 0 stands for a rank.
class LanesPicture : public Picture {
public:
    LanesPicture(std::shared_ptr<const DrawnProduct> product, Rank selected);

    static Index itemOfRank(Rank rank) { return -1 - rank; }
    static Rank rankOfItem(Index item) { return -1 - item; }

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    struct Geometry;

    std::vector<ProductRow::Item> itemsAt(const View& view) const;
    void paintHeadings(QPainter& painter, const Geometry& geometry, const View& view) const;
    void paintTensor(QPainter& painter, const ProductRow::Item& item, double down, Rank rank, const View& view) const;
    void paintExchange(QPainter& painter, const Geometry& geometry, const ProductRow::Item& item,
                       const View& view) const;

    std::shared_ptr<const DrawnProduct> m_product;
    /// The selected rank first, and then the others in the order in which they get a lane.
    std::vector<Rank> m_ranks;
};

} // namespace shardscope
