#pragma once

#include "core/model/measure.h"

namespace shardscope {

enum class Change { OtherSplit, OtherStage, OnlyInSource, OnlyInTarget, Incompatible, Same };

/// As the command line spells it: "other-split".
std::string_view nameOf(Change change);

/// What is true of all parameters that go from one layout to another. Both meshes begin at rank 0.
struct LayoutPair {
    /// On a shape that stands in for the true ones.
    Sharding from;
    Sharding to;
    /// Whether every target rank holds the block of the source rank of its number, modulo the smaller stage.
    bool same = false;
    /// Why MindSpore's converter raises an error, or else why it silently misplaces data.
    std::optional<Finding> refusal;
    std::optional<Finding> fault;
    /// The axes along which rank_list_for_transform widens a rank's needs. None where that call raises.
    std::optional<std::vector<SubAxis>> gathered;
    /// Whether the converter's last step slices a dimension other than the first.
    bool endsOnStridedSlice = false;
};

/// What a source's and a target's entry make together. Parameters that are alike share it.
struct Match {
    /// What either side knows.
    TensorType tensor;
    /// Null unless both sides have the parameter and fit each other.
    std::shared_ptr<const LayoutPair> pair;
    /// Why they do not.
    std::shared_ptr<const Finding> mismatch;
};

/// One parameter's way to one stage of the target. It points into both strategies.
struct ParameterChange {
    Change change = Change::Same;
    /// Null on the side that lacks the parameter.
    const Parameter* from = nullptr;
    const Parameter* to = nullptr;
    Index targetStage = 0;
    std::shared_ptr<const Match> match;

    const TensorType& tensor() const { return match->tensor; }
    const LayoutPair* pair() const { return match->pair.get(); }
    const Finding* mismatch() const { return match->mismatch.get(); }
    const Parameter& parameter() const { return from ? *from : *to; }
    /// Null on a side that has no valid entry.
    const Layout* fromLayout() const;
    const Layout* toLayout() const;
    /// The mismatch, refusal or fault, if there is one.
    const Finding* trouble() const;
    Index sourceStage() const { return from->stages.front().stage; }
};

/// Source against target. Both must outlive it.
struct Comparison {
    const Strategy& source;
    const Strategy& target;
    /// By name.
    std::vector<ParameterChange> changes;
    Measure measure;
};

/// Plans each distinct pair of layouts once.
Comparison compareStrategies(const Strategy& source, const Strategy& target, const Progress& progress = {},
                             std::optional<DType> assumed = {});

/// Parameters that change in the same way, between the same two layouts.
struct ChangeGroup {
    Change change = Change::Same;
    /// How each side splits them, or "none".
    std::string from;
    std::string to;
    std::vector<const ParameterChange*> members;
    /// Of the whole tensors, in the comparison's measure.
    double amount = 0;

    /// "Other split", with what MindSpore makes of it where that is wrong.
    std::string title() const;
    /// The first weight, or else the first member.
    const ParameterChange& example() const;
};

/// Those in trouble first; then in the order of Change, and the largest first within each.
std::vector<ChangeGroup> groupChanges(const Comparison& comparison);

} // namespace shardscope
