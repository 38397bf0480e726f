#pragma once

#include "core/graph/analysis.h"

#include <set>

namespace shardscope {

/// How much of a graph is shown.
struct OutlineView {
    /// The scopes of the cells that show their contents.
    std::set<std::string, std::less<>> open;
    /// Neighbouring entries of a list that are closed and alike become one node.
    bool foldRepeats = true;
    bool gradients = false;

    /// Opens the cell and those around it.
    void reveal(std::string_view scope);
    bool operator==(const OutlineView&) const = default;
};

/// A small graph has all its cells open. A large graph is open down to its lists of blocks.
OutlineView firstViewOf(const Graph& graph);

/// A graph reduced to what is shown: closed cells stand for their operators, and communication has nodes of its own.
struct Outline {
    struct Node {
        enum class Kind { Tensor, Operator, Communication, Cell };

        Kind kind = Kind::Operator;
        /// Indexes `frames`.
        std::size_t frame = 0;
        /// The node's operator. For a cell it is the first operator, for a tensor the first user, and for communication
        /// the operator that it serves.
        OperatorId at = 0;
        /// The node's output. For a cell, it is the last result.
        TensorId tensor = 0;
        /// Indexes Analysis::collectives: the node's own, or the forward ones that a cell hides.
        std::vector<std::size_t> collectives;
        Total received = 0;
        /// True if the node is a parameter, or only casts or moves one.
        bool ofParameter = false;

        /// A cell's scope, and that of the last of the cells that are folded into it.
        std::string scope;
        std::string lastScope;
        Index repeats = 1;
        Index operators = 0;
        Index invalid = 0;
    };

    struct Link {
        std::size_t from = 0;
        std::size_t to = 0;
        /// The input that the link leads to. If the link stands for several, this is the first.
        Port port;
        /// Leads from a parameter to the sum of its gradient.
        bool gradient = false;
    };

    /// An open cell in one stage. The first frame is the whole graph, and a frame comes after its parent.
    struct Frame {
        std::size_t parent = 0;
        std::string scope;
        OperatorId first = 0;
    };

    std::vector<Frame> frames;
    std::vector<Node> nodes;
    std::vector<Link> links;
    /// The node that shows or hides each operator and each collective. A gradient has none unless it is shown.
    std::vector<std::size_t> nodeOfOperator;
    std::vector<std::optional<std::size_t>> nodeOfCollective;
};

Outline outlineOf(const Graph& graph, const Analysis& analysis, const OutlineView& view);

/// The operators whose name, type or parameters contain the text, in any letter case.
std::vector<OperatorId> searchOperators(const Graph& graph, std::string_view text);

} // namespace shardscope
