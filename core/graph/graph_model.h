#pragma once

#include "core/graph/collective_rows.h"
#include "core/graph/outline.h"

namespace shardscope {

/// A graph with all that is computed from it. It never changes, so jobs and pictures share it.
struct GraphModel {
    GraphModel(std::shared_ptr<const GraphSource> from, std::shared_ptr<const Graph> edited, const Progress& progress);

    std::shared_ptr<const GraphSource> source;
    std::shared_ptr<const Graph> graph;
    Analysis analysis;
    /// Only dumps have them. A graph file is about no job.
    std::optional<GraphDegrees> degrees;
    /// What the compiled program runs. Empty unless the source is compiled.
    std::vector<CollectiveRow> compiled;

    /// The operator's device matrix, with the degrees beside its axes.
    std::string meshText(const Mesh& mesh) const;

    /// Only an end dump says how the optimizer shards the weights, and only for its own stage.
    bool knowsGradientsOf(Rank rank) const
    {
        return !source->fromDumps
               || (source->partitioning && graph->stageOf(rank) == source->graph.stageOf(source->rank));
    }
};

/// What the Graph page explains. At most one of `tensor`, `collective` and `cell` is set.
struct GraphSelection {
    /// The operator that is selected, or that the rest belongs to.
    std::optional<OperatorId> at;
    std::optional<TensorId> tensor;
    /// Indexes Analysis::collectives.
    std::optional<std::size_t> collective;
    /// A closed cell's scope.
    std::string cell;
    /// Indexes GraphModel::compiled; it goes with whatever explains it.
    std::optional<std::size_t> compiled;

    bool isOperator() const { return at && !tensor && !collective && !compiled && cell.empty(); }
};

} // namespace shardscope
