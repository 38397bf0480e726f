#pragma once

#include "core/plan/plan.h"

#include <map>

namespace shardscope {

/// One rank's way through a plan: as much as pictures can show of it, worked out once for all frames.
struct RankTrace {
    /// Up to this many ranks, all of them are traced, so that every block can be seen to fly.
    static constexpr Index mostTraced = 16;

    RankTrace(const Plan& plan, Rank traced, const Progress& progress = {});

    Rank rank;
    /// Per step, the senders to the traced rank and to a sample of the ranks it depends on.
    std::vector<std::map<Rank, std::vector<Rank>>> senders;
    /// As dependenciesOf() gives them.
    std::vector<std::vector<Rank>> dependencies;
    /// Per step, the traced rank and up to seven that it works with, ascending. An empty plan has one entry.
    std::vector<std::vector<Rank>> group;

    std::vector<Rank> needed;
    std::vector<Rank> enough;
};

} // namespace shardscope
