#include "ui/pages/graph/collectives_table.h"

#include "ui/pictures/graph/collective_lines.h"
#include "ui/text.h"

#include <QHeaderView>

#include <fmt/format.h>

#include <numeric>

namespace shardscope {

BarChart::Data collectiveBars(const std::vector<CollectiveRow>& entries, bool byLayer)
{
    constexpr std::size_t mostLayers = 200;
    const CollectiveTotals totals = totalsOf(entries, mostLayers);
    BarChart::Data data{.unit = ChartUnit::Bytes, .lying = !byLayer || totals.layers.size() <= 14};
    for (const std::string& name : byLayer ? totals.layers : totals.primitives)
        data.categories << shown(name);
    if (!byLayer)
        data.series.emplace_back();
    for (std::size_t primitive = 0; primitive < totals.primitives.size(); ++primitive) {
        const std::vector<Total>& bytes = totals.bytes[primitive];
        if (byLayer)
            data.series.append({shown(totals.primitives[primitive]), QList<double>(bytes.begin(), bytes.end()),
                                colourOfKind(totals.primitives[primitive])});
        else
            data.series[0].values << static_cast<double>(std::accumulate(bytes.begin(), bytes.end(), Total{0}));
    }
    return data;
}

CollectivesTable::CollectivesTable(Jobs& jobs)
    : TableView("Collectives table", jobs)
{
    setAccessibleName("Collectives");
    setFont(fontOf(Font::Small));
    horizontalHeader()->setFont(fontOf(Font::Small));
    setTextElideMode(Qt::ElideLeft);
    setCollectives(std::make_shared<const std::vector<CollectiveRow>>());
    horizontalHeader()->setSortIndicator(Received, Qt::DescendingOrder);
}

void CollectivesTable::setCollectives(CollectiveRows collectives)
{
    m_collectives = std::move(collectives);
    setTable(collectiveTable(m_collectives));
}

} // namespace shardscope
