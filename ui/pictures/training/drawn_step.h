#pragma once

#include "core/report/training_report.h"
#include "ui/theme.h"

namespace shardscope {

/// A training step, with what its pictures share.
struct DrawnStep {
    /// The timeline and the memory chart leave this much room beside their time axis.
    static constexpr int leftMargin = 88;
    static constexpr int rightMargin = 6;

    DrawnStep(std::shared_ptr<const TrainedModel> trained, const Setup& setup, Index devicesPerHost,
              const Progress& progress = {});

    /// How many of the player's steps the timeline takes.
    int duration() const;
    /// The moment of the timeline at a time of the player.
    double momentAt(double time) const;

    std::shared_ptr<const TrainedModel> model;
    StepEstimate estimate;
    Timeline timeline;
};

/// A forward pass has a light shade of its micro-batch's hue, and so do the activations that it leaves.
QColor passColour(Index hue, Action::Kind kind, const Theme& theme);
QColor partColour(const MemoryPart& part, const Theme& theme);

} // namespace shardscope
