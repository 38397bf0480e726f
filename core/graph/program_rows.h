#pragma once

#include "core/graph/collective_rows.h"

namespace shardscope {

/// Parallel to the program's collectives. Groups are those of `rank`.
std::vector<CollectiveRow> programCollectives(const xla::Program& program, Rank rank);

} // namespace shardscope
