#pragma once

#include "ui/document/document.h"

namespace shardscope {

/// Adds the benchmark "stalls", which uses the window on these files.
void registerStalls(const Sources& sources);

} // namespace shardscope
