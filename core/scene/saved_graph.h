#pragma once

#include "core/graph/graph_source.h"
#include "core/graph/outline.h"
#include "core/report/collective_list.h"

namespace shardscope {

/// What the Graph page shows, apart from the cells of the graph.
struct GraphPageView {
    enum class Part { Collectives, Operators, Arguments };

    Part part = Part::Operators;
    /// The operators have their devices and strategies beside them.
    bool details = true;
    CollectiveOrder order = CollectiveOrder::Program;
    /// The selected one among the compiled collectives.
    std::optional<std::size_t> collective;

    /// A compiled program opens on its collectives.
    static GraphPageView firstOf(const GraphSource& source);
};

/// A graph with its view and selection, as a scene keeps it. It opens without the original files.
struct SavedGraph {
    /// Has the graph as it was edited, and what the compiled program runs, but no step_parallel_end dump.
    GraphSource source;
    OutlineView view;
    /// An operator's name, or empty.
    std::string selected;
    /// None if the page may choose.
    std::optional<GraphPageView> page;
};

std::string savedGraphText(const GraphSource& source, const Graph& graph, const OutlineView& view,
                           std::optional<OperatorId> selected, const std::optional<GraphPageView>& page = {});

/// In place of the graph, the JSON may name a file in `examples`. Throws InputError.
SavedGraph parseSavedGraph(std::string_view json, const Path& examples);

} // namespace shardscope
