#pragma once

#include "core/layout/sharding.h"
#include "core/layout/tensor_type.h"

#include <QRectF>
#include <QString>

#include <array>

namespace shardscope {

/// The dimensions that run down and across.
using PlaneDims = std::array<Index, 2>;

/// Which of `count` equal parts of a length an offset lies in.
Index indexAt(double offset, double length, Index count);

/// Lays a tensor of any rank flat: two dimensions on the plane, and a facet for each stretch of the others.
class TensorPlane {
public:
    /// One rectangle of a region. `sparse` ones only bound it, where it has too many to draw.
    struct Patch {
        Index facet = 0;
        Range rows;
        Range columns;
        bool sparse = false;
    };

    /// Facets are cut wherever one of `shown` cuts. By default the plane takes the dimensions that are cut most.
    TensorPlane(const std::vector<const Sharding*>& shown, bool shapeKnown, std::optional<PlaneDims> choice,
                bool mayNumber = true, DimNames names = {});

    const Shape& shape() const { return m_shape; }
    const DimNames& names() const { return m_names; }
    bool shapeKnown() const { return m_shapeKnown; }
    /// Small tensors have a facet for every index, so that each element can show its number.
    bool numbered() const { return m_numbered; }
    std::optional<std::size_t> rowDim() const { return m_rowDim; }
    std::optional<std::size_t> columnDim() const { return m_columnDim; }
    Index rows() const { return m_rowDim ? m_shape[*m_rowDim] : 1; }
    Index columns() const { return m_columnDim ? m_shape[*m_columnDim] : 1; }

    Index facetCount() const { return m_facetCount; }
    Index facetColumns() const { return m_facetColumns; }
    Index facetRows() const { return ceilDiv(m_facetCount, m_facetColumns); }
    /// "dim 0: 4:8"
    QString facetLabel(Index facet) const;
    /// The element at this row and column of the facet; the first one where the facet is several deep.
    std::vector<Index> elementAt(Index facet, Index row, Index column) const;
    /// The same element as a row-major number.
    Index numberAt(Index facet, Index row, Index column) const;
    /// The element under a point of the whole, if there is one.
    std::optional<std::vector<Index>> elementUnder(const QPointF& point, const QRectF& whole, double header = 0) const;

    /// Width over height of the whole, clamped to stay readable.
    double aspect() const;
    /// The size of the whole if every element is a square of this side.
    QSizeF sizeWithCells(double side, double header = 0) const;
    /// The whole in the middle of the area. A numbered tensor gets square cells if those are large enough to read.
    /// Otherwise its shape may be off by `give`.
    QRectF boxIn(const QRectF& area, double give, double header = 0) const;
    /// `header` leaves room above each facet for its label.
    QRectF facetBox(Index facet, const QRectF& whole, double header = 0) const;
    QRectF boxOf(const Patch& patch, const QRectF& whole, double header = 0) const;
    std::vector<Patch> patchesOf(const Region& region) const;

private:
    struct FacetDim {
        std::size_t dim = 0;
        std::vector<Index> edges;

        Index count() const { return std::ssize(edges) - 1; }
    };

    void cutFacets(const std::vector<const Sharding*>& shown);
    double facetAspect() const;

    Shape m_shape;
    DimNames m_names;
    bool m_shapeKnown;
    bool m_numbered;
    std::optional<std::size_t> m_rowDim;
    std::optional<std::size_t> m_columnDim;
    std::vector<FacetDim> m_facetDims;
    Index m_facetCount = 1;
    Index m_facetColumns = 1;
};

} // namespace shardscope
