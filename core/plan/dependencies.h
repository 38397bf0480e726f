#pragma once

#include "core/layout/partition.h"
#include "core/plan/plan.h"

namespace shardscope {

// Ranks count from the start of their stage, as in Plan. `step` indexes Plan::steps.

/// The other ranks from which `rank` receives in this step, ascending.
std::vector<Rank> sendersTo(const Plan& plan, std::size_t step, Rank rank);

/// Entry n lists, ascending, the ranks whose state after n steps feeds the end state of `rank`.
std::vector<std::vector<Rank>> dependenciesOf(const Plan& plan, Rank rank, const Progress& progress = {});

/// The axes that the plan's collectives run along, major first. In a plan of MindSpore's, rank r needs the group along
/// them of r modulo the source's devices.
std::vector<SubAxis> gatheredAxes(const Plan& plan);

/// The source ranks whose blocks the plan reads for `rank`, ascending.
std::vector<Rank> neededRanks(const Plan& plan, Rank rank, const Progress& progress = {});

/// Source ranks that between them hold the target of `rank`, one per slice, ascending. Where the plan reads a
/// replica of a slice, that one is chosen. Where the two layouts cannot be overlaid quickly, it is the needed ranks.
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
