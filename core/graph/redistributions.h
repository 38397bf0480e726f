#pragma once

#include "core/plan/plan.h"

#include <map>

namespace shardscope {

/// What it takes to get from one operator's layout to the next one's.
struct Redistribution {
    PlanRequest request;
    Plan plan;
    /// The elements that the busiest device receives under the collective planner, where that was asked for.
    std::optional<Total> leastBusiest;
};

/// Plans each distinct pair once: a model has thousands of edges and a few dozen pairs. For one thread at a time.
class Redistributions {
public:
    explicit Redistributions(bool compareWithCollectivePlanner = true)
        : m_compare(compareWithCollectivePlanner)
    {
    }

    /// As the compiler plans it, or by direct sends between stages of different size. Throws InputError.
    std::shared_ptr<const Redistribution> between(const Sharding& from, const Sharding& to, bool allToAll);

private:
    bool m_compare;
    std::map<std::string, std::shared_ptr<const Redistribution>> m_known;
};

} // namespace shardscope
