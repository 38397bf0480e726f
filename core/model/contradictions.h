#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

// Where a model's configuration says something else than its strategy or its weights. Both add findings to the model.

/// Whether the job would have given other layouts. `degrees` are those that the layouts show.
bool contradictsJob(ShardedModel& model, const Degrees& degrees, const Job& job);

/// Compares the tensors with those that the configuration describes. Tensors of unknown shape get their shapes.
void fitToConfiguration(ShardedModel& model, const Progress& progress);

} // namespace shardscope
