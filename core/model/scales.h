#pragma once

#include "core/model/sharded_model.h"

#include <functional>
#include <map>

namespace shardscope {

/// The scales and zero points of a model's quantized weights, each with the name of its weight. Such a weight means
/// nothing without them. The names point into the model.
using Scales = std::map<std::string_view, std::string_view>;

Scales scalesOf(const ShardedModel& model);

/// The weight that a tensor of a quantized model stands for, or belongs to. "up_proj.qweight" gives "up_proj.weight".
std::optional<Weight> quantizedWeightOf(const Architecture& architecture, std::string_view name);

/// An error about the scales that are left out although their weights are kept, if there are any.
std::optional<Finding> lostScales(const ShardedModel& model, const Scales& scales,
                                  const std::function<bool(const std::string&)>& isLeftOut);

} // namespace shardscope
