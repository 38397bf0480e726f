#pragma once

#include "core/frameworks/frameworks.h"
#include "core/frameworks/mindspore/assembly.h"
#include <vector>

namespace shardscope {

/// Whether readStrategyFiles() could find anything in the folder. This reads only the first bytes of its files.
bool mayHoldStrategy(const Path& run);

/// Reads a strategy file, or the strategy files of a folder or a run. Files that should be strategies but cannot be
/// read are added to `findings`. Throws InputError if there is none, or if it is ambiguous which to read.
std::vector<ReadFile> readStrategyFiles(const OpenRequest& request, std::vector<Finding>& findings,
                                        const Progress& progress);

} // namespace shardscope
