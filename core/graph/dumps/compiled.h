#pragma once

#include "core/graph/dumps/partitioning.h"

namespace shardscope {

/// Communication that the finished program really does on one rank, as a validate dump records it.
struct CompiledCollective {
    std::string primitive;
    DumpedGroup group;
    bool backward = false;
    /// A forward collective that runs again during the backward pass.
    bool recomputed = false;
    /// How often it runs in one training step. Its subgraph is called once per micro-batch.
    Index runs = 1;
    std::optional<DType> dtype;
    /// What the rank passes in, what it has afterwards, and what it receives in a ring. Unknown where dynamic.
    std::optional<Total> bytes;
    std::optional<Total> resultBytes;
    std::optional<Total> received;
    /// As the dump has it.
    std::string scope;
    Index line = 0;

    /// Its cell in the graph. A backward collective has the cell of its forward one. A collective without a scope has
    /// the cell of its parameter.
    std::string cell;
    /// The parameter that it gathers or whose gradient it sums, or else one that is used right before it.
    std::optional<TensorId> parameter;
    /// For a backward collective, the primitive of its forward one, if there is one.
    std::string forwardPrimitive;

    std::string_view pass() const { return backward ? "backward" : (recomputed ? "recomputed" : "forward"); }
    bool isTransfer() const { return primitive == "Send" || primitive == "Receive"; }
};

/// In the order of the file. `graph` is from the same compile, and may be empty. Its scopes are relative to
/// `rootScope`.
std::vector<CompiledCollective> readCompiledCollectives(const IrDump& validate, const Graph& graph,
                                                        std::string_view rootScope);

} // namespace shardscope
