#pragma once

#include "core/base/files.h"
#include "core/graph/xla/program.h"

namespace shardscope::xla {

/// Whether the path is the text of an XLA program, compiled or lowered, or a folder of --xla_dump_to. It never throws.
bool isProgramPath(const Path& path);

struct OpenedProgram {
    Program program;
    /// The compiled text comes first.
    std::vector<Path> files;
    /// About the files. The program has its own.
    std::vector<Finding> findings;
};

/// Reads the compiled program, and what the files beside it add. `mesh` names the axes. Throws InputError.
OpenedProgram openProgram(const Path& path, const std::optional<Mesh>& mesh, const Progress& progress);

} // namespace shardscope::xla
