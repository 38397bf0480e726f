#pragma once

#include "core/base/finding.h"
#include "core/base/progress.h"
#include "core/graph/graph.h"

namespace shardscope {

namespace limits {
inline constexpr Index graphFileBytes = Index{256} << 20;
} // namespace limits

inline constexpr Index graphFileVersion = 1;

/// Operators may be listed in any order. Throws InputError, with the node's name, for a cycle, an unknown input, a
/// missing shape or a value of the wrong type. An unknown key may be a typing mistake, so it is an error too. It is
/// added to `findings` if that is given, and the graph is then read without it.
Graph parseGraph(std::string_view json, std::vector<Finding>* findings = nullptr, const Progress& progress = {});

/// One line per tensor and operator. It parses back to an equal graph.
std::string graphText(const Graph& graph);

} // namespace shardscope
