#pragma once

#include "core/report/table.h"
#include "core/report/training_report.h"

namespace shardscope {

/// One part of the time of a step.
struct TimePart {
    enum class Kind : std::uint8_t { Computing, Communicating, Idle };

    std::string_view key;
    std::string name;
    Kind kind = Kind::Computing;
    double seconds = 0;
    /// With its numbers filled in.
    std::string formula;
};

/// They add up to the time of the step. It is empty if that is unknown.
std::vector<TimePart> timeParts(const StepEstimate& estimate);
/// "31,900 tokens a second · MFU 41% on H100", or why the time is unknown.
std::string speedText(const StepEstimate& estimate);
/// One row per axis that has traffic.
Table trafficTable(const TrainedModel& model, const StepEstimate& estimate);

} // namespace shardscope
