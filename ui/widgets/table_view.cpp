#include "ui/widgets/table_view.h"

#include "core/base/natural_order.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/split_glyph.h"
#include "ui/text.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QScopedValueRollback>

#include <functional>
#include <numeric>

namespace shardscope {
namespace {

constexpr int rowPitch = 24;
constexpr int glyphSide = 14;
/// How many rows decide the width that a column needs.
constexpr int measuredRows = 40;
/// A longer text may be elided. A number never is.
constexpr int widestWholeText = 80;

Qt::Alignment alignmentOf(const Table::Column& column)
{
    return (column.number ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter;
}

/// The columns share the width by their weights, but none gets less than it needs. So they can exceed the width.
std::vector<double> columnWidths(const Table& rows, double width, const std::function<double(int)>& neededWidth)
{
    const int weights = std::accumulate(rows.columns.begin(), rows.columns.end(), 0,
                                        [](int sum, const Table::Column& column) { return sum + column.weight; });
    std::vector<double> widths;
    std::vector<double> least;
    double lacking = 0;
    double spare = 0;
    for (const Table::Column& column : rows.columns) {
        least.push_back(neededWidth(static_cast<int>(widths.size())));
        widths.push_back(width * column.weight / weights);
        lacking += std::max(0.0, least.back() - widths.back());
        spare += std::max(0.0, widths.back() - least.back());
    }
    if (lacking >= spare)
        return least;
    for (std::size_t column = 0; column < widths.size(); ++column)
        widths[column] = least[column] + std::max(0.0, widths[column] - least[column]) * (1 - lacking / spare);
    return widths;
}

/// Equal rows keep their order, whichever way the column is sorted.
std::vector<std::size_t> orderBy(const Table::Column& column, std::size_t count, bool ascending,
                                 const Progress& progress)
{
    const auto rowAt = [&](std::size_t place) { return ascending ? place : count - 1 - place; };
    std::vector<std::size_t> order;
    if (column.number) {
        std::vector<double> keys(count);
        for (double& key : progress.over("Sorting", keys))
            key = column.number(rowAt(&key - keys.data()));
        order.resize(count);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](std::size_t place) { return keys[place]; });
    } else {
        std::string text;
        order = naturalOrder(
            count, [&](std::size_t place) -> std::string_view { return text = column.text(rowAt(place)); }, progress);
    }
    std::ranges::transform(order, order.begin(), rowAt);
    if (!ascending)
        std::ranges::reverse(order);
    return order;
}

void paintRows(QPainter& painter, const View& view, const Table& rows)
{
    const Theme& theme = *view.theme;
    const QRectF frame = view.frame;
    const auto room = static_cast<Index>(frame.height() / rowPitch) - 1;
    const Index painted = rows.count > room ? std::max<Index>(0, room - 1) : rows.count;
    const auto topOf = [&](Index row) { return frame.top() + static_cast<double>(row + 1) * rowPitch; };
    double left = frame.left();
    const std::vector<double> widths = columnWidths(rows, frame.width(), [&](int column) {
        const double evenShare = frame.width() / static_cast<double>(rows.columns.size());
        return std::min(evenShare, textWidth(shown(rows.columns[column].title), Font::Label) + 10);
    });
    for (const Table::Column& column : rows.columns) {
        const double width = widths[&column - rows.columns.data()];
        const auto cell = [&](Index row) { return QRectF(left + 5, topOf(row), width - 10, rowPitch); };
        drawLabel(painter, cell(-1), alignmentOf(column), shown(column.title), Font::Label, theme.muted);
        for (Index row = 0; row < painted; ++row) {
            QRectF box = cell(row);
            if (const Layout* layout = column.layout ? column.layout(row) : nullptr) {
                paintSplitGlyph(painter, {box.left(), box.center().y() - glyphSide / 2.0, glyphSide, glyphSide},
                                *layout);
                box.setLeft(box.left() + glyphSide + 6);
            }
            drawLabel(painter, box, alignmentOf(column), shown(column.text(row)), Font::Label,
                      rows.error && !rows.error(row).empty() ? theme.error : theme.text);
        }
        left += width;
    }
    drawLine(painter, {frame.left(), topOf(0), frame.right(), topOf(0)}, theme.border);
    if (painted < rows.count)
        drawLabel(painter, {frame.left() + 5, topOf(painted), frame.width(), rowPitch}, Qt::AlignLeft,
                  QString("… and %1 more").arg(rows.count - painted), Font::Label, theme.muted);
}

} // namespace

