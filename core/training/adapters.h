#pragma once

#include "core/training/trained_model.h"

namespace shardscope {

/// The parameters of a model's LoRA adapters. All other weights are then frozen.
struct Adapters {
    Index rank = 0;
    std::vector<ParameterCounts> layers;
    ParameterCounts head;

    double total() const;
};

// These throw InputError.

/// On every linear layer and every expert, but not on the head.
Adapters adaptersOnAllLayers(const TrainedModel& model, Index rank);
/// Those that the model's own job names.
Adapters adaptersOfJob(const TrainedModel& model);

} // namespace shardscope
