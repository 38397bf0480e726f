#pragma once

#include "core/layout/explain.h"
#include "core/plan/plan.h"
#include "ui/pictures/coloured_tensor.h"

#include <map>

namespace shardscope {

/// A point in a plan's time: step `step` is `progress` done. At time 0, and in an empty plan, there is no step.
struct Moment {
    std::optional<std::size_t> step;
    double progress = 0;
};

Moment momentOf(const Plan& plan, double time);

/// The sentence for a moment: the step's own, or one on how things start.
QString sentenceOf(const Plan& plan, double time);

/// A plan's states on the tensor's own shape rather than on the steps' views of it, coloured by where data started.
class DrawnPlan {
public:
    struct State {
        Sharding sharding;
        const ColouredTensor* tensor = nullptr;
        /// As heldColours() gives them.
        std::shared_ptr<const std::vector<QRgb>> colours;
    };

    /// Both are on one tensor unless the step changes its shape.
    struct Transition {
        State before;
        State after;
    };

    /// `byTarget` asks for the colours of where the data belongs. Sums and wrong plans keep the usual ones.
    DrawnPlan(std::shared_ptr<const Plan> plan, std::optional<DType> dtype, std::optional<PlaneDims> plane,
              const TermValues& termValues = {}, const Progress& progress = {}, bool byTarget = false);
    DrawnPlan(const DrawnPlan&) = delete;
    DrawnPlan& operator=(const DrawnPlan&) = delete;

    const Plan& plan() const { return *m_plan; }
    const Amounts& amounts() const { return m_amounts; }
    bool coloursByTarget() const { return m_byTarget; }
    /// A mesh with a place for every rank of the plan.
    const Mesh& mesh() const { return m_mesh; }

    /// What ranks really hold at first.
    const State& source() const { return m_source; }
    const Transition& transition(std::size_t step) const { return m_transitions[step]; }
    /// The target on this tensor's shape, or null where that cannot show it.
    const Sharding* targetOn(const ColouredTensor& tensor) const;
    /// The colour of the data that a rank starts with, if it has any.
    std::optional<QRgb> startColour(Rank rank) const;

    /// "5", or "13→5" for a move between stages.
    QString rankName(Rank rank) const;
    /// The plan's rank for a global one of either side.
    Rank localRank(Rank global) const;

private:
    std::shared_ptr<const Plan> m_plan;
    bool m_byTarget;
    Amounts m_amounts;
    Mesh m_mesh;
    std::map<Shape, ColouredTensor> m_tensors;
    std::map<Shape, Sharding> m_targets;
    std::optional<ColouredTensor> m_sourceTensor;
    State m_source;
    std::vector<Transition> m_transitions;
};

} // namespace shardscope
