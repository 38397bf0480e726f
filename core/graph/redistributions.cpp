#include "core/graph/redistributions.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

/// Names are part of it because a plan's sentences use them.
void appendKey(std::string& key, const Sharding& sharding)
{
    const auto out = std::back_inserter(key);
    for (const MeshAxis& axis : sharding.mesh().axes())
        fmt::format_to(out, "{}={},", axis.name, axis.size);
    for (std::size_t dim = 0; dim < sharding.shape().size(); ++dim) {
        fmt::format_to(out, "|{}", sharding.shape()[dim]);
        for (const Cut& cut : sharding.layout().dims()[dim])
            fmt::format_to(out, "/{}:{}", cut.axis.size, cut.axis.stride);
    }
    key += '\n';
}

std::optional<Total> busiestOfCollectivePlanner(PlanRequest request)
{
    request.planner = Planner::Collective;
    request.form = {};
    request.costed = true;
    try {
        return makePlan(request).traffic.busiest;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

} // namespace

std::shared_ptr<const Redistribution> Redistributions::between(const Sharding& from, const Sharding& to, bool allToAll)
{
    std::string key = allToAll ? "+" : "-";
    appendKey(key, from);
    appendKey(key, to);
    std::shared_ptr<const Redistribution>& known = m_known[key];
    if (known)
        return known;

    const bool sameDevices = from.mesh().size() == to.mesh().size();
    Redistribution fresh{.request = {.from = from.layout(),
                                     .to = to.layout(),
                                     .shape = from.shape(),
                                     .toShape = to.shape(),
                                     .planner = sameDevices ? Planner::MindSpore : Planner::Direct,
                                     .form = MindSporeForm::graph(allToAll),
                                     .costed = !sameDevices}};
    fresh.plan = makePlan(fresh.request);
    fresh.request.costed = true;
    if (m_compare && sameDevices && fresh.plan.traffic.busiest > 0)
        fresh.leastBusiest = busiestOfCollectivePlanner(fresh.request);
    return known = std::make_shared<const Redistribution>(std::move(fresh));
}

} // namespace shardscope
