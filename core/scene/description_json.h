#pragma once

#include "core/base/json.h"
#include "core/model/sharded_model.h"

namespace shardscope {

/// The members with which a scene keeps a model's family, sizes and degrees.
Json descriptionJson(const ShardedModel& model);
/// The model must have its parameters. A scene without these members is described as a bare strategy is.
/// Throws InputError.
void readDescription(const Json& json, ShardedModel& model);

} // namespace shardscope
