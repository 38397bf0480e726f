#pragma once

#include "core/base/progress.h"

#include <string_view>
#include <utility>
#include <vector>

namespace shardscope {

/// Text order, but with runs of digits in numeric order: "layer.2" comes before "layer.10".
bool naturalLess(std::string_view left, std::string_view right);

/// The indexes 0 to count - 1, stably sorted by naturalLess() of their texts. It is much faster than sorting with
/// naturalLess(), and asks for each text once.
std::vector<std::size_t> naturalOrder(std::size_t count, const std::function<std::string_view(std::size_t)>& textOf,
                                      const Progress& progress = {});

/// Sorts items by `name`, in natural order. Items with equal names keep their order.
template <typename Item>
void sortByName(std::vector<Item>& items, const Progress& progress = {})
{
    const std::vector<std::size_t> order =
        naturalOrder(items.size(), [&](std::size_t at) { return std::string_view(items[at].name); }, progress);
    // Sorting in place would save memory, but each of its moves would wait for the cache miss of the one before.
    std::vector<Item> sorted;
    sorted.reserve(items.size());
    for (const std::size_t at : order)
        sorted.push_back(std::move(items[at]));
    items = std::move(sorted);
}

} // namespace shardscope
