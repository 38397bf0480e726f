#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// Fills in the group size and traffic of every step, and the plan's traffic. With `rankByRank` it also counts the
/// lower bound, and the steps in which ranks receive different amounts.
void countCosts(Plan& plan, bool rankByRank, const Progress& progress);

} // namespace shardscope
