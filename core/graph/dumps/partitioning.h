#pragma once

#include "core/formats/ir_dump.h"
#include "core/graph/analysis.h"

namespace shardscope {

/// A group as a dump names it. It shows the dumping rank's groups only.
struct DumpedGroup {
    /// "4-6301172352641561019"
    std::string name;
    /// Empty where only the name is given.
    std::vector<Rank> ranks;
    /// 0 if it is unknown. A dry run can list all ranks for a smaller group.
    Index size = 0;
    bool world = false;

    bool membersKnown() const { return !ranks.empty() && std::ssize(ranks) == size; }
    bool is(const std::vector<Rank>& group, Index devices) const;
    std::string text() const;
};

DumpedGroup groupOfNode(const IrNode& node);

/// What the compiler made of the forward pass for one rank, as a step_parallel_end dump records it.
struct Partitioning {
    struct Inserted {
        std::string primitive;
        DumpedGroup group;
        std::string scope;
        Index line = 0;
    };
    struct Parameter {
        std::optional<Shape> localShape;
        std::optional<DumpedGroup> mirror;
        Index optimizerShards = 1;
    };

    Path path;
    /// The device counts of the whole job and of one stage, if the dump states them.
    std::optional<Index> devices;
    std::optional<Index> stageDevices;
    /// Per input of the model, how the dataset cuts it.
    ShardStrategy dataCuts;
    /// The collectives of the first micro-batch, apart from the optimizer's.
    std::vector<Inserted> collectives;
    std::map<std::string, Parameter, std::less<>> parameters;
};

/// Scopes are given within `rootScope`. Nodes that cannot be read are added to `findings`.
Partitioning readPartitioning(const IrDump& end, std::string_view rootScope, std::vector<Finding>& findings);

/// A warning for each collective, gradient group and parameter slice on which the analysis and the compiler differ.
std::vector<Finding> differencesFrom(const Partitioning& compiler, const Graph& graph, const Analysis& analysis,
                                     Rank rank);

} // namespace shardscope
