#pragma once

#include "core/layout/sharding.h"
#include "core/model/measure.h"
#include "core/pairing/mapping.h"

namespace shardscope {

enum class Change { OtherSplit, OtherStage, Rearranged, OnlyInSource, OnlyInTarget, Incompatible, Same };

/// As the command line spells it: "other-split".
std::string_view nameOf(Change change);

/// Two layouts, shared by all parameters that go from the first to the second. Both meshes begin at rank 0.
struct LayoutPair {
    /// Both are on a placeholder shape.
    Sharding from;
    Sharding to;
    /// True if ranks keep their slices. From 4 to 8 devices, rank 5 gets rank 1's.
    bool same = false;
    /// As in LayoutChange: set if a side's tensor map is flattened.
    std::optional<Finding> refusal;
};

/// How a source entry and a target entry fit together. Parameters that are alike share one.
struct Match {
    /// What either side knows of the shape and type.
    TensorType tensor;
    /// Null unless the target is one whole source tensor, and the two entries fit each other.
    std::shared_ptr<const LayoutPair> pair;
    /// Why the entries do not fit.
    std::shared_ptr<const Finding> mismatch;
};

/// What happens to one parameter in one stage of the target. It points into both models.
struct ParameterChange {
    Change change = Change::Same;
    /// Null on the side that lacks the parameter. For a rearranged target, `from` is the source of its first part.
    const Parameter* from = nullptr;
    const Parameter* to = nullptr;
    Index targetStage = 0;
    std::shared_ptr<const Match> match;
    /// The two sides order the tensor's rows differently, and the mapping does not reorder them.
    bool misordered = false;

    const TensorType& tensor() const { return match->tensor; }
    const LayoutPair* pair() const { return match->pair.get(); }
    const Finding* mismatch() const { return match->mismatch.get(); }
    const Parameter& parameter() const { return to ? *to : *from; }
    /// Null on a side that has no valid entry.
    const Layout* fromLayout() const;
    const Layout* toLayout() const;
    Index sourceStage() const { return from->stages.front().stage; }
};

/// The tensors of a source and a target, paired. Both models must outlive it.
struct Comparison {
    const ShardedModel& source;
    const ShardedModel& target;
    /// In the natural order of their parameters' names.
    std::vector<ParameterChange> changes;
    /// Names the misordered tensors, if there are any.
    std::optional<Finding> rowOrder;
    TensorMapping mapping;

    /// The unit in which these changes can be added up. `assumed` is the type of tensors whose type is unknown.
    Measure measure(std::optional<DType> assumed = {}) const;
};

/// Looks only at layouts and shapes: it plans nothing and reads no file. Throws InputError if a side has no tensors.
Comparison compare(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping = byName,
                   const Progress& progress = {});

} // namespace shardscope
