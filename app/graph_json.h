#pragma once

#include "core/base/json.h"
#include "core/graph/choices.h"
#include "core/graph/graph_model.h"

namespace shardscope {

/// The answer of the graph command for one rank, without its findings. `choices` are those of --operator.
Json graphJson(const GraphModel& model, Rank rank, const std::optional<Choices>& choices);

/// What the compiled program receives, by axis and element type.
Json compiledTrafficJson(const GraphModel& model);

} // namespace shardscope
