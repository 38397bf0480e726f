#pragma once

#include "core/report/graph_tables.h"
#include "ui/charts/bar_chart.h"
#include "ui/widgets/table_view.h"

namespace shardscope {

/// What one device receives in a step: a bar per layer, stacked by kind, or else a bar per kind.
BarChart::Data collectiveBars(const std::vector<CollectiveRow>& entries, bool byLayer);

/// Collectives, sortable by any column; the largest first to begin with.
class CollectivesTable : public TableView {
    Q_OBJECT

public:
    enum Column { Primitive, Received, Pass, Group, Place };

    explicit CollectivesTable(Jobs& jobs);

    const CollectiveRows& collectives() const { return m_collectives; }
    void setCollectives(CollectiveRows collectives);

private:
    CollectiveRows m_collectives;
};

} // namespace shardscope
