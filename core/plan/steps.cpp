#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {

std::vector<SubAxis> axesOf(const Step& step)
{
    std::vector<SubAxis> axes(step.moves.size());
    std::ranges::transform(step.moves, axes.begin(), &Move::axis);
    std::ranges::sort(axes, std::greater());
    return axes;
}

bool isCollective(StepKind kind)
{
    return kind == StepKind::AllGather || kind == StepKind::AllToAll || kind == StepKind::AllReduce
           || kind == StepKind::ReduceScatter;
}

std::vector<SubAxis> joinedAxes(const std::vector<SubAxis>& axes)
{
    std::vector<SubAxis> runs;
    for (const SubAxis& axis : axes) {
        if (!runs.empty() && runs.back().stride == axis.stride * axis.size)
            runs.back() = {axis.stride, runs.back().size * axis.size};
        else
            runs.push_back(axis);
    }
    return runs;
}

bool inSameOrder(const Mesh& left, const Mesh& right)
{
    if (left.inRankOrder() || right.inRankOrder())
        return left.inRankOrder() && right.inRankOrder();
    bool same = left.size() == right.size();
    for (Position position = 0; same && position < left.size(); ++position)
        same = left.rankAt(position) - left.firstRank() == right.rankAt(position) - right.firstRank();
    return same;
}

Index indexAlong(std::span<const SubAxis> axes, Position position)
{
    Index index = 0;
    for (const SubAxis& axis : axes)
        index = index * axis.size + axis.coordinateAt(position);
    return index;
}

Position positionAlong(std::span<const SubAxis> axes, Index index)
{
    Position position = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        position += index % axis->size * axis->stride;
        index /= axis->size;
    }
    return position;
}

Position onlyAlong(std::span<const SubAxis> axes, Position position)
{
    return positionAlong(axes, indexAlong(axes, position));
}

Sharding afterMoves(const Sharding& before, const std::vector<Move>& moves)
{
    std::vector<Cuts> dims = before.layout().dims();
    for (const Move& move : moves) {
        if (move.fromDim)
            dims[*move.fromDim].pop_back();
    }
    for (const Move& move : moves) {
        if (move.toDim)
            dims[*move.toDim].push_back({.axis = move.axis});
    }
    return {Layout(before.mesh(), std::move(dims)), before.shape()};
}

Index placeOf(const Sharding& sharding, SubAxis axis)
{
    const Index top = axis.stride * axis.size;
    Index outer = 1;
    for (std::size_t dim = 0; dim < sharding.shape().size(); ++dim) {
        Index parts = 1;
        for (const Cut& cut : sharding.layout().dims()[dim]) {
            const Index cutTop = cut.axis.stride * cut.axis.size;
            if (cut.axis.stride < top && top <= cutTop)
                return outer * parts * cut.bands * (cutTop / top);
            parts *= cut.axis.size;
        }
        outer *= sharding.shape()[dim];
    }
    return outer;
}

std::vector<Move> joinsOf(const Sharding& before, const std::vector<Move>& moves)
{
    std::vector<Move> joins = moves;
    std::erase_if(joins, [](const Move& move) { return !move.fromDim; });
    std::ranges::sort(joins, std::greater(), [&](const Move& move) { return placeOf(before, move.axis); });
    return joins;
}

Sharding onMesh(const Sharding& sharding, const Mesh& mesh)
{
    const Layout& layout = sharding.layout();
    return {Layout(mesh, layout.dims(), layout.partialAxes(), layout.reduction()), sharding.shape()};
}

const Mesh& widerMesh(const Plan& plan, std::string_view who)
{
    const Mesh& from = plan.source.mesh();
    const Mesh& to = plan.target.mesh();
    if (from.size() % to.size() != 0 && to.size() % from.size() != 0)
        throw InputError(
            "convert-device-counts",
            fmt::format("{} cannot convert from {} to {} devices, because neither number divides the other", who,
                        from.size(), to.size()),
            "Merge to whole tensors first, and then split those. Or use the direct planner.");
    return to.size() > from.size() ? to : from;
}

void spreadToTarget(Plan& plan)
{
    const Index devices = plan.source.mesh().size();
    const Mesh& mesh = plan.target.mesh();
    if (mesh.size() > devices)
        plan.steps.push_back({.kind = StepKind::Send,
                              .moves = {{.axis = {.stride = devices, .size = mesh.size() / devices}}},
                              .after = onMesh(plan.start, mesh)});
}

void reshapeTo(Plan& plan, const Sharding& view)
{
    if (plan.stateAfter(plan.steps.size()).shape() != view.shape())
        plan.steps.push_back({.kind = StepKind::Reshape, .after = view});
}

std::vector<SubAxis> reducedAxes(const Layout& before, const Layout& after)
{
    std::vector<SubAxis> rest = otherAxes(before.partialAxes(), before.mesh().size());
    rest.insert(rest.end(), after.partialAxes().begin(), after.partialAxes().end());
    return otherAxes(std::move(rest), before.mesh().size());
}

} // namespace shardscope
