#include "core/base/text.h"
#include "core/layout/digits.h"
#include "core/layout/unification.h"
#include "core/plan/planners.h"
#include "core/plan/routes.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

namespace shardscope {

void planDirectly(Plan& plan)
{
    const auto ends = onOneShape(plan.source, plan.target);
    if (!ends)
        throw InputError("plan-unsupported",
                         fmt::format("the direct planner cannot reshape {} to {}: on no common shape are the slices of "
                                     "both sides rectangles",
                                     listText(plan.source.shape()), listText(plan.target.shape())),
                         "Change the layout and the shape in two separate plans.");
    const auto& [from, to] = *ends;
    if (!sameOwners(from, to)) {
        reshapeTo(plan, from);
        plan.steps.push_back({.kind = StepKind::Send, .after = to, .routes = std::make_shared<const Routes>(from, to)});
    }
    reshapeTo(plan, plan.target);
}

} // namespace shardscope
