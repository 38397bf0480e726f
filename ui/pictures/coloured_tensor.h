#pragma once

#include "core/layout/partition.h"
#include "ui/pictures/slice_colours.h"
#include "ui/pictures/tensor_plane.h"
#include "ui/theme.h"

#include <QImage>
#include <QPainter>

#include <functional>

namespace shardscope {

/// A tensor on its plane, each element in the colour of the slice it belongs to at first. It paints any region of it.
class ColouredTensor {
public:
    struct Tile {
        TensorPlane::Patch patch;
        /// The first holder.
        Position holder = 0;
    };

    ColouredTensor(TensorPlane plane, Sharding owners, SliceColours colours);

    const TensorPlane& plane() const { return m_plane; }
    const Sharding& owners() const { return m_owners; }
    const Partition& partition() const { return m_partition; }
    QRgb colourOf(Position holder) const { return m_colours.at(holder); }
    Position holderOf(std::span<const Index> element) const;

    /// Visits the slices within a patch. Where those are finer than `rowStep` by `columnStep` elements, one stands for
    /// its neighbours, so the work is bounded by the pixels.
    void forEachTile(const TensorPlane::Patch& patch, double rowStep, double columnStep,
                     const std::function<void(const Tile&)>& visit) const;

    void paintEmpty(QPainter& painter, const QRectF& whole, const Theme& theme) const;
    /// `stripes` is the opacity of the mark of a partial sum.
    void paintRegion(QPainter& painter, const Region& region, const QRectF& whole, double stripes = 0) const;
    void paintOutline(QPainter& painter, const Region& region, const QRectF& whole, const QPen& pen,
                      double header = 0) const;
    /// Draws nothing where the numbers would not fit.
    void paintNumbers(QPainter& painter, const Tile& tile, const QRectF& box) const;
    bool numbersFit(const QRectF& facetBox) const;

private:
    TensorPlane m_plane;
    Sharding m_owners;
    SliceColours m_colours;
    Partition m_partition;
    /// Stands in for the tiles of a region that has too many to paint for every device.
    QImage m_overview;
};

} // namespace shardscope