Drawing drawingOf(const Table& rows)
{
    return {[rows](QPainter& painter, const View& view) { paintRows(painter, view, rows); }};
}

class TableView::Model : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    const Table& rows() const { return m_rows; }
    Index rowAt(int place) const { return m_order.empty() ? place : m_order[place]; }
    int placeOf(Index row) const
    {
        return m_order.empty() ? row : std::ranges::find(m_order, static_cast<std::size_t>(row)) - m_order.begin();
    }

    void reset(Table rows, std::vector<std::size_t> order)
    {
        beginResetModel();
        m_rows = std::move(rows);
        m_order = std::move(order);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : m_rows.count; }
    int columnCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : std::ssize(m_rows.columns);
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override
    {
        if (orientation != Qt::Horizontal || section < 0 || section >= std::ssize(m_rows.columns))
            return {};
        if (role == Qt::TextAlignmentRole)
            return alignmentOf(m_rows.columns[section]).toInt();
        if (role != Qt::DisplayRole)
            return {};
        // The style's own arrow would take room from every heading.
        const QHeaderView& header = *static_cast<QTableView*>(QObject::parent())->horizontalHeader();
        const QString title = shown(m_rows.columns[section].title);
        if (header.sortIndicatorSection() != section)
            return title;
        return title + (header.sortIndicatorOrder() == Qt::AscendingOrder ? " ↑" : " ↓");
    }

    QVariant data(const QModelIndex& index, int role) const override
    {
        if (!index.isValid())
            return {};
        const Table::Column& column = m_rows.columns[index.column()];
        const Index row = rowAt(index.row());
        const auto error = [&] { return m_rows.error ? shown(m_rows.error(row)) : QString(); };
        switch (role) {
        case Qt::DisplayRole:
            return shown(column.text(row));
        case Qt::ToolTipRole:
            return literalTooltip(QStringList{shown(column.text(row)), error()}.first(error().isEmpty() ? 1 : 2));
        case Qt::TextAlignmentRole:
            return alignmentOf(column).toInt();
        case Qt::ForegroundRole:
            return error().isEmpty() ? QVariant() : currentTheme().error;
        case Qt::DecorationRole:
            return glyphOf(column.layout ? column.layout(row) : nullptr);
        default:
            return {};
        }
    }

private:
    QVariant glyphOf(const Layout* layout) const
    {
        if (layout == nullptr)
            return {};
        const double ratio = static_cast<QWidget*>(QObject::parent())->devicePixelRatioF();
        QPixmap glyph(QSize(glyphSide, glyphSide) * ratio);
        glyph.setDevicePixelRatio(ratio);
        glyph.fill(Qt::transparent);
        QPainter painter(&glyph);
        paintSplitGlyph(painter, {0, 0, glyphSide, glyphSide}, *layout);
        painter.end();
        // Colour belongs to the data, so the selection must not tint it.
        QIcon icon(glyph);
        icon.addPixmap(glyph, QIcon::Selected);
        return icon;
    }

    Table m_rows;
    /// Empty while unsorted.
    std::vector<std::size_t> m_order;
};

TableView::TableView(const QString& name, Jobs& jobs)
    : m_jobs(jobs)
    , m_model(new Model(this))
{
    setObjectName(name);
    setAccessibleName(name);
    setAccessibleDescription(
        "Shift+Left and Shift+Right sort by another column. Shift+Up and Shift+Down reverse the order.");
    setModel(m_model);
    setFont(fontOf(Font::Label));
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setIconSize({glyphSide, glyphSide});
    setTextElideMode(Qt::ElideMiddle);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setMinimumSize(120, 70);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(rowPitch);
    verticalHeader()->setDefaultSectionSize(rowPitch);
    verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    horizontalHeader()->setFont(fontOf(Font::Label));
    horizontalHeader()->setMinimumSectionSize(rowPitch);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setStretchLastSection(true);
    horizontalHeader()->setResizeContentsPrecision(measuredRows);
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    // A click on a heading sorts; it must not also select a column of a million cells.
    disconnect(horizontalHeader(), &QHeaderView::sectionPressed, this, nullptr);
    connect(horizontalHeader(), &QHeaderView::sortIndicatorChanged, this, [this] { sortRows(true); });
    connect(this, &TableView::doubleClicked, this,
            [this](const QModelIndex& index) { emit opened(m_model->rowAt(index.row())); });
}

