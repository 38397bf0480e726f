#include "ui/pages/graph/collectives_table.h"

#include "core/base/text.h"
#include "ui/text.h"

#include <QHeaderView>

#include <fmt/format.h>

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

LedgerTable::LedgerTable(Jobs& jobs)
    : RowsView("Collectives table", jobs)
{
    setAccessibleName("Collectives");
    setFont(fontOf(Font::Small));
    horizontalHeader()->setFont(fontOf(Font::Small));
    setTextElideMode(Qt::ElideLeft);
    setLedger(std::make_shared<const std::vector<LedgerEntry>>());
    horizontalHeader()->setSortIndicator(Received, Qt::DescendingOrder);
}

void LedgerTable::setLedger(Ledger ledger)
{
    m_ledger = std::move(ledger);
    const auto at = [all = m_ledger](Index row) -> const LedgerEntry& { return (*all)[row]; };
    const auto received = [at](Index row) {
        const LedgerEntry& entry = at(row);
        return (entry.runs > 1 ? fmt::format("{} × ", entry.runs) : "")
               + (entry.received ? bytesText(*entry.received) : "unknown");
    };
    setRows({.count = std::ssize(*m_ledger),
             .columns = {{"Collective", 19, [=](Index row) { return at(row).primitive; }},
                         {"Receives", 19, received,
                          [=](Index row) { return static_cast<double>(at(row).received.value_or(-1) * at(row).runs); }},
                         {"Pass", 17, [=](Index row) { return std::string(at(row).pass); }},
                         {"Group", 15, [=](Index row) { return at(row).group; }},
                         {"Place", 30, [=](Index row) { return at(row).place; }}}});
}

} // namespace shardscope
