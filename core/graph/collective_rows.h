#pragma once

#include "core/graph/graph_source.h"

namespace shardscope {

/// One collective in a list of them, whether Shardscope derived it or the compiler recorded it.
struct CollectiveRow {
    std::string primitive;
    /// "forward", "recomputed" or "backward"
    std::string_view pass;
    /// The ranks of one of its groups as short text, and the size of the group. The size is 0 if it is unknown.
    std::string group;
    Index groupSize = 0;
    std::optional<DType> dtype;
    /// The bytes that one device receives in one run. Unknown if the shape is dynamic.
    std::optional<Total> received;
    Index runs = 1;
    /// The operator, parameter or cell that the collective serves, and the layer in which that lies.
    std::string place;
    std::string layer;
    /// Its place in the graph, where it has one.
    std::optional<OperatorId> at;
    /// An index into Analysis::collectives. For a compiled collective, it is the derived one that explains it or its
    /// forward counterpart.
    std::optional<std::size_t> derived;
};

/// Parallel to Analysis::collectives. Groups are those of `rank`, or in other stages those of the stage's first rank.
std::vector<CollectiveRow> derivedCollectives(const Graph& graph, const Analysis& analysis, Rank rank);

/// Parallel to GraphSource::compiled. `analysis` is that of the source's graph, edited or not.
std::vector<CollectiveRow> compiledCollectives(const GraphSource& source, const Analysis& analysis);

/// What one device receives in a step, by layer and by primitive. Layers are in the order of the graph.
struct CollectiveTotals {
    std::vector<std::string> layers;
    std::vector<std::string> primitives;
    /// By primitive, then by layer.
    std::vector<std::vector<Total>> bytes;
};

/// Beyond `mostLayers`, the layers that receive least are summed as one.
CollectiveTotals totalsOf(const std::vector<CollectiveRow>& entries, std::size_t mostLayers);

} // namespace shardscope
