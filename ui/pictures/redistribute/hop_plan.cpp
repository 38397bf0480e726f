#include "ui/pictures/redistribute/hop_plan.h"

#include "core/report/ring_report.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {

bool HopPlan::hasRings(const Plan& plan)
{
    return plan.verified() && std::ranges::any_of(plan.steps, Ring::canRun);
}

HopPlan::HopPlan(std::shared_ptr<const DrawnPlan> plan, Rank rank)
    : m_plan(std::move(plan))
    , m_rank(rank)
{
    const Plan& all = m_plan->plan();
    for (std::size_t step = 0; step < all.steps.size(); ++step) {
        const Ring* ring =
            Ring::canRun(all.steps[step]) ? &m_rings.try_emplace(step, all, step, rank).first->second : nullptr;
        for (Index hop = 0; hop < (ring ? ring->hops() : 1); ++hop)
            m_beats.push_back({step, ring, ring ? std::optional(hop) : std::nullopt});
    }
}

HopPlan::Beat HopPlan::beatAt(double time) const
{
    time = std::min(time, static_cast<double>(m_beats.size()));
    if (time <= 0)
        return {.ring = m_beats.front().ring};
    Beat beat = m_beats[static_cast<std::size_t>(std::ceil(time)) - 1];
    beat.progress = time - std::ceil(time) + 1;
    return beat;
}

double HopPlan::stepsAt(double time) const
{
    const Beat beat = beatAt(time);
    return static_cast<double>(beat.step)
           + (static_cast<double>(beat.hop.value_or(0)) + beat.progress)
                 / static_cast<double>(beat.ring ? beat.ring->hops() : 1);
}

QString HopPlan::sentenceAt(double time) const
{
    const Beat beat = beatAt(time);
    return beat.ring ? shown(hopSentence(*beat.ring, beat.hop)) : sentenceOf(m_plan->plan(), stepsAt(time));
}

} // namespace shardscope
