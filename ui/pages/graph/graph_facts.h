#pragma once

#include "core/graph/graph_model.h"
#include "ui/widgets/inspector.h"

namespace shardscope {

struct GraphFacts {
    QString title;
    QString aside;
    Facts facts;
};

/// What the inspector says about the selection, or about the whole graph. Groups are those of `rank`, or of a rank at
/// the same place in the selection's stage. `outline` is the one that is shown, if any.
GraphFacts graphFacts(const GraphModel& model, const Outline* outline, const GraphSelection& selection, Rank rank);

} // namespace shardscope
