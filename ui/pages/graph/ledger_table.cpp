#include "ui/pages/graph/ledger_table.h"

#include "core/base/text.h"
#include "ui/scenes/painting.h"
#include "ui/text.h"

#include <QHeaderView>
#include <QScopedValueRollback>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace shardscope {

BarChart::Data ledgerBars(const std::vector<LedgerEntry>& entries, bool byLayer)
{
    constexpr std::size_t mostLayers = 200;
    const LedgerTotals totals = totalsOf(entries, mostLayers);
    BarChart::Data data{.unit = Unit::Bytes, .lying = !byLayer || totals.layers.size() <= 14};
    for (const std::string& name : byLayer ? totals.layers : totals.primitives)
        data.categories << shown(name);
    if (!byLayer)
        data.series.emplace_back();
    for (std::size_t primitive = 0; primitive < totals.primitives.size(); ++primitive) {
        const std::vector<Total>& bytes = totals.bytes[primitive];
        if (byLayer)
            data.series.append({shown(totals.primitives[primitive]), QList<double>(bytes.begin(), bytes.end())});
        else
            data.series[0].values << static_cast<double>(std::accumulate(bytes.begin(), bytes.end(), Total{0}));
    }
    return data;
}

Table ledgerCsv(const Ledger& ledger)
{
    return {{"collective", "bytes received", "runs", "pass", "group", "group size", "dtype", "place", "layer"},
            std::ssize(*ledger),
            [ledger](Index row) {
                const LedgerEntry& entry = (*ledger)[row];
                return std::vector{entry.primitive,
                                   entry.received ? fmt::format("{}", *entry.received) : "",
                                   std::to_string(entry.runs),
                                   std::string(entry.pass),
                                   entry.group,
                                   std::to_string(entry.groupSize),
                                   std::string(entry.dtype.value_or(DType()).name),
                                   entry.place,
                                   entry.layer};
            }};
}

void LedgerModel::setLedger(Ledger ledger)
{
    beginResetModel();
    m_ledger = std::move(ledger);
    reorder();
    endResetModel();
}

int LedgerModel::rowOf(std::size_t entry) const
{
    return static_cast<int>(std::ranges::find(m_order, entry) - m_order.begin());
}

int LedgerModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_order.size());
}

int LedgerModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant LedgerModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const LedgerEntry& entry = (*m_ledger)[m_order[index.row()]];
    if (role == Qt::TextAlignmentRole)
        return static_cast<int>(Qt::AlignVCenter | (index.column() == Received ? Qt::AlignRight : Qt::AlignLeft));
    if (role == Qt::ToolTipRole)
        return literalTooltip(
            {shown(entry.place), shown(entry.group), shown(entry.dtype.value_or(DType{"type unknown"}).name)});
    if (role != Qt::DisplayRole)
        return {};
    const std::array<std::string, ColumnCount> cells{entry.primitive,
                                                     (entry.runs > 1 ? fmt::format("{} × ", entry.runs) : "")
                                                         + (entry.received ? bytesText(*entry.received) : "unknown"),
                                                     std::string(entry.pass), entry.group, entry.place};
    // The space keeps a number off the text in the next column.
    return shown(cells[index.column()]) + (index.column() == Received ? "\u2002" : "");
}

QVariant LedgerModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    static const QStringList titles{"Collective", "Receives", "Pass", "Group", "Place"};
    return orientation == Qt::Horizontal && role == Qt::DisplayRole ? titles.value(section) : QVariant();
}

void LedgerModel::sort(int column, Qt::SortOrder order)
{
    m_sortColumn = column;
    m_sortOrder = order;
    setLedger(m_ledger);
}

void LedgerModel::reorder()
{
    const auto keyOf = [&](std::size_t index) -> std::pair<Total, std::string_view> {
        const LedgerEntry& entry = (*m_ledger)[index];
        switch (m_sortColumn) {
        case Primitive:
            return {0, entry.primitive};

        case Pass:
            return {0, entry.pass};
        case Group:
            return {entry.groupSize, entry.group};
        case Place:
            return {entry.at.value_or(-1), entry.place};
        default:
            return {entry.received.value_or(-1) * entry.runs, {}};
        }
    };
    m_order.resize(m_ledger->size());
    std::iota(m_order.begin(), m_order.end(), 0);
    std::ranges::stable_sort(m_order, [&](std::size_t left, std::size_t right) {
        return m_sortOrder == Qt::AscendingOrder ? keyOf(left) < keyOf(right) : keyOf(right) < keyOf(left);
    });
}

LedgerTable::LedgerTable()
    : m_model(new LedgerModel(this))
{
    setObjectName("Collectives table");
    setAccessibleName("Collectives");
    setModel(m_model);
    setFont(fontOf(Font::Small));
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setWordWrap(false);
    setTextElideMode(Qt::ElideLeft);
    setTabKeyNavigation(false);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(20);
    verticalHeader()->setDefaultSectionSize(22);
    horizontalHeader()->setFont(fontOf(Font::Small));
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setSectionResizeMode(LedgerModel::Place, QHeaderView::Stretch);
    horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    for (const auto& [column, widest] : {std::pair(LedgerModel::Primitive, "ReduceScatter"),
                                         {LedgerModel::Received, "2 × 18.8 MiB\u2002"},
                                         {LedgerModel::Pass, "recomputed"},
                                         {LedgerModel::Group, "0, 4, 8, 12"}})
        setColumnWidth(column, qCeil(textWidth(widest, Font::Small)) + 12);
    horizontalHeader()->setSortIndicator(LedgerModel::Received, Qt::DescendingOrder);
    setSortingEnabled(true);

    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, [this](const QItemSelection& selected) {
        if (!m_marking && !selected.isEmpty())
            emit picked(*(m_marked = m_model->entryAt(selected[0].top())));
    });
    connect(m_model, &QAbstractItemModel::modelReset, this, [this] { mark(m_marked); });
}

void LedgerTable::setLedger(Ledger ledger)
{
    m_marked.reset();

    m_model->setLedger(std::move(ledger));
}

void LedgerTable::mark(std::optional<std::size_t> entry)
{
    const QScopedValueRollback marking(m_marking, true);
    m_marked = entry;
    if (entry)
        setCurrentIndex(m_model->index(m_model->rowOf(*entry), 0));
    else
        clearSelection();
}

} // namespace shardscope
