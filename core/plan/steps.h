#pragma once

#include "core/plan/plan.h"

namespace shardscope {

// What the planners, the verifier and the executor share about single steps.

/// Whether the step runs in groups along its moves' axes, every member sending to every other.
bool isCollective(StepKind kind);

/// The same axes in the same order, with each run of neighbours as one.
std::vector<SubAxis> joinedAxes(const std::vector<SubAxis>& axes);

/// Whether positions mean the same devices in both, counted from the start of their stages.
bool inSameOrder(const Mesh& left, const Mesh& right);

/// The coordinates along the axes, as one number.
Index indexAlong(std::span<const SubAxis> axes, Position position);
/// The position with that number along the axes, modulo their size, and 0 along all others.
Position positionAlong(std::span<const SubAxis> axes, Index index);
/// The position with the same coordinates along the axes, and 0 along all others.
Position onlyAlong(std::span<const SubAxis> axes, Position position);

/// The state after a step whose joins each undo the last cut of a dimension.
Sharding afterMoves(const Sharding& before, const std::vector<Move>& moves);

/// The product of all that comes before the axis in an element's row-major number. The axis is part of a cut.
Index placeOf(const Sharding& sharding, SubAxis axis);

/// The moves that join blocks, in the order in which they do: the finest cut first.
std::vector<Move> joinsOf(const Sharding& before, const std::vector<Move>& moves);

/// The same cuts on a mesh with a multiple of the devices, so that rank r holds what rank r mod N did.
Sharding onMesh(const Sharding& sharding, const Mesh& mesh);

/// The larger of the two meshes. Throws InputError unless one's size divides the other's; `who` cannot go on then.
const Mesh& widerMesh(const Plan& plan, std::string_view who);

/// Where the target has more devices, adds the step in which the extra ranks read the block of rank r mod N.
void spreadToTarget(Plan& plan);

/// Adds a Reshape, unless the plan's last state already has that shape.
void reshapeTo(Plan& plan, const Sharding& view);

/// The axes along which the first layout holds addends and the second does not, major first.
std::vector<SubAxis> reducedAxes(const Layout& before, const Layout& after);

} // namespace shardscope
