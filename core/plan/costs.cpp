#include "core/plan/costs.h"

#include "core/layout/partition.h"
#include "core/layout/unification.h"
#include "core/plan/dependencies.h"
#include "core/plan/steps.h"
#include "core/plan/strided.h"

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

/// Counting compares each rank's ranges; past this many in all, the lower bound stays unknown.
constexpr Index mostRangesCompared = Index{1} << 28;

/// The ranges of every piece of every dimension, so that a rank's region is looked up rather than built.
class PieceTable {
public:
    explicit PieceTable(const Sharding& sharding)
        : m_layout(sharding.layout())
    {
        const Partition partition(sharding);
        for (std::size_t dim = 0; dim < sharding.shape().size(); ++dim) {
            std::vector<Index>& ends = m_ends.emplace_back(m_layout.parts(dim) + 1);
            for (const auto& stretch : partition.stretches(dim))
                ++ends[stretch.piece + 1];
            std::partial_sum(ends.begin(), ends.end(), ends.begin());
            Ranges& ranges = m_ranges.emplace_back(ends.back());
            std::vector<Index> next = ends;
            for (const auto& [range, piece] : partition.stretches(dim))
                ranges[next[piece]++] = range;
        }
    }

    std::span<const Range> at(std::size_t dim, Position position) const
    {
        const Index piece = m_layout.pieceAt(dim, position);
        return std::span(m_ranges[dim]).subspan(m_ends[dim][piece], m_ends[dim][piece + 1] - m_ends[dim][piece]);
    }

private:
    const Layout& m_layout;
    std::vector<Ranges> m_ranges;
    std::vector<std::vector<Index>> m_ends;
};

Index commonLength(std::span<const Range> left, std::span<const Range> right)
{
    Index length = 0;
    for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end(); ++(a->end < b->end ? a : b))
        length += std::max<Index>(0, std::min(a->end, b->end) - std::max(a->begin, b->begin));
    return length;
}

/// What the ranks of `counted` lack of their regions in `after`, where each element has `addends` to be fetched.
Traffic missing(const Sharding& before, const Sharding& after, const Mesh& counted, Index addends,
                const Progress& progress)
{
    const PieceTable held(before);
    const PieceTable wanted(after);
    Traffic traffic;
    for (Position position = 0; position < counted.size(); ++position) {
        if (position % 1024 == 0)
            progress.report("Counting transfers", static_cast<double>(position), static_cast<double>(counted.size()));
        const Rank rank = counted.rankAt(position);
        const auto was = before.mesh().positionOf(rank);
        const Position now = *after.mesh().positionOf(rank);
        Index all = 1;
        Index kept = was ? 1 : 0;
        for (std::size_t dim = 0; dim < after.shape().size(); ++dim) {
            const auto ranges = wanted.at(dim, now);
            all *= commonLength(ranges, ranges);
            if (kept > 0)
                kept *= commonLength(ranges, held.at(dim, *was));
        }
        const Total lacking = Total{all} * addends - kept;
        traffic.received += lacking;
        traffic.busiest = std::max(traffic.busiest, lacking);
    }
    return traffic;
}

bool isQuickToCompare(const Sharding& sharding)
{
    const Layout& layout = sharding.layout();
    return isQuickToPartition(layout) && rangesPerRegion(layout) * layout.mesh().size() <= mostRangesCompared;
}

/// At most how many ranges flattened() goes through for all ranks together.
Total flatRangesOf(const Sharding& sharding)
{
    const Shape local = sharding.largestLocalShape();
    Total most = 1;
    for (std::size_t dim = 0; dim < local.size(); ++dim) {
        if (!sharding.layout().dims()[dim].empty())
            most = Total{checkedProduct(std::span(local).first(dim))} * rangesPerRegion(sharding.layout());
    }
    return most * sharding.mesh().size();
}

