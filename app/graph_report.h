#pragma once

#include "core/graph/choices.h"
#include "core/graph/graph_source.h"

namespace shardscope {

/// What the graph command has to say, as one rank sees it.
struct GraphReport {
    const GraphSource& source;
    const Graph& graph;
    const Analysis& analysis;
    Rank rank = 0;
    /// The operator that the user asked about, and its strategies.
    std::optional<OperatorId> chosen;
    Choices choices;
};

void printGraphText(const GraphReport& report);
void printGraphJson(const GraphReport& report);

} // namespace shardscope
