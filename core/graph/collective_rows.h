#pragma once

#include "core/graph/graph_source.h"

namespace shardscope {

/// One collective in a list of them, whether Shardscope derived it or the compiler recorded it.
struct LedgerEntry {
    std::string primitive;
    /// "forward", "recomputed" or "backward"
    std::string_view pass;
    /// The ranks of one of its groups, abbreviated, and their number; 0 where that is not known.
    std::string group;
    Index groupSize = 0;
    std::optional<DType> dtype;
    /// By one device in one run; unknown where the shape is dynamic.
    std::optional<Total> received;
    Index runs = 1;
    /// The operator, parameter or cell that it serves, and the layer of that.
    std::string place;
    std::string layer;
    /// Its place in the graph, where it has one.
    std::optional<OperatorId> at;
    /// Indexes Analysis::collectives: itself, or the one that explains it or its forward counterpart.
    std::optional<std::size_t> derived;
};

/// Parallel to Analysis::collectives. In another stage than the rank's, the group is that of the stage's first rank.
std::vector<LedgerEntry> derivedLedger(const Graph& graph, const Analysis& analysis, Rank rank);

/// Parallel to GraphSource::compiled. `analysis` is that of the source's graph, edited or not.
std::vector<LedgerEntry> compiledLedger(const GraphSource& source, const Analysis& analysis);

/// What one device receives in a step, by layer and by primitive. Layers are in the order of the graph.
struct LedgerTotals {
    std::vector<std::string> layers;
    std::vector<std::string> primitives;
    /// By primitive, then by layer.
    std::vector<std::vector<Total>> bytes;
};

/// Beyond `mostLayers`, the layers that receive least are summed as one.
LedgerTotals totalsOf(const std::vector<LedgerEntry>& entries, std::size_t mostLayers);

} // namespace shardscope
