#pragma once

#include "core/base/json.h"
#include "core/graph/graph_model.h"

namespace shardscope {

/// The answer of `graph` for a compiled XLA program. Groups and slices are those of `rank`.
Json programJson(const GraphModel& model, Rank rank);

} // namespace shardscope
