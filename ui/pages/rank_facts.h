#pragma once

#include "core/scene/shown_tensor.h"
#include "ui/pictures/drawn_plan.h"
#include "ui/pictures/laid_out_tensor.h"
#include "ui/pictures/rank_trace.h"
#include "ui/widgets/inspector.h"

namespace shardscope {

/// What the inspector says about one rank.
struct RankFacts {
    QString title;
    QString aside;
    Facts facts;
};

/// What the rank holds, with whom, and why. `tensor` is null where the side has no layout.
RankFacts holdingFacts(const Subject& subject, const Side& side, const LaidOutTensor* tensor, Rank rank);

/// Where the rank starts and ends, and whom it needs.
RankFacts planFacts(const DrawnPlan& drawn, const RankTrace& trace);

/// The rank's operators in MindSpore's own form; none for another planner or without a shape.
QStringList operatorLines(const Plan& plan, Rank rank);

} // namespace shardscope
