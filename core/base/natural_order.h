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
    std::vector<std::size_t> order =
        naturalOrder(items.size(), [&](std::size_t at) { return std::string_view(items[at].name); }, progress);
    // In place, one cycle of the permutation at a time, since a model's items fill hundreds of megabytes.
    for (std::size_t first = 0; first < order.size(); ++first) {
        for (std::size_t at = first; order[at] != at;) {
            const std::size_t next = std::exchange(order[at], at);
            if (next == first)
                break;
            std::swap(items[at], items[next]);
            at = next;
        }
    }
}

} // namespace shardscope
