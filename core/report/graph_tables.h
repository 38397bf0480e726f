#pragma once

#include "core/graph/choices.h"
#include "core/graph/graph_model.h"
#include "core/report/table.h"

namespace shardscope {

using CollectiveRows = std::shared_ptr<const std::vector<CollectiveRow>>;

/// Each analysed operator, with its strategy and the shape of its result on one device.
Table graphOperatorTable(const GraphModel& model);
/// The operators that are not analysed, with the reasons.
Table skippedOperatorTable(const GraphModel& model);
/// The derived collectives of the rank's stage, apart from those for gradients.
Table forwardPassTable(const GraphModel& model, Rank rank);
/// The slice of each parameter that the rank holds, and the collectives for its gradient.
Table graphParameterTable(const GraphModel& model, Rank rank);
/// What the compiled program runs, the largest first.
Table compiledTable(const GraphModel& model);
/// The strategies that an operator could have.
Table choiceTable(const GraphModel& model, OperatorId id, const Choices& choices);
/// Whether the operator has this strategy now.
bool isCurrentChoice(const GraphModel& model, OperatorId id, const Choice& choice);

/// A short table of derived or compiled collectives, for the window.
Table collectiveTable(const CollectiveRows& rows);
/// The same with exact numbers and every field, for CSV.
Table fullCollectiveTable(const CollectiveRows& rows);

} // namespace shardscope
