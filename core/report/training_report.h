#pragma once

#include "core/training/estimate.h"

namespace shardscope {

// A training step, as `step`, `fit` and the Training page show it.

/// "Qwen3-32B · 32.8 B parameters · 64 devices = dp 2 × tp 8 × pp 4 · ZeRO 1"
std::string trainingHeadline(const TrainedModel& model, const Setup& setup);
/// The same without the degrees.
std::string trainedModelText(const TrainedModel& model, const Setup& setup);
/// "1F1B · 8 micro-batches of 1 × 8,192 tokens · sequence parallel · fused kernels"
std::string setupText(const Setup& setup);
/// "full", "selective" or "some layers". It is empty without recomputation.
std::string_view recomputationText(const Setup& setup);
/// "layers 0–15"
std::string layersText(const StageEstimate& stage);
/// "0–15" or "0–3, 16–19". It is empty for more ranges.
std::string layerNumbersText(const StageEstimate& stage);

/// "27%"
std::string percentText(double share);
/// "(pp − 1) / (micro-batches + pp − 1) = 3 / 11"
std::string bubbleFormula(const Schedule& schedule, Index idleTime);
/// "forward pass of micro-batch 3". Micro-batches count from 1 here.
std::string actionText(const Schedule& schedule, const Action& action);

std::string roundedBytes(double bytes);
/// "1,024"
std::string wholeText(double number);
/// What the totals leave out or assume.
std::vector<std::string> estimateCaveats(const TrainedModel& model, const StepEstimate& estimate);
/// "2 + 2 + 12/4 = 7 bytes", for one parameter.
std::string zeroFormula(const RoleAmounts& perParameter, Index zero, Index replicas);
/// The same without the result.
std::string zeroTerms(const RoleAmounts& perParameter, Index zero, Index replicas);
double zeroBytes(const RoleAmounts& perParameter, Index zero, Index replicas);

/// The settings that neither the run's files nor the request give. Empty if there are none.
std::string assumptionsText(const TrainedModel& model, const TrainingRequest& request, const Setup& setup);

} // namespace shardscope
