#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// Gives every step its title and its sentence. Where the shape is a stand-in, they name none of its sizes.
void describeSteps(Plan& plan);

} // namespace shardscope
