#include "core/graph/scopes.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

Cells cellsOf(std::string_view scope)
{
    // Deeper cells are taken to be part of the last, so that code which follows the nesting need not guard its stack.
    constexpr std::size_t deepest = 64;
    Cells cells;
    for (std::size_t begin = 0; begin < scope.size() && cells.size() < deepest;) {
        const std::size_t end = std::min(scope.find('/', begin), scope.size());
        if (end > begin)
            cells.push_back(scope.substr(begin, end - begin));
        begin = end + 1;
    }
    return cells;
}

Cells cellsOfDumpScope(std::string_view scope, bool fullName)
{
    Cells cells = cellsOf(scope);
    if (fullName && !cells.empty())
        cells.pop_back();
    std::erase_if(cells, [](std::string_view cell) { return cell.find('-') == std::string_view::npos; });
    return cells;
}

std::string scopeOf(std::span<const std::string_view> cells)
{
    return fmt::format("{}", fmt::join(cells, "/"));
}

std::size_t sharedCells(const Cells& left, const Cells& right)
{
    return std::ranges::mismatch(left, right).in1 - left.begin();
}

std::string scopeWithin(const Cells& cells, std::string_view root)
{
    return scopeOf(std::span(cells).subspan(sharedCells(cells, cellsOf(root))));
}

std::string_view cellName(std::string_view cell)
{
    return cell.substr(0, cell.find('-'));
}

std::string_view cellClass(std::string_view cell)
{
    return cell.substr(std::min(cellName(cell).size() + 1, cell.size()));
}

bool isNumberedCell(std::string_view cell)
{
    const std::string_view name = cellName(cell);
    return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string dottedName(std::span<const std::string_view> cells)
{
    Cells names(cells.size());
    std::ranges::transform(cells, names.begin(), cellName);
    return fmt::format("{}", fmt::join(names, "."));
}

std::string layerOf(std::string_view scope)
{
    Cells cells = cellsOf(scope);
    const auto numbered = std::ranges::find_if(cells, isNumberedCell);
    cells.resize(numbered == cells.end() ? std::min<std::size_t>(1, cells.size()) : numbered - cells.begin() + 1);
    return dottedName(cells);
}

} // namespace shardscope
