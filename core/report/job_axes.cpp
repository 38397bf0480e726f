#include "core/report/job_axes.h"
#include "core/base/text.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {

namespace {

std::string_view whenReplicasSend(const ShardedModel& model)
{
    const auto cutByReplicas = [&](const Parameter& parameter) {
        return parameter.role == Role::Weight && parameter.isValid()
               && parameter.stages.front().layout->sliceCount() > model.degrees->tp;
    };
    if (model.provenance.listsSlices() && std::ranges::any_of(model.parameters, cutByReplicas))
        return "gathers in every layer";
    return !model.architecture || model.architecture->form != Form::Inference ? "sends once a step" : "";
}

} // namespace

std::string dataAxisName(const ShardedModel& model)
{
    if (!model.degrees || !model.provenance.listsSlices())
        return "dp";
    for (const Parameter& parameter : model.parameters) {
        if (!parameter.isValid())
            continue;
        for (const MeshAxis& axis : parameter.stages.front().layout->mesh().axes()) {
            if (axis.name != tensorAxisName(model) && axis.size == model.degrees->dp)
                return axis.name;
        }
    }
    return "dp";
}

std::string tensorAxisName(const ShardedModel& model)
{
    if (!model.degrees || model.degrees->tp == 1 || !model.provenance.namesAxes())
        return "tp";
    for (const Parameter& parameter : model.parameters) {
        const Layout* layout = parameter.stages.front().layout.get();
        if (layout != nullptr && layout->mesh().size() == model.devices() && !layout->mesh().axes().empty())
            return layout->mesh().axes().back().name;
    }
    return "tp";
}

std::string JobAxis::membersText(Rank rank) const
{
    if (axis.stride == 1 && axis.size > 2)
        return fmt::format("{}-{}", memberOf(rank, 0), memberOf(rank, axis.size - 1));
    if (axis.size > 4)
        return fmt::format("{}, {}, …, {}", memberOf(rank, 0), memberOf(rank, 1), memberOf(rank, axis.size - 1));
    return ranksText(groupAlong(rank, std::span(&axis, 1)));
}

Index JobAxis::hostsOf(Rank rank, Index devicesPerHost) const
{
    return axis.stride >= devicesPerHost
               ? axis.size
               : memberOf(rank, axis.size - 1) / devicesPerHost - memberOf(rank, 0) / devicesPerHost + 1;
}

std::string hostsText(Index hosts)
{
    return hosts == 1 ? "stays inside one host" : "crosses " + countText(hosts, "host");
}

std::vector<JobAxis> jobAxesOf(const ShardedModel& model)
{
    std::vector<JobAxis> axes;
    if (const std::optional<Degrees>& degrees = model.degrees) {
        axes = {{tensorAxisName(model), {1, degrees->tp}, "sends in every layer"},
                {"ep", {1, degrees->ep}, "sends tokens to experts"},
                {"cp", {degrees->tp, degrees->cp}, "sends in every attention"},
                {dataAxisName(model), {degrees->cp * degrees->tp, degrees->dp}, whenReplicasSend(model)}};
    } else if (const auto valid = std::ranges::find_if(model.parameters, &Parameter::isValid);
               valid != model.parameters.end()) {
        const Mesh& mesh = valid->stages.front().layout->mesh();
        for (std::size_t axis = mesh.axes().size(); mesh.inRankOrder() && axis-- > 0;)
            axes.push_back({mesh.axes()[axis].name, mesh.subAxis(axis)});
    }
    axes.push_back({"pp", {model.stages.devicesEach, model.stages.count}, "sends per micro-batch"});
    std::erase_if(axes, [](const JobAxis& each) { return each.axis.size == 1; });
    return axes;
}

} // namespace shardscope
