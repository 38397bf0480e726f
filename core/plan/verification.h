#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// Replays the steps on layouts and partial sums, never on elements, starting from what ranks really hold. Returns why
/// the plan is wrong, or nothing if every target rank ends with exactly its slice.
std::optional<Finding> findError(const Plan& plan);

} // namespace shardscope
