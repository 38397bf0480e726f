#pragma once

#include "core/plan/flights.h"
#include "ui/pictures/redistribute/drawn_plan.h"
#include "ui/pictures/redistribute/rank_trace.h"

namespace shardscope {

/// When each block flies. A rank's blocks come one after another, and those that fly together have different senders.
/// On a small mesh every rank's blocks fly. Otherwise only the traced rank's do, from a sample of its senders.
class FlightSchedule {
public:
    struct Entry {
        Flight flight;
        /// Within the step, from 0 to 1.
        double begin = 0;
        double end = 1;
    };

    /// With `groupOnly`, blocks come only from the traced rank's group.
    FlightSchedule(const DrawnPlan& plan, const RankTrace& trace, bool groupOnly);

    /// By receiver, in the order of arrival. A rank whose blocks do not fly is absent.
    const std::map<Rank, std::vector<Entry>>& inStep(std::size_t step) const { return m_steps[step]; }

private:
    std::vector<std::map<Rank, std::vector<Entry>>> m_steps;
};

} // namespace shardscope
