#pragma once

#include "core/plan/plan.h"

namespace shardscope {

/// Real values, row-major. A double holds every value of the narrower floating-point types, and integers up to 2^53.
struct Array {
    Shape shape;
    std::vector<double> values;

    bool operator==(const Array&) const = default;
};

/// Indexed by rank, from the start of the stage. A rank outside the mesh has an array without values.
using Shards = std::vector<Array>;

/// What each rank holds of the whole tensor. In a partial layout, every term gets the tensor's own values.
Shards split(const Array& whole, const Sharding& sharding);

/// The whole tensor from the first replica of every slice, with partial results reduced.
/// Throws InputError where a shard does not have its shape.
Array merge(const Shards& shards, const Sharding& sharding);

/// What the ranks hold after this step. Like MindSpore's converter, it moves the arrays as they are, even if the
/// planner was wrong about their contents. Throws InputError if their shapes make the step impossible.
Shards executeStep(const Plan& plan, std::size_t step, Shards shards);

/// Runs all steps.
Shards execute(const Plan& plan, Shards shards);

} // namespace shardscope
