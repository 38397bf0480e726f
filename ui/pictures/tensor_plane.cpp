#include "ui/pictures/tensor_plane.h"

#include "core/layout/explain.h"
#include "core/layout/partition.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <QStringList>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shardscope {
namespace {

constexpr Index mostNumbered = 256;
constexpr Index mostFacets = 4096;
constexpr Index mostPatches = 128;
constexpr double facetGap = 0.08;

std::vector<Index> edgesOf(const std::vector<Partition>& partitions, std::size_t dim)
{
    std::vector<Index> edges{0};
    for (const Partition& partition : partitions) {
        for (const Partition::Stretch& stretch : partition.stretches(dim))
            edges.push_back(stretch.range.end);
    }
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    return edges;
}

/// The two dimensions that are cut most, the longer and then the later where that ties.
PlaneDims mostCut(const std::vector<const Sharding*>& shown)
{
    const Shape& shape = shown.front()->shape();
    std::vector<std::array<Index, 3>> ranking;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        Index parts = 1;
        for (const Sharding* sharding : shown)
            parts = std::max(parts, sharding->layout().parts(dim));
        ranking.push_back({parts, shape[dim], static_cast<Index>(dim)});
    }
    std::ranges::sort(ranking, std::greater());
    return {std::min(ranking[0][2], ranking[1][2]), std::max(ranking[0][2], ranking[1][2])};
}

} // namespace

Index indexAt(double offset, double length, Index count)
{
    return std::min(count - 1,
                    static_cast<Index>(std::clamp(offset / length, 0.0, 1 - 1e-12) * static_cast<double>(count)));
}

TensorPlane::TensorPlane(const std::vector<const Sharding*>& shown, bool shapeKnown, std::optional<PlaneDims> choice,
                         bool mayNumber, DimNames names)
    : m_shape(shown.front()->shape())
    , m_names(std::move(names))
    , m_shapeKnown(shapeKnown)
    , m_numbered(mayNumber && shapeKnown && shown.front()->elements() <= mostNumbered)
{
    const Index rank = std::ssize(m_shape);
    if (rank == 1)
        m_rowDim = 0;
    if (rank < 2)
        return;
    const auto exists = [&](Index dim) { return dim >= 0 && dim < rank; };
    const bool usable = choice && std::ranges::all_of(*choice, exists) && (*choice)[0] != (*choice)[1];
    const PlaneDims dims = usable ? *choice : mostCut(shown);
    m_rowDim = dims[0];
    m_columnDim = dims[1];
    if (rank > 2)
        cutFacets(shown);
}

void TensorPlane::cutFacets(const std::vector<const Sharding*>& shown)
{
    std::vector<Partition> partitions;
    partitions.reserve(shown.size());
    for (const Sharding* sharding : shown)
        partitions.emplace_back(*sharding);
    for (std::size_t dim = 0; dim < m_shape.size(); ++dim) {
        if (dim == m_rowDim || dim == m_columnDim)
            continue;
        FacetDim facets{dim, edgesOf(partitions, dim)};
        if (m_numbered) {
            facets.edges.resize(m_shape[dim] + 1);
            std::iota(facets.edges.begin(), facets.edges.end(), 0);
        }
        // Past the limit a facet covers several stretches and shows the first.
        while (facets.count() > 1 && facets.count() * m_facetCount > mostFacets) {
            std::vector<Index> fewer;
            for (Index at = 0; at < facets.count(); at += 2)
                fewer.push_back(facets.edges[at]);
            fewer.push_back(m_shape[dim]);
            facets.edges = std::move(fewer);
        }
        m_facetCount *= facets.count();
        if (facets.count() > 1)
            m_facetDims.push_back(std::move(facets));
    }
    const auto awkwardness = [&](Index columns) {
        const Index rows = ceilDiv(m_facetCount, columns);
        const double ratio = facetAspect() * static_cast<double>(columns) / static_cast<double>(rows);
        return std::abs(std::log(ratio)) + (rows * columns == m_facetCount ? 0 : 0.8);
    };
    for (Index columns = 2; columns <= m_facetCount; ++columns)
        m_facetColumns = awkwardness(columns) <= awkwardness(m_facetColumns) ? columns : m_facetColumns;
}

QString TensorPlane::facetLabel(Index facet) const
{
    QStringList parts;
    for (auto facets = m_facetDims.rbegin(); facets != m_facetDims.rend(); ++facets) {
        const Index at = facet % facets->count();
        facet /= facets->count();
        const Range range{facets->edges[at], facets->edges[at + 1]};
        const std::string text = m_shapeKnown && range.length() == 1
                                     ? "[" + std::to_string(range.begin) + "]"
                                     : sliceText({{range}}, {m_shape[facets->dim]}, m_shapeKnown);
        parts.prepend(shown(dimText(m_names, facets->dim) + ' ' + text));
    }
    return parts.join(", ");
}

