#pragma once

#include "core/report/memory_report.h"
#include "core/report/time_report.h"
#include "ui/theme.h"

namespace shardscope {

/// A training step, with what its pictures share.
struct DrawnStep {
    /// The timeline and the memory chart leave this much room beside their time axis.
    static constexpr int leftMargin = 88;
    static constexpr int rightMargin = 6;

    DrawnStep(std::shared_ptr<const TrainedModel> trained, const Setup& setup, const Cluster& cluster = {});

    /// How many of the player's steps the timeline takes.
    int duration() const;
    /// The moment of the timeline at a time of the player.
    double momentAt(double time) const;

    /// Round moments between two others, each with its label, so that about `count` of them are there.
    std::vector<std::pair<double, QString>> ticks(std::pair<double, double> moments, double count) const;

    std::shared_ptr<const TrainedModel> model;
    StepEstimate estimate;
    Timeline timeline;
    /// Of one unit of the timeline. It is 0 if the time is unknown.
    double unitSeconds = 0;
    /// The moment at which the step ends. The last reduction and the update follow the timeline.
    double length = 0;
};

/// A forward pass has a light shade of its micro-batch's hue, and so do the activations that it leaves.
QColor passColour(Index hue, Action::Kind kind, const Theme& theme);
QColor partColour(const MemoryPart& part, const Theme& theme);
QColor partColour(TimePart::Kind kind, const Theme& theme);
QColor verdictColour(Verdict verdict, const Theme& theme);

} // namespace shardscope
