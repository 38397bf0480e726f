#pragma once

#include "core/convert/convert.h"

namespace shardscope {

/// Fills the plan's weight files, which must exist, and flushes them. It also verifies them, if the plan says so.
std::vector<Finding> writeWeightFiles(const ConvertPlan& plan, const UnfinishedFiles& files, const Progress& progress);

} // namespace shardscope
