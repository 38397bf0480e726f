#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

// Short phrases about a strategy, shared by the command line and the window.

/// "8 devices in 2 stages of 4, 48 parameters, 10 operators"
std::string summaryText(const Strategy& strategy);
/// "From 8 protobuf files; shapes and types from the weights."
std::string sourcesText(const Strategy& strategy);

/// "0" or "0, 3"
std::string stagesText(const Parameter& parameter);
/// "f32[8, 8]", "[8, 8]" or "unknown"
std::string tensorText(const TensorType& tensor);
/// "4×1 slices, 2 replicas", "whole on 8 devices" or "invalid"
std::string splitText(const StageLayout& entry);
std::string splitText(const Layout& layout);
/// "((2, 1), (4, 1))", with the outputs' strategy and the layouts where the file has them.
std::string strategyText(const OperatorStrategy& op);
/// The group's name, or what a list of stand-ins is.
std::string groupText(const RankGroup& group);

} // namespace shardscope
