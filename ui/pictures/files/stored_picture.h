#pragma once

#include "core/model/stored_parts.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// One tensor as its files have it. What no file has, or two slices have, is red. The last dimension runs across, and
/// all others run down. The items are the parts.
class StoredPicture : public Picture {
public:
    /// The parts must be placed.
    explicit StoredPicture(std::shared_ptr<const StoredParts> stored);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    double deepestZoom(const View&) const override { return 4096; }
    std::optional<QRectF> locate(Index part, const View& view) const override;

private:
    struct Tile {
        Range rows;
        Range columns;
        /// A place in the parts, or -1 for an overlap.
        Index part = 0;
    };

    void addTiles(const Region& block, Index part);
    QRectF boxOf(const Tile& tile, const QRectF& content) const;
    void paintAxes(QPainter& painter, const Placement& placed, const Theme& theme) const;
    QString captionText() const;

    std::shared_ptr<const StoredParts> m_stored;
    /// So many leading dimensions stay at index 0, because the picture would have too many tiles.
    std::size_t m_fixedDims = 0;
    Index m_rows = 1;
    Index m_columns = 1;
    /// Replicas have none.
    std::vector<Tile> m_tiles;
    /// For each part with tiles, the place of its largest one.
    std::map<Index, std::size_t> m_largest;
};

} // namespace shardscope
