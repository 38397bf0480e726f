#include "ui/pictures/mesh_grid.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace shardscope {

struct MeshGrid::Option {
    /// The axis that is divided between rows and columns, and how many of its coordinates go in one row.
    std::size_t axis = 0;
    Index across = 1;
    bool stagesAcross = true;
};

double GridLine::offsetOf(Index cell) const
{
    auto offset = static_cast<double>(cell);
    for (const Level& level : levels) {
        const Index groupsBefore = cell / level.span;
        if (level.span > 1 || level.name.isEmpty())
            offset += static_cast<double>(groupsBefore) * (level.name.isEmpty() ? 0.1 : 0.05) * std::sqrt(level.span);
    }
    return offset;
}

Index GridLine::cellAt(double offset) const
{
    Index low = 0;
    for (Index high = cells; high - low > 1;) {
        const Index middle = (low + high) / 2;
        (offsetOf(middle) <= offset ? low : high) = middle;
    }
    return low;
}

MeshGrid::MeshGrid(const Mesh& mesh, Index stages, double aspect, const QRectF& frame, bool labelled)
    : m_devices(mesh.size())
    , m_stages(stages)
{
    Option best;
    double bestScore = -1;
    for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis) {
        const auto [stride, size] = mesh.subAxis(axis);
        const bool outermost = stride * size == m_devices;
        for (Index across = 1; across <= size && across * stride <= 4096; ++across) {
            // Only the outermost axis can leave its last row short without breaking up the groups above it.
            if (size % across != 0
                && !(outermost && (across <= 16 || std::has_single_bit(static_cast<std::uint64_t>(across)))))
                continue;
            for (const bool stagesAcross : {true, false}) {
                const Option option{axis, across, stagesAcross};
                const double score = stagesAcross || stages > 1 ? arrange(mesh, option, aspect, frame, labelled) : -1;
                if (score > bestScore)
                    std::tie(best, bestScore) = std::pair(option, score);
            }
        }
    }
    arrange(mesh, best, aspect, frame, labelled);
    constexpr double speck = 9;
    if (labelled && std::min(m_cell.width(), m_cell.height()) < speck)
        stretch(mesh, frame);
}

void MeshGrid::stretch(const Mesh& mesh, const QRectF& frame)
{
    // As many axes as keep a column a few pixels wide, and at least one; the outermost is always left for the rows.
    constexpr double thinnestColumn = 4;
    std::optional<Option> option;
    for (std::size_t axis = mesh.axes().size(); axis-- > 0;) {
        const auto [stride, size] = mesh.subAxis(axis);
        if (size > 1 && stride * size < m_devices
            && (!option || static_cast<double>(stride * size * m_stages) * thinnestColumn <= m_area.width()))
            option = {axis, size};
    }
    if (!option)
        return;
    arrange(mesh, *option, 1, frame, true);
    m_cell = {m_area.width() / m_columns.extent(), m_area.height() / m_rows.extent()};
    m_stretched = true;
}

Placement MeshGrid::placement(const View& view) const
{
    QSizeF cell = m_cell;
    if (m_stretched)
        cell = (m_cell / view.zoom).expandedTo(QSizeF(1, 1) * std::min(m_cell.width(), m_cell.height()));
    return place(m_area, {cell.width() * m_columns.extent(), cell.height() * m_rows.extent()}, view);
}

