#pragma once

#include "core/graph/xla/changes.h"

namespace shardscope::xla {

/// Applies the rules of waste. Where gathers make a whole tensor that is sliced again, it also adds their change of
/// layout. `instructions` has the instruction of each collective.
void findWaste(Program& program, const std::vector<const Instruction*>& instructions, const Progress& progress);

} // namespace shardscope::xla
