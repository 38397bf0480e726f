#pragma once

#include "core/graph/graph_source.h"
#include "core/graph/outline.h"

namespace shardscope {

/// A graph with its view and selection, as a scene keeps it. It opens without the original files.
struct SavedGraph {
    /// Has the graph as it was edited, and what the compiled program runs, but no step_parallel_end dump.
    GraphSource source;
    OutlineView view;
    /// An operator's name, or empty.
    std::string selected;
};

std::string savedGraphText(const GraphSource& source, const Graph& graph, const OutlineView& view,
                           std::optional<OperatorId> selected);

/// In place of the graph, the JSON may name a file in `examples`. Throws InputError.
SavedGraph parseSavedGraph(std::string_view json, const Path& examples);

} // namespace shardscope
