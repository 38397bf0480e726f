#pragma once

#include "core/repair/diagnosis.h"

namespace shardscope {

/// Whether the finding is about stages or tensors that the strategy leaves out. No edit of an entry mends that.
bool isGap(const Finding& finding);

/// It has no fixes. `name` is a tensor that the finding names, or empty. It reads samples of the weights.
Diagnosis diagnoseGap(const ShardedModel& model, const Finding& finding, const std::string& name);

} // namespace shardscope
