#pragma once

#include "core/layout/sharding.h"
#include "core/model/sharded_model.h"

namespace shardscope {

/// What the rows and columns of the tensor stand for, for each dimension. Empty if that is unknown, or if `shape` is
/// not the shape that the model's sizes give.
std::vector<Bands> bandsOf(const ShardedModel& model, std::string_view name, const std::optional<Shape>& shape);

/// "query heads 40-47 and KV head 5". It names the units of the dimensions that the region does not cover whole.
std::string unitsText(std::span<const Bands> bands, const Region& region);

/// "Rank 13 holds query heads 40-47 and KV head 5." Optimizer sharding adds a sentence on the part that the rank
/// stores. Empty if the rank holds all units, or none.
std::string heldUnitsText(std::span<const Bands> bands, const Sharding& sharding, Rank rank);

/// How several bands alternate: "Gate and up rows alternate." Empty for a single band.
std::string rowOrderText(std::span<const Bands> bands);

} // namespace shardscope
