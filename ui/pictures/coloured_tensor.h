#pragma once

#include "core/layout/partition.h"
#include "core/plan/terms.h"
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

    ColouredTensor(TensorPlane plane, Sharding owners, SliceColours colours, TermValues termValues = {});

    const TensorPlane& plane() const { return m_plane; }
    const Sharding& owners() const { return m_owners; }
    const Partition& partition() const { return m_partition; }
    const TermValues& termValues() const { return m_termValues; }
    QRgb colourOf(Position holder) const { return m_colours.at(holder); }
    Position holderOf(std::span<const Index> element) const;

    /// Visits the slices within a patch. Where those are finer than `rowStep` by `columnStep` elements, one stands for
    /// its neighbours, so the work is bounded by the pixels.
    void forEachTile(const TensorPlane::Patch& patch, double rowStep, double columnStep,
                     const std::function<void(const Tile&)>& visit) const;

    void paintEmpty(QPainter& painter, const QRectF& whole, const Theme& theme) const;
    /// Numbers that would lie under one of the `covered` boxes are left out.
    void paintRegion(QPainter& painter, const Region& region, const QRectF& whole,
                     std::span<const QRectF> covered = {}) const;
    /// The same for values that hold these terms of a sum. They have the terms' colours, and numbers that add
    /// up. Values that never were partial are painted as usual.
    void paintValues(QPainter& painter, const Region& region, const QRectF& whole, const Terms& terms,
                     std::span<const QRectF> covered = {}) const;
    void paintOutline(QPainter& painter, const Region& region, const QRectF& whole, const QPen& pen,
                      double header = 0) const;
    /// Numbers each element by its position, if the numbers fit.
    void paintPositions(QPainter& painter, const Tile& tile, const QRectF& box,
                        std::span<const QRectF> covered = {}) const;
    bool numbersFit(const QRectF& facetBox) const;

private:
    /// Returns whether the numbers fit. `valueOf` gets an element's row-major number.
    bool paintCells(QPainter& painter, const TensorPlane::Patch& patch, const QRectF& box, const QColor& fill,
                    Index largest, const std::function<Index(Index)>& valueOf, std::span<const QRectF> covered) const;

    TensorPlane m_plane;
    Sharding m_owners;
    SliceColours m_colours;
    TermValues m_termValues;
    Partition m_partition;
    /// Stands in for the tiles of a region that has too many to paint for every device.
    QImage m_overview;
};

} // namespace shardscope
