#include "ui/pictures/redistribute/rank_trace.h"

#include "core/plan/dependencies.h"

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

constexpr Index groupShown = 8;
constexpr Index receiversSampled = 64;

/// The rank and the nearest of `partners`, filled up with its neighbours.
std::vector<Rank> groupAround(Rank rank, const std::vector<Rank>& partners, Index rankCount)
{
    std::set<Rank> group{rank};
    const Index place = std::ranges::lower_bound(partners, rank) - partners.begin();
    const Index first = std::clamp<Index>(place / groupShown * groupShown, 0,
                                          std::max<Index>(0, std::ssize(partners) - groupShown + 1));
    for (Index at = first; at < std::ssize(partners) && std::ssize(group) < groupShown; ++at)
        group.insert(partners[at]);
    for (Rank other = std::max<Index>(0, std::min(rank / groupShown * groupShown, rankCount - groupShown));
         other < rankCount && std::ssize(group) < groupShown; ++other)
        group.insert(other);
    return {group.begin(), group.end()};
}

} // namespace

RankTrace::RankTrace(const Plan& plan, Rank traced, const Progress& progress)
    : rank(traced)
    , senders(plan.steps.size())
    , dependencies(dependenciesOf(plan, traced, progress))
    , needed(neededRanks(plan, traced, progress))
    , enough(enoughRanks(plan, traced, progress))
{
    for (std::size_t step = 0; step < plan.steps.size(); ++step) {

        std::set<Rank> receivers{rank};
        const std::vector<Rank>& depended = dependencies[step + 1];
        for (Index at = 0; at < std::ssize(depended); at += ceilDiv(std::ssize(depended), receiversSampled))
            receivers.insert(depended[at]);
        for (Rank other = 0; other < plan.rankCount() && plan.rankCount() <= mostTraced; ++other)
            receivers.insert(other);
        for (const Rank receiver : receivers) {
            progress.report("Tracing the rank", static_cast<double>(step), static_cast<double>(plan.steps.size()));
            senders[step][receiver] = sendersTo(plan, step, receiver);
        }
    }
    // A step in which nothing arrives keeps the cast of the one before it, or else of the first that has any.
    const auto arrives = [&](const auto& sendersOf) { return !sendersOf.at(rank).empty(); };
    auto cast = std::ranges::find_if(senders, arrives);
    group.assign(std::max<std::size_t>(1, senders.size()), groupAround(rank, {}, plan.rankCount()));
    for (auto step = senders.begin(); step != senders.end() && cast != senders.end(); ++step) {
        cast = arrives(*step) ? step : cast;
        group[step - senders.begin()] = groupAround(rank, cast->at(rank), plan.rankCount());
    }
}

} // namespace shardscope
