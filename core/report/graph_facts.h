#pragma once

#include "core/graph/graph_model.h"
#include "core/report/facts.h"

namespace shardscope {

/// The size of the graph, what its collectives cost `rank`, and whether they agree with the compiler's.
Facts graphSummary(const GraphModel& model, Rank rank);

/// Explains the selection, or gives the summary if nothing is selected. Groups are those of `rank`, or of the rank at
/// the same place in the selection's stage. `outline` is the one that is shown, if any.
Facts graphFacts(const GraphModel& model, const Outline* outline, const GraphSelection& selection, Rank rank);

/// "decoder.layers.0", or "decoder.layers.0…31" for cells that are folded into one.
std::string cellTitle(const Outline::Node& node, bool withPath);

/// "1.5 MiB" or "unknown"
std::string bytesOrUnknown(const std::optional<Total>& bytes);

} // namespace shardscope
