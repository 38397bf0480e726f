#pragma once

#include "core/base/json.h"
#include "core/graph/xla/program.h"

namespace shardscope {

/// A compiled program as a scene keeps it: all that was found in it, without its text.
Json savedProgramJson(const xla::Program& program);
/// Throws InputError.
xla::Program savedProgramOf(const Json& json);

} // namespace shardscope
