#pragma once

#include "core/family/architecture.h"

namespace shardscope {

// All sizes must be known.

/// The trained numbers of the model. A tied head counts once.
Total parametersOf(const Architecture& architecture);

/// Those in the experts that one token does not pass through. It is 0 if their number is unknown.
Total idleParametersOf(const Architecture& architecture);

} // namespace shardscope
