#pragma once

#include "core/layout/partition.h"
#include "core/plan/plan.h"

namespace shardscope {

// Ranks count from the start of their stage, as in Plan. `step` indexes Plan::steps.

/// The other ranks from which `rank` receives in this step, ascending.
std::vector<Rank> sendersTo(const Plan& plan, std::size_t step, Rank rank);

/// Entry n lists the ranks whose blocks after n steps contribute to the final block of `rank`, ascending.
std::vector<std::vector<Rank>> dependenciesOf(const Plan& plan, Rank rank, const Progress& progress = {});

/// The axes along which the plan's collectives run, major first. In MindSpore's plan, target rank r needs one group
/// along these axes: the group of source rank r modulo the source's device count.
std::vector<SubAxis> gatheredAxes(const Plan& plan);

/// The source ranks whose blocks the plan reads for `rank`, ascending.
std::vector<Rank> neededRanks(const Plan& plan, Rank rank, const Progress& progress = {});

/// Source ranks that together hold the target slice of `rank`: one rank per source slice, ascending. It prefers the
/// replicas that the plan reads. If the two layouts are too fine to compare quickly, it returns neededRanks().
std::vector<Rank> enoughRanks(const Plan& plan, Rank rank, const Progress& progress = {});

/// enoughRanks() for many ranks of one plan, which must outlive it.
class EnoughRanks {
public:
    explicit EnoughRanks(const Plan& plan);
    std::vector<Rank> of(Rank rank, const Progress& progress = {}) const;

private:
    const Plan& m_plan;
    /// Source and target on one shape, where there is one.
    std::optional<std::pair<Sharding, Sharding>> m_ends;
    std::optional<Partition> m_slices;
};

/// The elements that `rank` receives in this step.
Total receivedBy(const Plan& plan, std::size_t step, Rank rank);

} // namespace shardscope
