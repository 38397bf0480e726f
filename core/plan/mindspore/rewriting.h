#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// MindSpore's rewriting pass over Reshapes, gathers and slices that begin at `start`. It puts gathers before slices,
/// moves both to dimension 0 where a Reshape allows it, and merges neighbours.
std::vector<Step> rewritten(const std::vector<Step>& steps, const Sharding& start);

} // namespace shardscope
