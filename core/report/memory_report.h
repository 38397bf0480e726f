#pragma once

#include "core/report/table.h"
#include "core/report/training_report.h"

namespace shardscope {

/// One part of a device's peak.
struct MemoryPart {
    /// How a slide's mark names the part: "weights", "gradients", "optimizer", "gathered", "buffers" or "activations".
    std::string_view key;
    std::string name;
    double bytes = 0;
    /// With its numbers filled in.
    std::string formula;
    /// None for what is not a model state.
    std::optional<Role> role;
};

/// From the bottom of the memory chart up. The parts add up to the stage's peak.
std::vector<MemoryPart> memoryParts(const StepEstimate& estimate, Index stage);
/// "(48.5 GiB + 11.9 GiB of temporaries) + 25% for the allocator"
std::string highPeakFormula(const StepEstimate& estimate, Index stage);
/// How one layer's activations come about. Without sizes, it says so.
std::string layerFormula(const StepEstimate& estimate);
/// "Fits, with at least 7 GiB to spare", or why it may not.
std::string verdictText(const StepEstimate& estimate);
/// One row per stage.
Table stageTable(const StepEstimate& estimate);

} // namespace shardscope
