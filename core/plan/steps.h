#pragma once

#include "core/plan/plan.h"

namespace shardscope {

// What the planners, the verifier and the executor share about single steps.

/// Whether the step runs in groups along its moves' axes, every member sending to every other.
bool isCollective(StepKind kind);

/// The same axes in the same order, with neighbours joined into one.
std::vector<SubAxis> joinedAxes(const std::vector<SubAxis>& axes);

/// Whether positions mean the same devices in both, counted from the start of their stages.
bool inSameOrder(const Mesh& left, const Mesh& right);

/// The coordinates along the axes, as one number.
Index indexAlong(std::span<const SubAxis> axes, Position position);
/// The reverse of indexAlong(). `index` wraps around, and the coordinates along all other axes are 0.
Position positionAlong(std::span<const SubAxis> axes, Index index);
/// The position with the same coordinates along the axes, and 0 along all others.
Position onlyAlong(std::span<const SubAxis> axes, Position position);

/// The sharding after a step. Each join of the step must undo the last cut of a dimension.
Sharding afterMoves(const Sharding& before, const std::vector<Move>& moves);

/// How many pieces the cuts and dimensions before this axis make of the tensor. The axis must be part of a cut.
Index placeOf(const Sharding& sharding, SubAxis axis);

/// The moves that join blocks, in the order in which they do: the finest cut first.
std::vector<Move> joinsOf(const Sharding& before, const std::vector<Move>& moves);

/// The same cuts on a larger mesh. With N old devices, rank r holds what rank r mod N held.
Sharding onMesh(const Sharding& sharding, const Mesh& mesh);

/// The larger of the two meshes. Throws InputError unless one device count divides the other. `who` names the planner
/// in that message.
const Mesh& widerMesh(const Plan& plan, std::string_view who);

/// Where the target has more devices, adds the step in which the extra ranks read the block of rank r mod N.
void spreadToTarget(Plan& plan);

/// Adds a Reshape, unless the plan's last state already has that shape.
void reshapeTo(Plan& plan, const Sharding& view);

/// The axes along which `before` is partial and `after` is not, major first.
std::vector<SubAxis> reducedAxes(const Layout& before, const Layout& after);

} // namespace shardscope
