#pragma once

#include "core/plan/plan.h"

namespace shardscope {

// Each planner is given a plan whose source and target are valid and whose start is the source. It adds steps, with
// their kinds, moves and states, or throws InputError with its reason for refusing.

void planLikeMindSpore(Plan& plan, const MindSporeForm& form);
void planCollectives(Plan& plan, const Progress& progress);
void planDirectly(Plan& plan);

} // namespace shardscope
