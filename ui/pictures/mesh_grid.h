#pragma once

#include "core/layout/mesh.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// The rows or the columns of a grid of devices: nested groups, with wider gaps between the larger ones.
/// Lengths are in cells.
struct GridLine {
    struct Level {
        /// The axis, or empty for pipeline stages.
        QString name;
        /// Cells in one group.
        Index span = 1;
        Index groups = 1;
        /// Coordinates in one group: above 1 where the axis wraps into the other direction.
        Index step = 1;
        Index axisSize = 1;
    };

    Index cells = 1;
    /// Outermost first.
    std::vector<Level> levels;

    double offsetOf(Index cell) const;
    double extent() const { return offsetOf(cells - 1) + 1; }
    /// The last cell that begins at or before the offset, within bounds.
    Index cellAt(double offset) const;
};

/// Arranges stages of a mesh of any rank in rows and columns, in rank order, so that cells come out largest.
/// Where they would be specks even so, the innermost axes get the columns and the others the rows, however thin. That
/// shows which axis decides what a device holds. Zooming then grows the thin side first.
class MeshGrid {
public:
    struct Slot {
        Index stage = 0;
        Position position = 0;
    };

    static constexpr double labelHeight = 18;
    /// Deeper groups go without a label.
    static constexpr Index labelledLevels = 3;

    /// `aspect` is the width over the height that a cell should have.
    MeshGrid(const Mesh& mesh, Index stages, double aspect, const QRectF& frame, bool labelled);

    const GridLine& rows() const { return m_rows; }
    const GridLine& columns() const { return m_columns; }
    /// The frame less the labels.
    const QRectF& area() const { return m_area; }
    Placement placement(const View& view) const;
    static double labelWidth(const GridLine::Level& level);

    std::optional<Slot> slotAt(Index row, Index column) const;
    /// Row, then column.
    std::pair<Index, Index> cellOf(const Slot& slot) const;
    QSizeF cellSize(const QRectF& content) const;
    QRectF cellBox(Index row, Index column, const QRectF& content) const;

private:
    struct Option;
    void stretch(const Mesh& mesh, const QRectF& frame);
    /// Returns how good it is.
    double arrange(const Mesh& mesh, const Option& option, double aspect, const QRectF& frame, bool labelled);

    Index m_devices;
    Index m_stages;
    Index m_stageColumns = 1;
    Index m_stageRows = 1;
    bool m_stagesAcross = true;
    GridLine m_rows;
    GridLine m_columns;
    QRectF m_area;
    QSizeF m_cell;
    bool m_stretched = false;
};

} // namespace shardscope
