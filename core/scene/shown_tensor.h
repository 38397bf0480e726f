#pragma once

#include "core/model/sharded_model.h"
#include "core/notation/notation.h"
#include "core/plan/plan.h"
#include "core/plan/terms.h"

namespace shardscope {

/// Where a tensor lies, before or after a change.
struct Side {
    /// One for each pipeline stage that holds the tensor, ascending. If there are none, `error` may say why.
    std::vector<Layout> layouts;
    Index stages = 1;
    Index devicesPerStage = 1;
    std::optional<Finding> error;
    /// The file's own spelling, valid or not, until the layout is edited.
    std::optional<MindSporeLayout> written;
    /// The layout as it was typed, with its mesh. Empty if layoutText() says the same.
    std::string typed;
    /// Whether that text is in another framework's notation.
    bool foreign = false;

    /// One layout, in the stage where its mesh begins.
    static Side of(const Layout& layout);
    /// This side with another layout. The layout stays in the same stage if it has as many devices.
    Side replacedBy(const Layout& layout) const;
    /// The same for a layout that was read from this text.
    Side replacedBy(const ParsedLayout& parsed, const std::string& text) const;

    bool operator==(const Side&) const = default;
};

/// The one tensor that the Layout and Redistribute pages show.
struct ShownTensor {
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
    /// They are shown only while they fit the source's layout and shape.
    TermValues termValues;

    bool isForeign() const { return source.foreign || target.foreign; }
    bool operator==(const ShownTensor&) const = default;
};

/// A layer's weight that is split most, since that makes the most telling first picture. Null if there are no tensors.
const Parameter* openingParameter(const ShardedModel& model);

/// A parameter of the model. `shape` replaces the shape from the files. An invalid or missing entry becomes the error
/// of its side. Throws InputError if the shape does not fit, or neither side has the name.
ShownTensor shownTensorOf(const ShardedModel& source, const ShardedModel* target, std::string_view name,
                          const std::optional<Shape>& shape = {});

ShownTensor shownTensorOf(const PlanRequest& request, std::optional<DType> dtype, std::string name);

/// The target's layout in the stage of `rank`, or else in its first stage. Without a target, every device gets the
/// whole tensor. Throws the error of a side that has no layout.
Layout targetLayout(const ShownTensor& shownTensor, Rank rank);

/// Throws like targetLayout(). If MindSpore's planner is named, it also throws the tensor's refusal.
PlanRequest requestFor(const ShownTensor& shownTensor, Rank rank, std::optional<Planner> planner);

} // namespace shardscope
