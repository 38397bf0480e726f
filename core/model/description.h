#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Works out what a model from files is: its architecture and its degrees. It names the axes, and takes unknown shapes
/// and types from the configuration, which may be null. Whatever contradicts the configuration becomes a finding.
/// `serves` says that the layouts are those of MindFormers' inference.
void describeModel(ShardedModel& model, std::shared_ptr<const Configuration> configuration, bool serves = false,
                   const Progress& progress = {});

/// Gives a target without a configuration the sizes of its source, and checks its degrees against them.
void takeSourceSizes(const ShardedModel& source, ShardedModel& target);

/// Sets the degrees, and the row orders that depend on them.
void setDegrees(ShardedModel& model, const Degrees& degrees);
/// Adds an error for each size that its degree does not divide, such as the KV heads.
void checkDegrees(ShardedModel& model);
/// Gives the parameter the type that the configuration has for it, unless its type is known.
void takeConfiguredType(Parameter& parameter, std::optional<DType> ofWeights);

} // namespace shardscope