const Table& TableView::rows() const
{
    return m_model->rows();
}

void TableView::setTable(Table rows)
{
    const bool sameColumns =
        std::ranges::equal(rows.columns, m_model->rows().columns, {}, &Table::Column::title, &Table::Column::title);
    const int sorted = sameColumns ? horizontalHeader()->sortIndicatorSection() : -1;
    m_model->reset(std::move(rows), {});
    shareWidth();
    horizontalHeader()->setSortIndicator(sorted, horizontalHeader()->sortIndicatorOrder());
    sortRows(false);
}

void TableView::sortRows(bool showTop)
{
    const int column = horizontalHeader()->sortIndicatorSection();
    if (column < 0 || column >= std::ssize(rows().columns))
        return m_jobs.drop(Lane::Own, this);
    const bool ascending = horizontalHeader()->sortIndicatorOrder() == Qt::AscendingOrder;
    const auto work = [rows = rows(), column, ascending](const Progress& progress) {
        return orderBy(rows.columns[column], rows.count, ascending, progress);
    };
    m_jobs.run(Lane::Own, this, work, [this, rows = rows(), showTop](auto sorted) {
        const auto current =
            currentIndex().isValid() ? std::optional(m_model->rowAt(currentIndex().row())) : std::nullopt;
        m_model->reset(rows, std::move(sorted));
        shareWidth();
        select(current);
        if (showTop)
            scrollToTop();
    });
}

void TableView::select(std::optional<Index> row)
{
    const QScopedValueRollback quiet(m_quiet, true);
    const QModelIndex index = row ? m_model->index(m_model->placeOf(*row), 0) : QModelIndex();
    if (index.row() != currentIndex().row() || !selectionModel()->hasSelection())
        selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous)
{
    QTableView::currentChanged(current, previous);
    if (!m_quiet && current.isValid() && current.row() != previous.row())
        emit picked(m_model->rowAt(current.row()));
}

void TableView::focusInEvent(QFocusEvent* event)
{
    // Gaining the focus makes the first row current, which is no choice of the user's.
    const QScopedValueRollback quiet(m_quiet, true);
    QTableView::focusInEvent(event);
}

void TableView::shareWidth()
{
    const auto neededWidth = [this](int column) {
        const int content = sizeHintForColumn(column);
        return std::max(horizontalHeader()->sectionSizeHint(column),
                        rows().columns[column].number ? content : std::min(content, widestWholeText));
    };
    for (int column = 0; const double width : columnWidths(rows(), viewport()->width(), neededWidth))
        setColumnWidth(column++, static_cast<int>(width));
}

void TableView::resizeEvent(QResizeEvent* event)
{
    QTableView::resizeEvent(event);
    shareWidth();
}

void TableView::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    const int sorted = horizontalHeader()->sortIndicatorSection();
    const bool shift = event->modifiers().testFlag(Qt::ShiftModifier) && !rows().columns.empty();
    if ((key == Qt::Key_Return || key == Qt::Key_Enter) && currentIndex().isValid())
        emit opened(m_model->rowAt(currentIndex().row()));
    else if (shift && (key == Qt::Key_Left || key == Qt::Key_Right))
        horizontalHeader()->setSortIndicator(
            std::clamp<int>(sorted + (key == Qt::Key_Left ? -1 : 1), 0, std::ssize(rows().columns) - 1),
            Qt::AscendingOrder);
    else if (shift && (key == Qt::Key_Up || key == Qt::Key_Down))
        horizontalHeader()->setSortIndicator(std::max(sorted, 0),
                                             key == Qt::Key_Up ? Qt::AscendingOrder : Qt::DescendingOrder);
    else if (event->text().isEmpty()) // typing would search every row on this thread
        QTableView::keyPressEvent(event);
    else
        event->ignore();
}

} // namespace shardscope
