#pragma once

#include "core/model/memory.h"
#include "core/report/table.h"

namespace shardscope {

// A whole model, as `info` and the Overview page show it.

struct KeyFigure {
    std::string label;
    std::string value;
    std::string detail;
};

/// Devices, stages, and how much the model and its devices store.
std::vector<KeyFigure> keyFigures(const ShardedModel& model, const MemoryUse& use);

/// What the fullest device of some ranks stores.
struct MemoryRow {
    /// "3" for one rank, "stage 1" or "stages 0-3"
    std::string label;
    RoleAmounts amounts;
};

/// `ranksPerRow` is 1, or a multiple of the devices of a stage.
std::vector<MemoryRow> memoryRows(const ShardedModel& model, const MemoryUse& use, Index ranksPerRow);
/// One row per stage.
Table memoryTable(const ShardedModel& model, const MemoryUse& use);

Table parameterTable(const std::shared_ptr<const ShardedModel>& model, const Measure& measure);
/// The parameter tree as a table, with similar layers folded into one row. State has rows only where it is laid out
/// unlike its weight. A star marks a row that has notes.
Table foldedParameterTable(const ShardedModel& model);
/// Says which state that table leaves out. Empty if there is none.
std::string stateText(const ShardedModel& model);
Table operatorTable(const std::shared_ptr<const ShardedModel>& model);
Table groupTable(const std::shared_ptr<const ShardedModel>& model);

} // namespace shardscope
