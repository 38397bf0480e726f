#pragma once

#include "core/base/finding.h"
#include "core/base/progress.h"
#include "core/layout/sharding.h"
#include "core/layout/tensor_type.h"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shardscope {

class Routes;

enum class Planner { MindSpore, Collective, Direct };
enum class StepKind { Reshape, Slice, AllGather, AllToAll, Permute, AllReduce, ReduceScatter, Send };

/// As the command line spells them: "mindspore", "all-gather".
std::string_view nameOf(Planner planner);
std::string_view nameOf(StepKind kind);

/// In plain words: "All-gather", "Keep own slice".
std::string_view plainNameOf(StepKind kind);

/// What a step does with one axis. Dimensions are those of the step's own view of the tensor.
struct Move {
    SubAxis axis;
    /// The dimension that the axis stops splitting: the blocks along the axis are joined on it.
    std::optional<std::size_t> fromDim;
    /// The dimension that the axis starts to split, as its last cut. All of a step's joins come before its splits.
    std::optional<std::size_t> toDim;
};

/// What a step or a whole plan costs, in elements.
struct Traffic {
    /// Summed over the target's ranks.
    Total received = 0;
    /// The most that one rank receives.
    Total busiest = 0;
    /// The largest block that a rank holds after the step, or at any time during the plan.
    Index block = 0;
};

/// One thing that all ranks do at once. Nothing in it is stored per rank.
struct Step {
    StepKind kind = StepKind::Reshape;
    /// A send with a move copies the blocks at coordinate 0 along the move's axis. Permutes and other sends have no
    /// moves: their transfers follow from the shardings before and after.
    std::vector<Move> moves;
    /// Who holds what afterwards, on the step's own view of the tensor's shape.
    Sharding after;
    Index groupSize = 1;
    Traffic traffic;
    /// In the planner's own terms: "AllConcat dim 0".
    std::string title;
    /// What the step does, in plain words and in the tensor's own dimensions.
    std::string text;
    /// Who sends what, in a send without a move.
    std::shared_ptr<const Routes> routes;
};

/// The axes along which the step's groups lie, major first.
std::vector<SubAxis> axesOf(const Step& step);

/// Which of MindSpore's operator lists to give. The default is that of checkpoint conversion.
struct MindSporeForm {
    /// As the compiler plans between two operators: on the true layouts, and with no Reshape that is not needed.
    bool inGraph = false;
    /// An axis changes dimension by one AlltoAll rather than by a gather and a slice.
    bool allToAll = false;
    /// Apply the rewriting pass. That pass does not change a list that has an AlltoAll.
    bool rewrite = false;

    static MindSporeForm graph(bool allToAll) { return {.inGraph = true, .allToAll = allToAll, .rewrite = true}; }
    bool operator==(const MindSporeForm&) const = default;
};

/// The scores by which MindSpore ranks strategies, per rank and in elements. They are neither traffic nor memory.
struct CostScore {
    double forward = 0;
    double backward = 0;
    double computation = 0;
    double memory = 0;

    bool operator==(const CostScore&) const = default;
};

struct MindSporeScore {
    /// As MindSpore's strategy search counts: every step costs as much as the source's block.
    CostScore search;
    /// Each step costs as much as the block that it starts from.
    CostScore updated;
};

struct PlanRequest {
    /// A mesh's first rank says where its pipeline stage begins.
    Layout from;
    Layout to;
    /// Without a shape, the steps are planned on a placeholder shape.
    std::optional<Shape> shape;
    std::optional<Shape> toShape;
    DimNames names;
    /// The default is `preferred`. If that refuses, it is the collective planner if that receives less than the direct
    /// planner, and otherwise the direct planner.
    std::optional<Planner> planner;
    Planner preferred = Planner::MindSpore;
    MindSporeForm form;
    /// If false, the slow costs are left out. Those are the lower bound, and the traffic of permutes, direct sends and
    /// gathers of uneven blocks.
    bool costed = true;
    /// Whether the collective planner may share out work among replicas that both layouts have. That saves traffic, but
    /// turns a textbook all-reduce into three steps.
    bool usesReplicas = true;
};

/// On both sides of a plan, ranks count from the start of their stage. A plan has as many ranks as the larger mesh.
struct Plan {
    Planner planner = Planner::MindSpore;
    /// What ranks really hold at first, and must hold in the end.
    Sharding source;
    Sharding target;
    /// What the planner believes the source to be. MindSpore's converter can be mistaken about that.
    Sharding start;
    std::vector<Step> steps;
    /// If false, the shapes are placeholders, and only fractions of the tensor mean anything.
    bool shapeKnown = true;
    /// Those of the source's dimensions.
    DimNames names;
    Rank sourceFirstRank = 0;
    Rank targetFirstRank = 0;

    Traffic traffic;
    /// The least that any plan receives, summed over the target's ranks. Unknown where it is too costly to count.
    std::optional<Total> lowerBound;
    /// Why the steps do not leave every rank with its target. A plan without one is verified.
    std::optional<Finding> error;
    /// Sentences on what the steps do not show, such as a move between stages.
    std::vector<std::string> notes;
    /// Why a cheaper plan may exist. It becomes a note unless the plan meets the lower bound.
    std::string doubt;
    /// Why the preferred planner refused, if no planner was named.
    std::optional<Finding> refusal;
    /// Only MindSpore's planner has one.
    std::optional<MindSporeScore> score;

    bool verified() const { return !error; }
    /// One more than the highest rank that takes part.
    Index rankCount() const;
    /// Who holds what, as the planner sees it, once `count` steps are done.
    const Sharding& stateAfter(std::size_t count) const { return count == 0 ? start : steps[count - 1].after; }
};

/// Plans, costs and verifies. Throws InputError for an invalid pair and where the planner refuses.
Plan makePlan(const PlanRequest& request, const Progress& progress = {});

} // namespace shardscope
