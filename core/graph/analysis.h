#pragma once

#include "core/graph/redistributions.h"
#include "core/graph/score.h"
#include "core/plan/ring.h"

namespace shardscope {

/// One input of one operator.
struct Port {
    OperatorId consumer = 0;
    std::size_t input = 0;

    auto operator<=>(const Port&) const = default;
};

struct TensorAnalysis {
    std::optional<Shape> shape;
    DType dtype;
    /// How the devices hold the tensor while computing. Unknown after an operator that is invalid or not analysed. A
    /// Reshape that feeds only other Reshapes does nothing, so its result still has the earlier shape.
    std::optional<Sharding> held;
    /// How a parameter is stored between training steps. With optimizer sharding, that is less than `held`.
    std::optional<Sharding> stored;
    /// The stage of the tensor's producer, or else of its first consumer.
    Index stage = 0;
    std::vector<Port> consumers;

    /// `held` on the tensor's own shape, if a layout can express that.
    std::optional<Sharding> onOwnShape() const;
};

struct OperatorAnalysis {
    enum class Status {
        Placed,
        Follows, ///< takes its layouts from its neighbours: a Reshape, or a Cast with no strategy
        NotAnalysed,
        Invalid,
    };

    Status status = Status::NotAnalysed;
    /// Why it is invalid or not analysed.
    std::string reason;
    const Rule* rule = nullptr;
    std::optional<OperatorPlacement> placement;
    /// The strategy is MindSpore's default, since none was given.
    bool defaulted = false;
    std::optional<Score> score;
    /// For each input, the change to the layout that the operator needs. Null for a constant, and if either layout is
    /// unknown. For a Reshape, the change leads to its output.
    std::vector<std::shared_ptr<const Redistribution>> edges;
};

/// Communication that the strategies cause. One Collective stands for all groups of its stage.
struct Collective {
    enum class Why {
        Forward, ///< an operator's own
        Redistribution,
        Optimizer, ///< gathers a parameter that the optimizer shards
        Pipeline, ///< a send from an earlier stage
        Gradient, ///< in the backward pass
    };

    StepKind kind = StepKind::AllReduce;
    Why why = Why::Forward;
    Index stage = 0;
    /// None for a send.
    std::vector<SubAxis> axes;
    OperatorId at = 0;
    /// The operator's input that this collective prepares. None if it finishes an output.
    std::optional<std::size_t> input;
    TensorId tensor = 0;
    DType dtype;
    /// What one device passes in, and what the busiest receives.
    Total bytes = 0;
    Total received = 0;
    /// A sentence with the actual figures.
    std::string reason;
    /// The change of layout that this collective makes, or is one step of.
    std::shared_ptr<const PlanRequest> change;
};

/// As MindSpore spells them: "AllGather", "AlltoAll".
std::string_view primitiveName(StepKind kind);
/// "forward", "redistribution", …
std::string_view nameOf(Collective::Why why);

/// All that follows from a graph's strategies. The lists run parallel to the graph's.
struct Analysis {
    std::vector<TensorAnalysis> tensors;
    std::vector<OperatorAnalysis> operators;
    /// The forward pass in order, then the gradients.
    std::vector<Collective> collectives;
    std::vector<Finding> findings;
    /// The score of all changes of layout between operators.
    Score edgeScore;

    bool valid() const;
    /// `edgeScore` plus the scores of the operators that have one.
    Score score() const;
};

/// An error in one operator becomes a finding that names the operator. Whatever does not depend on it is still
/// analysed.
Analysis analyse(const Graph& graph, const Progress& progress = {});
Analysis analyse(const Graph& graph, Redistributions& redistributions, const Progress& progress = {});

/// The shapes of the operator's inputs must be known.
Call callOf(const Graph& graph, const Analysis& analysis, OperatorId id);

/// The ranks that take part along with `rank`, ascending; none if it is in another stage. A send has no group.
std::vector<Rank> groupOf(const Graph& graph, const Collective& collective, Rank rank);

} // namespace shardscope
