#pragma once

#include "core/formats/ir_dump.h"
#include "core/graph/graph.h"

namespace shardscope {

struct ImportedGraph {
    /// The number of stages is right, but the caller must set their sizes.
    Graph graph;
    /// The number of devices in a stage, if a Layout or a send between stages shows it.
    std::optional<Index> stageDevices;
    /// The model's inputs in the dataset's order; none where an input is never used.
    std::vector<std::optional<TensorId>> data;
    /// The wrapping cells that the operators' scopes leave out.
    std::string rootScope;
    /// About nodes that cannot be read. They stay in the graph, with no rule.
    std::vector<Finding> findings;
};

/// The forward pass of one micro-batch, from a step_parallel_begin dump. Throws InputError with the line.
ImportedGraph importGraph(const IrDump& begin, const Progress& progress = {});

/// The subgraph whose gradient the entry computes, or else the entry itself. Whatever that subgraph calls also belongs
/// to the forward pass.
const IrSubgraph& forwardSubgraph(const IrDump& dump);

/// "((2, 4), (4))". Throws InputError.
ShardStrategy parseIrStrategy(std::string_view text);

} // namespace shardscope
