#pragma once

#include "core/model/edits.h"
#include "core/repair/replacements.h"

namespace shardscope {

/// One way to mend a faulty entry.
struct Fix {
    /// "Cut the columns by tp"
    std::string title;
    /// Sentences on what a device then holds, or on what to change in the job.
    std::string detail;
    /// Whose entry it replaces. For faulty state, that can be the weight.
    std::string tensor;
    /// None if the cure lies in the job.
    std::optional<EntryEdit> edit;
    /// It begins at rank 0, and has the model's names for its axes.
    Layout layout;
    std::optional<Shape> shape;
    std::optional<double> bytesPerDevice;
};

/// The dimension that does not divide into its pieces.
struct LeftOver {
    std::size_t dim = 0;
    Index pieces = 1;
    Index length = 0;
};

/// What the files have of one pipeline stage.
struct StageFiles {
    Index stage = 0;
    Range ranks;
    /// In the strategy.
    Index entries = 0;
    /// How many of the ranks have weight files.
    Index savedRanks = 0;
};

/// What is wrong with one tensor's entry, and how it can be mended.
struct Diagnosis {
    Parameter parameter;
    Finding fault;
    /// The true shape, if something other than the faulty entry gives it.
    std::optional<Shape> shape;
    std::optional<LeftOver> leftOver;
    /// Set for state that lies otherwise than this weight.
    std::optional<Parameter> weight;
    StoredTiles stored;
    /// Set if the strategy lacks stages.
    std::vector<StageFiles> stages;
    /// The likeliest comes first.
    std::vector<Fix> fixes;
    /// Whether the files leave only the first fix.
    bool determined = false;
    /// Sentences on how far the fixes can be trusted.
    std::string advice;
};

/// Finds fixes for the entries of one model, which must outlive it. Its findings are those of a check.
class Diagnoser {
public:
    Diagnoser(const ShardedModel& model, const std::vector<Finding>& findings);

    /// The tensors with a fault that another entry could mend.
    std::vector<const Parameter*> faulty() const;
    /// None if the tensor is not among those. It reads samples of the weights.
    std::optional<Diagnosis> diagnose(const Parameter& parameter) const;

private:
    /// The other tensors that must lie like this one: its weight, and that weight's state.
    std::vector<const Parameter*> relativesOf(const Parameter& parameter) const;
    std::optional<Shape> trueShapeOf(const Parameter& parameter) const;
    Constraints constraintsOn(const Parameter& parameter) const;
    Fix fixOf(const Parameter& parameter, const Constraints& constraints, const MindSporeLayout& written) const;
    void mendState(Diagnosis& diagnosis, const Constraints& constraints) const;
    void mendEntry(Diagnosis& diagnosis, const Constraints& constraints) const;
    /// Returns whether those fixes settle the matter.
    bool followRelatives(Diagnosis& diagnosis, const Constraints& constraints, const Replacements& found) const;
    void offerOtherShape(Diagnosis& diagnosis, Constraints constraints) const;
    void offerPadding(Diagnosis& diagnosis) const;

    const ShardedModel& m_model;
    std::map<const Parameter*, const Finding*> m_faults;
    std::map<const Parameter*, std::vector<const Parameter*>> m_states;
    /// How many valid entries have each spelling.
    std::map<MindSporeLayout, Index> m_spellings;
};

} // namespace shardscope
