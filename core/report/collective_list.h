#pragma once

#include "core/graph/graph_model.h"

namespace shardscope {

/// The collectives of one scope that are in the same pass and run equally often.
struct CollectiveScope {
    /// "layers/mlp"
    std::string title;
    /// "backward · 12 runs"
    std::string detail;
    Total received = 0;
    /// Indexes the rows.
    std::vector<std::size_t> rows;
};

enum class CollectiveOrder { Program, Largest };

/// The rows that have `sought` in their text, by scope.
std::vector<CollectiveScope> scopesOf(const std::vector<CollectiveRow>& rows, CollectiveOrder order,
                                      std::string_view sought = {});

/// "All-gather" for "AllGather"
std::string plainKindOf(const CollectiveRow& row);
/// "All-gather over tp"
std::string collectiveTitle(const CollectiveRow& row);
/// "48 MiB", "12 × 48 MiB" or "48 MiB per iteration"
std::string receivedText(const CollectiveRow& row);

/// What a device receives along each axis or group, the most first.
std::vector<std::pair<std::string, Total>> receivedByAxis(const std::vector<CollectiveRow>& rows);

/// "248 MiB", or "at least 248 MiB" if a size is unknown or something is not analysed. It names what it assumes
/// about loops and branches.
std::string totalText(const GraphModel& model);
/// "forward · 8 devices = dp 2 × tp 4 · a device receives 248 MiB"
std::string collectivesHeadline(const GraphModel& model);
/// One sentence on what matters most.
std::string collectivesVerdict(const GraphModel& model);

} // namespace shardscope
