#pragma once

#include "core/graph/ledger.h"
#include "ui/charts/bar_chart.h"
#include "ui/export/table.h"

#include <QAbstractTableModel>
#include <QTableView>

namespace shardscope {

using Ledger = std::shared_ptr<const std::vector<LedgerEntry>>;

/// What one device receives in a step: a bar per layer, stacked by kind, or else a bar per kind.
BarChart::Data ledgerBars(const std::vector<LedgerEntry>& entries, bool byLayer);
Table ledgerCsv(const Ledger& ledger);

class LedgerModel : public QAbstractTableModel {
public:
    enum Column { Primitive, Received, Pass, Group, Place, ColumnCount };

    using QAbstractTableModel::QAbstractTableModel;

    const Ledger& ledger() const { return m_ledger; }
    void setLedger(Ledger ledger);
    std::size_t entryAt(int row) const { return m_order[row]; }
    int rowOf(std::size_t entry) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    void reorder();

    Ledger m_ledger = std::make_shared<const std::vector<LedgerEntry>>();
    std::vector<std::size_t> m_order;
    int m_sortColumn = Received;
    Qt::SortOrder m_sortOrder = Qt::DescendingOrder;
};

/// Collectives, sortable by any column; the largest first to begin with.
class LedgerTable : public QTableView {
    Q_OBJECT

public:
    LedgerTable();

    const Ledger& ledger() const { return m_model->ledger(); }
    void setLedger(Ledger ledger);
    /// Without announcing it.
    void mark(std::optional<std::size_t> entry);

signals:
    void picked(std::size_t entry);

private:
    LedgerModel* m_model;
    std::optional<std::size_t> m_marked;
    bool m_marking = false;
};

} // namespace shardscope
