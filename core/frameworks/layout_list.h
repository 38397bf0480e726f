#pragma once

#include "core/frameworks/frameworks.h"

namespace shardscope {

// A layout list is a JSON file that names a model's tensors with their layouts. The Python package writes one for a
// model in memory. docs/python.md has the format.

/// Whether the file says that it is a layout list. It never throws.
bool isLayoutList(const Path& path);

/// Throws InputError.
ShardedModel openLayoutList(const OpenRequest& request, const Progress& progress);

} // namespace shardscope