std::vector<Index> TensorPlane::elementAt(Index facet, Index row, Index column) const
{
    std::vector<Index> element(m_shape.size());
    for (auto facets = m_facetDims.rbegin(); facets != m_facetDims.rend(); ++facets) {
        element[facets->dim] = facets->edges[facet % facets->count()];
        facet /= facets->count();
    }
    if (m_rowDim)
        element[*m_rowDim] = row;
    if (m_columnDim)
        element[*m_columnDim] = column;
    return element;
}

Index TensorPlane::numberAt(Index facet, Index row, Index column) const
{
    return numberOf(elementAt(facet, row, column), m_shape);
}

std::optional<std::vector<Index>> TensorPlane::elementUnder(const QPointF& point, const QRectF& whole,
                                                            double header) const
{
    for (Index facet = 0; facet < m_facetCount; ++facet) {
        if (const QRectF box = facetBox(facet, whole, header); box.contains(point))
            return elementAt(facet, indexAt(point.y() - box.top(), box.height(), rows()),
                             indexAt(point.x() - box.left(), box.width(), columns()));
    }
    return std::nullopt;
}

QSizeF TensorPlane::sizeWithCells(double side, double header) const
{
    const auto withGaps = [](double length, Index facets) {
        return length * (static_cast<double>(facets) - facetGap) / (1 - facetGap);
    };
    return {withGaps(side * static_cast<double>(columns()), m_facetColumns),
            withGaps(side * static_cast<double>(rows()) + (m_facetCount > 1 ? header : 0), facetRows())};
}

QRectF TensorPlane::boxIn(const QRectF& area, double give, double header) const
{
    constexpr double smallestCell = 12;
    constexpr double largestCell = 72;
    const QSizeF unit = sizeWithCells(1);
    const double side =
        std::floor(std::min({area.width() / unit.width(),
                             (area.height() - sizeWithCells(0, header).height()) / unit.height(), largestCell}));
    if (!m_numbered || side < smallestCell)
        return stretched(area, aspect(), give);
    QRectF box({}, sizeWithCells(side, header));
    box.moveCenter(area.center());
    return box;
}

double TensorPlane::facetAspect() const
{
    if (!m_shapeKnown)
        return m_columnDim || !m_rowDim ? 1 : 0.5;
    const double limit = m_numbered ? 2.5 : 1.7;
    return std::clamp(static_cast<double>(columns()) / static_cast<double>(rows()), 1 / limit, limit);
}

double TensorPlane::aspect() const
{
    return facetAspect() * static_cast<double>(m_facetColumns) / static_cast<double>(facetRows());
}

QRectF TensorPlane::facetBox(Index facet, const QRectF& whole, double header) const
{
    if (m_facetCount == 1)
        return whole;
    const double width = whole.width() / (static_cast<double>(m_facetColumns) - facetGap);
    const double height = whole.height() / (static_cast<double>(facetRows()) - facetGap);
    const auto [row, column] = std::div(facet, m_facetColumns);
    return {whole.left() + width * static_cast<double>(column),
            whole.top() + height * static_cast<double>(row) + header, width * (1 - facetGap),
            height * (1 - facetGap) - header};
}

QRectF TensorPlane::boxOf(const Patch& patch, const QRectF& whole, double header) const
{
    const QRectF box = facetBox(patch.facet, whole, header);
    const auto x = [&](Index column) {
        return box.left() + box.width() * static_cast<double>(column) / static_cast<double>(columns());
    };
    const auto y = [&](Index row) {
        return box.top() + box.height() * static_cast<double>(row) / static_cast<double>(rows());
    };
    return {QPointF(x(patch.columns.begin), y(patch.rows.begin)), QPointF(x(patch.columns.end), y(patch.rows.end))};
}

std::vector<TensorPlane::Patch> TensorPlane::patchesOf(const Region& region) const
{
    if (elementsIn(region) == 0)
        return {};
    std::vector<Index> facets{0};
    for (const FacetDim& dim : m_facetDims) {
        std::vector<Index> touched;
        for (const Range& range : region[dim.dim]) {
            Index at = std::ranges::upper_bound(dim.edges, range.begin) - dim.edges.begin() - 1;
            for (at = touched.empty() ? at : std::max(at, touched.back() + 1); dim.edges[at] < range.end; ++at)
                touched.push_back(at);
        }
        std::vector<Index> longer;
        for (const Index facet : facets) {
            for (const Index at : touched)
                longer.push_back(facet * dim.count() + at);
        }
        facets = std::move(longer);
    }
    std::array<Ranges, 2> sides{m_rowDim ? region[*m_rowDim] : Ranges{{0, 1}},
                                m_columnDim ? region[*m_columnDim] : Ranges{{0, 1}}};
    const bool sparse = sides[0].size() * sides[1].size() > 1
                        && std::ssize(facets) * std::ssize(sides[0]) * std::ssize(sides[1]) > mostPatches;
    for (Ranges& side : sides) {
        if (sparse)
            side = {{side.front().begin, side.back().end}};
    }
    std::vector<Patch> patches;
    for (const Index facet : facets) {
        for (const Range& rows : sides[0]) {
            for (const Range& columns : sides[1])
                patches.push_back({facet, rows, columns, sparse});
        }
    }
    return patches;
}

} // namespace shardscope
