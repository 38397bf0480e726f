#include "core/plan/executor.h"

#include "core/base/text.h"
#include "core/plan/dependencies.h"
#include "core/plan/routes.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

void requireShape(const Array& array, const Shape& shape)
{
    if (array.shape != shape || std::ssize(array.values) != checkedProduct(shape))
        throw InputError("shape-mismatch", fmt::format("a block has shape {}, but needs shape {}",
                                                       listText(array.shape), listText(shape)));
}

/// The array of a region, put together from the arrays of others. Values that arrive for one element are reduced.
class Assembly {
public:
    explicit Assembly(Region region, std::string reduction = "sum")
        : m_region(std::move(region))
        , m_reduction(std::move(reduction))
        , m_array{shapeOf(m_region), std::vector<double>(elementsIn(m_region))}
        , m_arrivals(m_array.values.size())
    {
    }

    Assembly& add(const Array& array, const Region& region)
    {
        requireShape(array, shapeOf(region));
        const Region common = intersect(region, m_region);
        const std::vector<Index> from = offsetsIn(region, common);
        const std::vector<Index> to = offsetsIn(m_region, common);
        for (std::size_t at = 0; at < from.size(); ++at) {
            double& value = m_array.values[to[at]];
            value = m_arrivals[to[at]]++ == 0 ? array.values[from[at]] : reduced(value, array.values[from[at]]);
        }
        return *this;
    }

    Array finish()
    {
        for (std::size_t at = 0; m_reduction == "avg" && at < m_arrivals.size(); ++at)
            m_array.values[at] /= static_cast<double>(m_arrivals[at]);
        return std::move(m_array);
    }

private:
    double reduced(double left, double right) const
    {
        if (m_reduction == "sum" || m_reduction == "avg")
            return left + right;
        if (m_reduction == "product")
            return left * right;
        if (m_reduction == "max" || m_reduction == "min")
            return m_reduction == "max" ? std::max(left, right) : std::min(left, right);
        throw InputError("plan-unsupported", fmt::format("values cannot be reduced by {}", m_reduction));
    }

    Region m_region;
    std::string m_reduction;
    Array m_array;
    std::vector<Index> m_arrivals;
};

/// Every rank of a group gets what `combine` makes of the group.
template <typename Combine>
void combineGroups(Shards& shards, const Mesh& mesh, const std::vector<SubAxis>& axes, Combine combine)
{
    for (Position first = 0; first < mesh.size(); ++first) {
        if (indexAlong(axes, first) != 0)
            continue;
        std::vector<Rank> group = groupAlong(first, axes);
        for (Rank& member : group)
            member = mesh.rankAt(member);
        const Array result = combine(group);
        for (const Rank member : group)
            shards[member] = result;
    }
}

Array joined(const Shards& shards, const std::vector<Rank>& group, std::size_t dim)
{
    Shape shape = shards[group.front()].shape;
    shape.at(dim) = 0;
    for (const Rank member : group)
        shape[dim] += shards[member].shape.at(dim);
    Region region = wholeRegion(shape);
    Assembly assembly(region);
    Index begin = 0;
    for (const Rank member : group) {
        region[dim] = {{begin, begin + shards[member].shape[dim]}};
        begin = region[dim].front().end;
        assembly.add(shards[member], region);
    }
    return assembly.finish();
}

Array sliced(const Array& array, std::size_t dim, SubAxis axis, Position position)
{
    const Region whole = wholeRegion(array.shape);
    Region part = whole;
    part.at(dim) = Cut{.axis = axis}.keep(whole[dim], axis.coordinateAt(position));
    return Assembly(part).add(array, whole).finish();
}

Shards delivered(const Plan& plan, std::size_t index, const Shards& shards)
{
    const Step& step = plan.steps[index];
    const Sharding& before = plan.stateAfter(index);
    Shards arrived(plan.rankCount());
    for (const Rank rank : step.after.mesh().ranks()) {
        if (!step.routes) {
            const std::vector<Rank> sender = sendersTo(plan, index, rank);
            arrived[rank] = shards[sender.empty() ? rank : sender.front()];
            continue;
        }
        Assembly assembly(*step.after.regionOf(rank), before.layout().reduction());
        for (const Transfer& transfer : step.routes->transfersTo(rank))
            assembly.add(shards[transfer.sender], *before.regionOf(transfer.sender));
        arrived[rank] = assembly.finish();
    }
    return arrived;
}

} // namespace

Shards split(const Array& whole, const Sharding& sharding)
{
    const std::vector<Rank> ranks = sharding.mesh().ranks();
    const Rank first = sharding.mesh().firstRank();
    Shards shards(ranks.back() - first + 1);
    for (const Rank rank : ranks)
        shards[rank - first] = Assembly(*sharding.regionOf(rank)).add(whole, wholeRegion(sharding.shape())).finish();
    return shards;
}

Array merge(const Shards& shards, const Sharding& sharding)
{
    const Layout& layout = sharding.layout();
    const Mesh& mesh = sharding.mesh();
    Assembly assembly(wholeRegion(sharding.shape()), layout.reduction());
    for (Index slice = 0; slice < layout.sliceCount(); ++slice) {
        for (const Position holder : groupAlong(layout.firstHolder(slice), layout.partialAxes()))
            assembly.add(shards.at(mesh.rankAt(holder) - mesh.firstRank()), sharding.regionAt(holder));
    }
    return assembly.finish();
}

Shards executeStep(const Plan& plan, std::size_t index, Shards shards)
{
    const Step& step = plan.steps[index];
    const Sharding& before = plan.stateAfter(index);
    const Mesh& mesh = step.after.mesh();
    shards.resize(plan.rankCount());
    if (step.kind == StepKind::Send || step.kind == StepKind::Permute)
        return delivered(plan, index, shards);
    if (step.kind == StepKind::Reshape) {
        for (const Rank rank : step.after.mesh().ranks()) {
            const Shape shape = shapeOf(*step.after.regionOf(rank));
            if (std::ssize(shards[rank].values) == checkedProduct(shape))
                shards[rank].shape = shape;
            requireShape(shards[rank], shape);
        }
    }
    if (step.kind == StepKind::AllReduce || step.kind == StepKind::ReduceScatter) {
        combineGroups(shards, mesh, axesOf(step), [&](const std::vector<Rank>& group) {
            const Region whole = wholeRegion(shards[group.front()].shape);
            Assembly assembly(whole, before.layout().reduction());
            for (const Rank member : group)
                assembly.add(shards[member], whole);
            return assembly.finish();
        });
    }
    for (const Move& move : joinsOf(before, step.moves))
        combineGroups(shards, mesh, {move.axis},
                      [&](const auto& group) { return joined(shards, group, *move.fromDim); });
    for (const Move& move : step.moves) {
        for (Position position = 0; move.toDim && position < mesh.size(); ++position) {
            Array& array = shards[mesh.rankAt(position)];
            array = sliced(array, *move.toDim, move.axis, position);
        }
    }
    return shards;
}

Shards execute(const Plan& plan, Shards shards)
{
    for (std::size_t step = 0; step < plan.steps.size(); ++step)
        shards = executeStep(plan, step, std::move(shards));
    return shards;
}

} // namespace shardscope