/// What the target's ranks lack, where the two sides have no common shape.
std::optional<Total> missingByNumber(const Plan& plan, Index addends, const Progress& progress)
{
    if (flatRangesOf(plan.source) + flatRangesOf(plan.target) > mostRangesCompared / 8)
        return std::nullopt;
    Total lacking = 0;
    const std::vector<Rank> ranks = plan.target.mesh().ranks();
    for (const Rank rank : progress.over("Counting transfers", ranks)) {
        const Ranges wanted = flattened(*plan.target.regionOf(rank), plan.target.shape());
        lacking += Total{lengthOf(wanted)} * addends;
        if (const auto held = plan.source.regionOf(rank))
            lacking -= commonLength(wanted, flattened(*held, plan.source.shape()));
    }
    return lacking;
}

std::optional<Total> lowerBound(const Plan& plan, const Progress& progress)
{
    const Layout& target = plan.target.layout();
    const Index addends = groupSize(reducedAxes(plan.source.layout(), target));
    // A sum of p addends takes p - 1 transfers to form, and one more for every further rank that wants it. Where only
    // one rank does, nothing is shared, and it takes every addend that the rank lacks.
    if (addends > 1 && target.replicas() > 1)
        return Total{plan.target.elements()} * groupSize(target.partialAxes()) * (addends + target.replicas() - 2);
    const auto ends = onOneShape(plan.source, plan.target);
    if (!ends)
        return missingByNumber(plan, addends, progress);
    if (!isQuickToCompare(ends->first) || !isQuickToCompare(ends->second))
        return std::nullopt;
    return missing(ends->first, ends->second, plan.target.mesh(), addends, progress).received;
}

Traffic receivedIn(const Plan& plan, std::size_t index, bool rankByRank, const Progress& progress)
{
    const Step& step = plan.steps[index];
    const Sharding& before = plan.stateAfter(index);
    const Mesh& counted = plan.target.mesh();
    if (step.kind == StepKind::Reshape || step.kind == StepKind::Slice)
        return {};
    if (step.moves.empty() || !before.isEven()) {
        const Index addends = groupSize(reducedAxes(before.layout(), step.after.layout()));
        return rankByRank ? missing(before, step.after, counted, addends, progress) : Traffic{};
    }
    const Index block = before.elements() / before.layout().sliceCount();
    if (step.kind == StepKind::Send)
        return {.received = Total{block} * (counted.size() - before.mesh().size()), .busiest = block};
    const Total busiest = receivedBy(plan, index, before.mesh().rankAt(0));
    if (step.kind != StepKind::AllReduce)
        return {.received = busiest * counted.size(), .busiest = busiest};
    // The chunks of an all-reduce may differ by an element, the larger ones first in each group.
    const std::vector<SubAxis> axes = axesOf(step);
    const Index larger = block % step.groupSize;
    Total smaller = 0;
    for (Position position = 0; larger != 0 && position < counted.size(); ++position)
        smaller += indexAlong(axes, position) >= larger ? 1 : 0;
    return {.received = busiest * counted.size() - smaller * (step.groupSize - 2), .busiest = busiest};
}

} // namespace

void countCosts(Plan& plan, bool rankByRank, const Progress& progress)
{
    plan.traffic.block = checkedProduct(plan.source.largestLocalShape());
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
        Step& step = plan.steps[index];
        step.groupSize =
            step.moves.empty() && step.kind != StepKind::Reshape ? plan.rankCount() : groupSize(axesOf(step));
        step.traffic = receivedIn(plan, index, rankByRank, progress);
        step.traffic.block = checkedProduct(step.after.largestLocalShape());
        plan.traffic.received += step.traffic.received;
        plan.traffic.busiest += step.traffic.busiest;
        plan.traffic.block = std::max(plan.traffic.block, step.traffic.block);
    }
    if (rankByRank)
        plan.lowerBound = lowerBound(plan, progress);
}

} // namespace shardscope
