#pragma once

#include "core/plan/ring.h"
#include "ui/pictures/redistribute/drawn_plan.h"

namespace shardscope {

/// A plan on a time axis that counts hops. A step that is no ring takes as long as one hop.
class HopPlan {
public:
    struct Beat {
        std::size_t step = 0;
        /// Null for a step that is no ring.
        const Ring* ring = nullptr;
        /// None before the first hop, and without a ring.
        std::optional<Index> hop;
        double progress = 0;

        Index hopsDone() const { return hop.value_or(0) + (hop && progress >= arrival ? 1 : 0); }
    };

    /// When in a hop the chunks arrive.
    static constexpr double arrival = 0.85;

    static bool hasRings(const Plan& plan);

    /// The rings are those of this rank's groups. The plan must have one.
    HopPlan(std::shared_ptr<const DrawnPlan> plan, Rank rank);
    HopPlan(const HopPlan&) = delete;
    HopPlan& operator=(const HopPlan&) = delete;

    const DrawnPlan& drawn() const { return *m_plan; }
    const std::vector<Beat>& beats() const { return m_beats; }
    Beat beatAt(double time) const;
    /// The same moment in steps of the plan.
    double stepsAt(double time) const;
    Index memberIn(const Ring& ring) const { return ring.memberOf(m_rank).value_or(0); }
    QString sentenceAt(double time) const;

private:
    std::shared_ptr<const DrawnPlan> m_plan;
    Rank m_rank;
    std::map<std::size_t, Ring> m_rings;
    std::vector<Beat> m_beats;
};

} // namespace shardscope
