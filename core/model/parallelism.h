#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Whether the weight belongs to routed experts or to their router. ep lays these out, not tp.
bool belongsToExperts(std::string_view name);

/// How one layout splits a weight, in terms of degrees.
struct SplitByDegrees {
    /// The dimension that tp cuts, or ep for experts.
    std::optional<std::size_t> dim;
    Index optimizerShards = 1;
    /// Why the degrees do not explain the layout. Empty if they do.
    std::string_view doubt;
};

SplitByDegrees splitByDegrees(const ShardedModel& model, const Layout& layout, const Degrees& degrees, bool ofExperts);

/// The degrees that best fit the layouts, however badly. Where the device matrices cannot tell cp from dp, `likelyCp`
/// is taken.
Degrees likeliestDegrees(const ShardedModel& model, Index likelyCp = 1);
/// Whether the degrees explain at least three quarters of the weights that are split.
bool explainsMost(const ShardedModel& model, const Degrees& degrees);
/// Degrees::op, as the layouts show it.
Index optimizerDegree(const ShardedModel& model, const Degrees& degrees);

/// Whether trainers give this name to an axis that divides the batch.
bool isDataAxis(std::string_view name);
/// The degrees of a mesh in rank order whose last axis may be tp, and whose other axes divide the batch.
std::optional<Degrees> degreesOn(const Mesh& mesh);

/// A device matrix with the degrees' names. An axis that is none of theirs keeps its number, as in "ax1".
Mesh namedMesh(const Shape& sizes, const Degrees& degrees, bool ofExperts);
/// Gives every mesh that has no names those of the model's degrees.
void nameAxes(ShardedModel& model, const Progress& progress = {});

} // namespace shardscope
