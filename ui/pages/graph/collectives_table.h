#pragma once

#include "core/graph/collective_rows.h"
#include "ui/charts/bar_chart.h"
#include "ui/widgets/table_view.h"

namespace shardscope {

using Ledger = std::shared_ptr<const std::vector<LedgerEntry>>;

/// What one device receives in a step: a bar per layer, stacked by kind, or else a bar per kind.
BarChart::Data ledgerBars(const std::vector<LedgerEntry>& entries, bool byLayer);
Table ledgerCsv(const Ledger& ledger);

/// Collectives, sortable by any column; the largest first to begin with.
class LedgerTable : public RowsView {
    Q_OBJECT

public:
    enum Column { Primitive, Received, Pass, Group, Place };

    explicit LedgerTable(Jobs& jobs);

    const Ledger& ledger() const { return m_ledger; }
    void setLedger(Ledger ledger);

private:
    Ledger m_ledger;
};

} // namespace shardscope
