#include "core/layout/digits.h"
#include "core/layout/unification.h"
#include "core/plan/planners.h"
#include "core/plan/routes.h"
#include "core/plan/steps.h"

namespace shardscope {
namespace {

void addSend(Plan& plan, const Sharding& from, const Sharding& to)
{
    if (sameOwners(from, to))
        return;
    const auto routes = std::make_shared<const Routes>(from, to);
    reshapeTo(plan, from);
    plan.steps.push_back({.kind = StepKind::Send, .after = to, .routes = routes});
}

/// Adds the send that gives each rank its slice of `wanted`, if a common shape allows that.
bool tryToFetch(Plan& plan, const Sharding& wanted)
{
    const auto ends = onOneShape(plan.source, wanted);
    try {
        if (ends)
            addSend(plan, ends->first, ends->second);
        return ends.has_value();
    } catch (const InputError&) {
        return false; // on that shape, the slices fall into too many ranges
    }
}

} // namespace

void planDirectly(Plan& plan)
{
    if (tryToFetch(plan, plan.target))
        return reshapeTo(plan, plan.target);
    // The ranks fetch larger slices instead: the target's, with as many last dimensions whole as it takes. A whole
    // tensor fits every shape, so the loop ends.
    const Layout& target = plan.target.layout();
    std::vector<Cuts> dims = target.dims();
    Sharding fetched = plan.target;
    for (std::size_t dim = dims.size(); !reshaped(fetched, plan.source.shape());) {
        dims[--dim].clear();
        fetched = {Layout(target.mesh(), dims, target.partialAxes(), target.reduction()), fetched.shape()};
    }
    addSend(plan, plan.source, *reshaped(fetched, plan.source.shape()));
    reshapeTo(plan, fetched);
    addSend(plan, fetched, plan.target);
    plan.doubt = "The slices of the two shapes do not line up. So each rank fetches more than its target slice, and "
                 "then drops the rest. A cheaper plan may exist.";
}

} // namespace shardscope
