#pragma once

#include "app/cluster_input.h"
#include "core/training/setup.h"

namespace shardscope {

// What `step`, `fit`, `layer` and `render` have in common.

inline const Option modelArgument{
    "MODEL", "", "A preset such as qwen3-32b, a number of parameters such as 7.5B, or a PATH whose sizes are known"};
inline const Option microBatchesOption{"--micro-batches", "M",
                                       "The micro-batches of a step. The default is the job's own, or else twice pp"};

inline const Option layerOption{"--layer", "N",
                                "The layer, from 0. The default is the first, or the first with experts"};

/// MODEL, the command's own options, and all that describe a step.
std::vector<Option> optionsWithModel(std::vector<Option> own);
/// A setting that is not understood stops the estimate, unless the user lets it pass.
TrainedModel openEstimatedModel(const Arguments& arguments, bool withDevices);
/// Without MODEL.
std::vector<Option> trainingOptions();
/// Throws UsageError for values that are none.
TrainingRequest trainingArguments(const Arguments& arguments);
/// In `fit`, --devices is not about the model's files.
TrainedModel openModelArgument(const Arguments& arguments, bool withDevices);

} // namespace shardscope
