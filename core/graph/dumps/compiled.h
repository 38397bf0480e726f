#pragma once

#include "core/graph/dumps/partitioning.h"

namespace shardscope {

/// Communication that the finished program really does on one rank, as a validate dump records it.
struct CompiledCollective {
    std::string primitive;
    DumpedGroup group;
    bool backward = false;
    /// A copy of a forward one, which runs again for the backward pass.
    bool recomputed = false;
    /// How often one step runs it: its subgraph is called once per micro-batch.
    Index runs = 1;
    std::optional<DType> dtype;
    /// What the rank passes in, what it has afterwards, and what it receives in a ring. Unknown where dynamic.
    std::optional<Total> bytes;
    std::optional<Total> resultBytes;
    std::optional<Total> received;
    /// As the dump has it.
    std::string scope;
    Index line = 0;

    /// Its cell in the graph. A backward one has that of its forward one; one without a scope, its parameter's.
    std::string cell;
    /// The parameter that it gathers or whose gradient it sums, or else one that is used right before it.
    std::optional<TensorId> parameter;
    /// The primitive of the forward one, for a backward one that has one.
    std::string forwardPrimitive;

    std::string_view pass() const { return backward ? "backward" : (recomputed ? "recomputed" : "forward"); }
    bool isTransfer() const { return primitive == "Send" || primitive == "Receive"; }
};

/// In the order of the file. `graph`, which may be empty, is that of the same compile; its scopes lie within
/// `rootScope`.
std::vector<CompiledCollective> readCompiledCollectives(const IrDump& validate, const Graph& graph,
                                                        std::string_view rootScope);

} // namespace shardscope
