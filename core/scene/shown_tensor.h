#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Where a tensor lies, before or after a change.
struct Side {
    /// One per pipeline stage that holds the tensor, ascending. If there are none, `fault` may say why.
    std::vector<Layout> layouts;
    Index stages = 1;
    Index devicesPerStage = 1;
    std::optional<Finding> fault;
    /// The file's own spelling, valid or not, until the layout is edited.
    std::optional<MindSporeLayout> written;

    /// One layout, in the stage where its mesh begins.
    static Side of(const Layout& layout);
    /// The layout in place of these. It stays in their stage if it has as many devices.
    Side replacedBy(const Layout& layout) const;

    bool operator==(const Side&) const = default;
};

/// The one tensor that the Layout and Redistribute pages show.
struct Subject {
    /// A parameter, an edge of a graph, or nothing.
    std::string name;
    TensorType tensor;
    std::optional<Shape> toShape;
    Side source;
    Side target;
    std::vector<std::string> notes;
    /// Why MindSpore's converter refuses the pair although its layouts are sound.
    std::optional<Finding> refusal;
    bool edited = false;

    bool operator==(const Subject&) const = default;
};

/// A parameter, with `shape` in place of what the files say if one is given. An invalid or missing entry becomes its
/// side's fault. Throws InputError where the shape does not fit, and for a name that neither side has.
Subject subjectOf(const Strategy& source, const Strategy* target, std::string_view name,
                  const std::optional<Shape>& shape = {});

Subject subjectOf(const PlanRequest& request, std::optional<DType> dtype, std::string name);

/// The target's layout in the stage of `rank`, else in its first. With no target, every device wants the whole tensor.
/// Throws the fault of a side that has no layout.
Layout targetLayout(const Subject& subject, Rank rank);

/// Throws like targetLayout(), and the subject's refusal if MindSpore's planner is named.
PlanRequest requestFor(const Subject& subject, Rank rank, std::optional<Planner> planner);

} // namespace shardscope
