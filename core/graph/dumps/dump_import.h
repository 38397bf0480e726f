#pragma once

#include "core/formats/ir_dump.h"
#include "core/graph/graph.h"

namespace shardscope {

struct ImportedGraph {
    /// It has the right number of stages, but their size is left for the caller to set.
    Graph graph;
    /// The devices of a stage, where a Layout or a send between stages gives them away.
    std::optional<Index> stageDevices;
    /// The model's inputs in the dataset's order; none where an input is never used.
    std::vector<std::optional<TensorId>> data;
    /// The wrapping cells that the operators' scopes leave out.
    std::string rootScope;
};

/// The forward pass of one micro-batch, from a step_parallel_begin dump. Throws InputError with the line.
ImportedGraph importGraph(const IrDump& begin, const Progress& progress = {});

/// The subgraph that the entry differentiates, or else the entry. Whatever it calls belongs to the forward pass too.
const IrSubgraph& forwardSubgraph(const IrDump& dump);

/// "((2, 4), (4))". Throws InputError.
ShardStrategy parseIrStrategy(std::string_view text);

} // namespace shardscope
