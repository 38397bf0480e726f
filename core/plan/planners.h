#pragma once

#include "core/plan/plan.h"

namespace shardscope {

// Each planner gets a plan with a valid source and target, and with `start` equal to the source. The planner adds the
// steps, or throws InputError with its reason for refusing.

void planLikeMindSpore(Plan& plan, const MindSporeForm& form);
void planCollectives(Plan& plan, bool usesReplicas, const Progress& progress);
void planDirectly(Plan& plan);

} // namespace shardscope
