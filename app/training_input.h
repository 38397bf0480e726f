#pragma once

#include "app/command.h"
#include "core/plan/timing.h"
#include "core/training/setup.h"

namespace shardscope {

// What `step`, `fit` and `render` have in common.

inline const Option modelArgument{
    "MODEL", "", "A preset such as qwen3-32b, a number of parameters such as 7.5B, or a PATH whose sizes are known"};
inline const Option devicesPerHostOption{
    "--devices-per-host", "N", "The devices in one host. The default is " + std::to_string(Cluster().devicesPerHost)};
inline const Option microBatchesOption{"--micro-batches", "M",
                                       "The micro-batches of a step. The default is the job's own, or else twice pp"};
inline const Option memoryOption{"--memory", "64GiB", "The memory of a device. The default is 64GiB"};

/// Without MODEL.
std::vector<Option> trainingOptions();
/// Throws UsageError for values that are none.
TrainingRequest trainingArguments(const Arguments& arguments);
/// --memory and --devices-per-host.
Cluster devicesArgument(const Arguments& arguments);
/// In `fit`, --devices is not about the model's files.
TrainedModel openModelArgument(const Arguments& arguments, bool withDevices);

} // namespace shardscope
