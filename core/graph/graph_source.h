#pragma once

#include "core/graph/dumps/compiled.h"
#include "core/graph/xla/program.h"

namespace shardscope {

/// A graph as it was opened, with whatever the compiler recorded beside it.
struct GraphSource {
    Path path;
    /// The file's name, or the end of a dump's path.
    std::string title;
    std::vector<Path> files;
    /// Has no operators if there is only a validate dump.
    Graph graph;
    bool fromDumps = false;
    /// The rank that wrote the dumps; 0 for a graph file.
    Rank rank = 0;
    /// True if no dump states the device count, so that the smallest count that fits is used.
    bool devicesGuessed = false;
    std::optional<Partitioning> partitioning;
    std::optional<std::vector<CompiledCollective>> compiled;
    /// Set for a compiled XLA program. The graph then has no operators.
    std::optional<xla::Program> program;
    std::vector<Finding> findings;

    /// Whether it lists the collectives that a compiled program really runs.
    bool isCompiled() const { return compiled || program; }
};

struct GraphOptions {
    /// Instead of the count that the file or the dumps give.
    std::optional<Index> devices;
    /// Which folder to take, where there is one per rank.
    std::optional<Rank> rank;
    /// Names the axes of an XLA program.
    std::optional<Mesh> mesh;
};

/// Whether openGraph() should open the path: a dump, a folder with dumps, an XLA program, or JSON with "operators" and
/// "tensors".
bool isGraphPath(const Path& path);

/// The folder "ir" of a run, given the run's folder or its strategy. None if it has no dumps. It never throws.
std::optional<Path> dumpsOfRun(const Path& run);

/// Opens a graph file, a compiler dump with the others of its compile, a folder of dumps, or an XLA program. Throws
/// InputError.
GraphSource openGraph(const Path& path, const GraphOptions& options = {}, const Progress& progress = {});

/// The analysis of `graph`, which is the source's or an edited copy, with the source's findings. An unedited graph is
/// also compared with what the compiler did.
Analysis analyse(const GraphSource& source, const Graph& graph, const Progress& progress = {});

} // namespace shardscope
