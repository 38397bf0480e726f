#pragma once

#include "core/graph/xla/changes.h"

namespace shardscope::xla {

/// The collectives of a compiled module, with their waste and their layouts. `propagated` may be null. Throws
/// InputError.
Program readProgram(const Module& module, const Propagated* propagated, const Progress& progress);

} // namespace shardscope::xla
