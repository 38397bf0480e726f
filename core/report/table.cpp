#include "core/report/table.h"

#include <algorithm>
#include <memory>

namespace shardscope {

std::vector<std::string> Table::titles() const
{
    std::vector<std::string> all(columns.size());
    std::ranges::transform(columns, all.begin(), &Column::title);
    return all;
}

std::vector<std::string> Table::cells(Index row) const
{
    std::vector<std::string> all(columns.size());
    std::ranges::transform(columns, all.begin(), [&](const Column& column) { return column.text(row); });
    return all;
}

Table tableOf(const std::vector<std::string>& titles, std::vector<std::vector<std::string>> rows)
{
    const auto texts = std::make_shared<const std::vector<std::vector<std::string>>>(std::move(rows));
    Table table{.count = std::ssize(*texts)};
    for (std::size_t column = 0; column < titles.size(); ++column)
        table.columns.push_back({titles[column], 1, [texts, column](Index row) { return (*texts)[row][column]; }});
    return table;
}

} // namespace shardscope
