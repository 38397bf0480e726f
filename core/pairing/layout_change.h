#pragma once

#include "core/model/sharded_model.h"
#include "core/pairing/mapping.h"
#include "core/plan/plan.h"

namespace shardscope {

/// The change of layout of one parameter, with what either side knows of its shape and type.
struct LayoutChange {
    PlanRequest request;
    std::optional<DType> dtype;
    /// Set if a side's tensor map is flattened. The layouts are sound, but MindSpore's converter refuses them.
    /// The request then names the direct planner.
    std::optional<Finding> refusal;
};

/// From the parameter's lowest source stage to the stage of `targetRank`, by default its lowest target stage.
/// `shape` is one that the user supplies. Throws InputError if an entry is invalid or a side lacks the parameter.
LayoutChange layoutChangeOf(const ShardedModel& source, const ShardedModel& target, std::string_view name,
                            std::optional<Rank> targetRank = {}, const std::optional<Shape>& shape = {});

/// The same for two parameters, to the given stage of the target.
LayoutChange layoutChangeOf(const Parameter& source, const Parameter& target, Index targetStage,
                            const std::optional<Shape>& shape = {});

/// Gives the target the shapes of its source, so that the target's files must match those shapes.
/// A shape that does not fit is added to the target's findings.
void takeSourceShapes(const ShardedModel& source, ShardedModel& target, const TensorMapping& mapping);

} // namespace shardscope
