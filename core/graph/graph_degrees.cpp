#include "core/graph/graph_degrees.h"
#include "core/model/parallelism.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>

namespace shardscope {

std::string GraphDegrees::nameOf(std::span<const SubAxis> axes, bool ofExperts) const
{
    std::vector<SubAxis> majorFirst(axes.begin(), axes.end());
    std::ranges::sort(majorFirst, std::greater());
    std::vector<SubAxis> joined;
    for (const SubAxis axis : majorFirst) {
        if (!joined.empty() && joined.back().stride == axis.stride * axis.size)
            joined.back() = {axis.stride, axis.size * joined.back().size};
        else
            joined.push_back(axis);
    }
    std::vector<std::string> names(joined.size());
    std::ranges::transform(joined, names.begin(),
                           [&](SubAxis axis) { return degrees.nameOf(axis, ofExperts && degrees.ep > 1); });
    return std::ranges::count(names, "") > 0 ? "" : fmt::format("{}", fmt::join(names, "_"));
}

std::string GraphDegrees::nameOf(std::span<const Rank> group, bool ofExperts) const
{
    if (group.size() < 2)
        return {};
    const Index stride = group[1] - group[0];
    if (stride < 1
        || std::ranges::adjacent_find(group, [&](Rank one, Rank next) { return next - one != stride; }) != group.end())
        return {};
    if (std::ssize(group) == degrees.devices() && degrees.pp > 1)
        return "all";
    return stride % degrees.stageDevices() == 0 ? "pp"
                                                : nameOf(std::array{SubAxis{stride, std::ssize(group)}}, ofExperts);
}

Layout GraphDegrees::named(const Layout& layout) const
{
    const Mesh& own = layout.mesh();
    if (!own.inRankOrder() || own.size() != degrees.stageDevices() || own.axes().empty()
        || own.axes().back().name.ends_with('p'))
        return layout;
    const Layout renamed(namedMesh(own.sizes(), degrees, false).startingAt(own.firstRank()), layout.dims(),
                         layout.partialAxes(), layout.reduction());
    return layout.written() ? renamed.writtenAs(*layout.written()) : renamed;
}

std::string GraphDegrees::meshText(const Mesh& mesh) const
{
    std::vector<std::string> parts;
    for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis) {
        const auto& [own, size] = mesh.axes()[axis];
        const std::string name = degrees.nameOf(mesh.subAxis(axis), false);
        parts.push_back(fmt::format("{}={}{}", own, size, name.empty() || own.ends_with('p') ? "" : " (" + name + ")"));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::optional<GraphDegrees> degreesOf(const Graph& graph, const Analysis& analysis)
{
    if (std::ranges::adjacent_find(graph.stages, std::not_equal_to()) != graph.stages.end())
        return std::nullopt;
    ShardedModel model{.stages = {std::ssize(graph.stages), graph.stages.front()}};
    for (TensorId id = 0; id < graph.tensors.size(); ++id) {
        if (const std::optional<Sharding>& held = analysis.tensors[id].held;
            held && graph.tensors[id].role == GraphTensor::Role::Parameter)
            model.parameters.push_back({.name = graph.tensors[id].name,
                                        .stages = {{.layout = std::make_shared<const Layout>(held->layout())}}});
    }
    GraphDegrees found{likeliestDegrees(model)};
    for (const GraphOperator& node : graph.operators) {
        for (const Layout& layout : node.inLayouts) {
            if (const std::vector<MeshAxis>& axes = layout.mesh().axes(); !axes.empty() && axes.back().name == "ep")
                found.degrees.ep = axes.back().size;
        }
    }
    for (const GraphOperator& node : graph.operators) {
        for (const Layout& layout : node.inLayouts) {
            std::map<std::string_view, Index> sizes{{"dp", 1}, {"cp", 1}, {"tp", 1}};
            for (const MeshAxis& axis : layout.mesh().axes())
                sizes[axis.name] = axis.size;
            const Degrees named{sizes["dp"], sizes["cp"], sizes["tp"], found.degrees.pp, found.degrees.ep};
            if (named.stageDevices() == model.stages.devicesEach && layout.mesh().axes().size() > 1
                && layout.mesh().axes().back().name == "tp")
                return GraphDegrees{named, false};
        }
    }
    return explainsMost(model, found.degrees) ? std::optional(found) : std::nullopt;
}

} // namespace shardscope
