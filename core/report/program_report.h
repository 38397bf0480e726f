#pragma once

#include "core/graph/graph_model.h"
#include "core/report/facts.h"
#include "core/report/table.h"

namespace shardscope {

// These take a model whose source is a compiled XLA program.

/// Why the collective is there, and what to do about it. Its group is that of `rank`.
Facts programCollectiveFacts(const GraphModel& model, std::size_t index, Rank rank);
/// Every collective, the largest first.
Table programTable(const GraphModel& model);
/// The arguments with their layouts.
Table argumentTable(const GraphModel& model);
/// "XLA, compiled for GPU · axis names from step.mlir"
std::string programStatus(const xla::Program& program);

/// The change of layout that a compiled collective of either compiler is a part of.
struct ShownChange {
    std::string name;
    std::optional<DType> dtype;
    PlanRequest request;
    bool throughWhole = false;
    /// What a device receives as compiled, and at the least. They are set together.
    std::optional<Total> received;
    std::optional<Total> least;
};

/// None if the files do not determine the layouts.
std::optional<ShownChange> changeOfCompiled(const GraphModel& model, std::size_t index);

} // namespace shardscope
