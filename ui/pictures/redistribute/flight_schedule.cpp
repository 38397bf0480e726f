#include "ui/pictures/redistribute/flight_schedule.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr Index mostSenders = 32;

/// Beginning with the one before the receiver, so that in each wave every rank sends once.
std::vector<Rank> inTurn(std::vector<Rank> senders, Rank receiver)
{
    std::ranges::rotate(senders, std::ranges::lower_bound(senders, receiver));
    std::vector<Rank> sample;
    for (Index at = std::ssize(senders) - 1; at >= 0; at -= ceilDiv(std::ssize(senders), mostSenders))
        sample.push_back(senders[at]);
    return sample;
}

std::vector<FlightSchedule::Entry> inWaves(const std::vector<Flight>& flights, int rounds)
{
    const double span = 0.86 / rounds;
    std::vector<FlightSchedule::Entry> entries;
    for (const Flight& flight : flights) {
        const auto round = std::ranges::equal_range(flights, flight.round, {}, &Flight::round);
        const auto waves = static_cast<double>(round.size());
        // Many waves overlap more, or each would be too quick to follow.
        const double stagger = waves <= 3 ? 1 : 0.5;
        const double length = span / (1 + stagger * (waves - 1));
        const double begin =
            0.04 + span * flight.round + length * stagger * static_cast<double>(&flight - round.data());
        // In a single wave, two ranks that swap blocks take turns, or the blocks would meet half-way.
        const double wait = round.size() == 1 ? 0.45 * length : 0;
        const bool second = flight.sender > flight.receiver;
        entries.push_back({flight, begin + (second ? wait : 0), begin + length - (second ? 0 : wait)});
    }
    return entries;
}

} // namespace

FlightSchedule::FlightSchedule(const DrawnPlan& plan, const RankTrace& trace, bool groupOnly)
    : m_steps(trace.senders.size())
{
    for (std::size_t step = 0; step < m_steps.size(); ++step) {
        const auto& [before, after] = plan.transition(step);
        for (const auto& [receiver, all] : trace.senders[step]) {
            if (before.tensor != after.tensor
                || (receiver != trace.rank && plan.plan().rankCount() > RankTrace::mostTraced))
                continue;
            std::vector<Rank> senders;
            if (groupOnly)
                std::ranges::set_intersection(all, trace.group[step], std::back_inserter(senders));
            m_steps[step][receiver] = inWaves(flightsTo(plan.plan(), step, before.sharding, after.sharding, receiver,
                                                        inTurn(groupOnly ? senders : all, receiver)),
                                              plan.plan().steps[step].kind == StepKind::AllReduce ? 2 : 1);
        }
    }
}

} // namespace shardscope