double MeshGrid::arrange(const Mesh& mesh, const Option& option, double aspect, const QRectF& frame, bool labelled)
{
    const SubAxis divided = mesh.axes().empty() ? SubAxis() : mesh.subAxis(option.axis);
    m_stageColumns = divided.stride * option.across;
    m_stageRows = ceilDiv(m_devices, m_stageColumns);
    m_stagesAcross = option.stagesAcross;
    m_rows = {.cells = m_stageRows};
    m_columns = {.cells = m_stageColumns};
    if (m_stages > 1) {
        GridLine& line = m_stagesAcross ? m_columns : m_rows;
        line.levels.push_back({.span = line.cells, .groups = m_stages, .axisSize = m_stages});
        line.cells *= m_stages;
    }
    const bool wraps = option.across != 1 && option.across != divided.size;
    for (std::size_t axis = 0; axis < mesh.axes().size() && labelled; ++axis) {
        const auto [stride, size] = mesh.subAxis(axis);
        const QString name = size > 1 ? shown(mesh.axes()[axis].name) : QString();
        if (size > 1 && axis == option.axis && wraps)
            m_rows.levels.push_back({name, 1, ceilDiv(size, option.across), option.across, size});
        else if (size > 1 && stride >= m_stageColumns)
            m_rows.levels.push_back({name, stride / m_stageColumns, size, 1, size});
        else if (size > 1)
            m_columns.levels.push_back({name, stride, size, 1, size});
    }

    double left = 0;
    for (Index level = 0; level < std::min(labelledLevels, std::ssize(m_rows.levels)); ++level)
        left += labelWidth(m_rows.levels[level]);
    const double top = labelHeight * static_cast<double>(std::min(labelledLevels, std::ssize(m_columns.levels)));
    m_area = frame.adjusted(std::min(left, frame.width() / 2), std::min(top, frame.height() / 2), 0, 0);
    const double width = m_area.width() / m_columns.extent();
    const double height = m_area.height() / m_rows.extent();
    m_cell = {std::min({width, height * aspect * 1.9, 420.0}), std::min({height, width / aspect * 1.6, 440.0})};

    const double raggedness = divided.size % option.across == 0 ? 1 : 0.75;
    // A mesh keeps its own shape while its devices are cards: a line stays a line, and a grid stays a grid.
    const bool isLine = m_stageRows == 1 || m_stageColumns == 1;
    const bool ownShape =
        labelled && !wraps && m_cell.width() >= 72 && m_cell.height() >= 72
        && isLine == (std::ranges::count_if(mesh.axes(), [](const MeshAxis& axis) { return axis.size > 1; }) < 2);
    return (ownShape ? 100 : 1) * std::min(m_cell.width(), m_cell.height() * aspect) * (wraps && labelled ? 0.66 : 1)
           * raggedness * (m_stageRows > 1 && m_stageColumns > 1 ? 1 : 0.8) * (m_stagesAcross ? 1 : 0.8);
}

double MeshGrid::labelWidth(const GridLine::Level& level)
{
    const auto digits = static_cast<double>(QString::number(level.axisSize - 1).size());
    const double name = level.name.isEmpty() ? 34 : std::min(80.0, textWidth(level.name, Font::Label));
    return 18 + name + 7.7 * (level.step > 1 ? 2 * digits + 1.4 : digits);
}

std::optional<MeshGrid::Slot> MeshGrid::slotAt(Index row, Index column) const
{
    Index& along = m_stagesAcross ? column : row;
    const Index perStage = m_stagesAcross ? m_stageColumns : m_stageRows;
    const Index stage = m_stages > 1 ? along / perStage : 0;
    along -= stage * perStage;
    const Position position = row * m_stageColumns + column;
    return position < m_devices ? std::optional(Slot{stage, position}) : std::nullopt;
}

std::pair<Index, Index> MeshGrid::cellOf(const Slot& slot) const
{
    return {slot.position / m_stageColumns + (m_stagesAcross ? 0 : slot.stage * m_stageRows),
            slot.position % m_stageColumns + (m_stagesAcross ? slot.stage * m_stageColumns : 0)};
}

QSizeF MeshGrid::cellSize(const QRectF& content) const
{
    return {content.width() / m_columns.extent(), content.height() / m_rows.extent()};
}

QRectF MeshGrid::cellBox(Index row, Index column, const QRectF& content) const
{
    const QSizeF cell = cellSize(content);
    return {content.topLeft()
                + QPointF(m_columns.offsetOf(column) * cell.width(), m_rows.offsetOf(row) * cell.height()),
            cell};
}

} // namespace shardscope
