#pragma once

#include "core/training/fit.h"

namespace shardscope {

/// Each prints the whole answer of its command.
void printStepJson(const TrainedModel& model, const StepEstimate& estimate);
void printFitJson(const TrainedModel& model, const std::vector<Candidate>& candidates, const Cluster& cluster,
                  const std::vector<std::string>& notes);

} // namespace shardscope
