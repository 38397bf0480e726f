#pragma once

#include "core/frameworks/mindspore/run.h"
#include "core/model/memory.h"

namespace shardscope {

/// The model's operators and groups. Both lists are empty for a model of another framework.
const MindSporeRun& runOf(const ShardedModel& model);

/// For a model that no compiler laid out: "predicted" if all its tensors follow a family's table, or else "a guess".
std::string guessWord(const ShardedModel& model);
/// "dp 4 × tp 2", with " (inferred)" or " (predicted)" where that applies. Empty if there are no degrees.
std::string degreesText(const ShardedModel& model);
/// Says that the names of the axes, or the layouts themselves, are not from a file. Empty if they are.
std::string axisNamesText(const ShardedModel& model);
/// "Qwen3 · 32.8 B parameters · 64 devices = dp 4 × tp 8 × pp 2". It leaves out what is unknown.
std::string headlineText(const ShardedModel& model, const MemoryUse& use);
/// "The optimizer shards weights and state 4 ways over dp." Empty without optimizer sharding.
std::string optimizerText(const ShardedModel& model);
/// "64 layers, hidden size 5,120, 64 attention heads, 8 KV heads". Empty if no size is known.
std::string sizesText(const ShardedModel& model);
/// "8 devices in 2 stages of 4, 48 tensors, 10 operators"
std::string summaryText(const ShardedModel& model);
/// Where the layouts were read: each folder, or the file if it is the only one in its folder.
std::vector<std::string> strategyPlaces(const ShardedModel& model);

/// "run/strategy (8 files), and the weights in run/checkpoint (epoch 1, step 10; 8 files)"
std::string inputsText(const ShardedModel& model);

/// "From 8 protobuf files in run/strategy, with shapes and types from the weights in run/checkpoint."
std::string sourcesText(const ShardedModel& model);

/// "1.07 B", or "8,456" below a million
std::string parametersText(double count);
/// "f32[8, 8]", "[8, 8]" or "unknown"
std::string tensorText(const TensorType& tensor);
/// "4×1 slices, 2 replicas", "whole on 8 devices" or "invalid"
std::string splitText(const StageLayout& entry);
/// "((2, 1), (4, 1))", followed by the outputs' strategy and the layouts if the file has them.
std::string strategyText(const OperatorStrategy& op);
/// The group's name. A list of stand-ins has none, and is described instead.
std::string groupText(const RankGroup& group);

} // namespace shardscope
