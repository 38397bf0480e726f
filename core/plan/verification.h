#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// Replays the steps from what ranks really hold, on layouts and pending sums, never on elements.
/// Returns why the plan is wrong, unless every rank of the target ends with exactly its share.
std::optional<Finding> findFault(const Plan& plan);

} // namespace shardscope
