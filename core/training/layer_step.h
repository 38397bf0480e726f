#pragma once

#include "core/plan/plan.h"

#include <array>

namespace shardscope {

enum class TrafficAxis : std::uint8_t { Tp, Cp, Ep, Dp, Pp };
inline constexpr std::array<std::string_view, 5> trafficAxisNames{"tp", "cp", "ep", "dp", "pp"};
inline constexpr std::array trafficAxes{TrafficAxis::Tp, TrafficAxis::Cp, TrafficAxis::Ep, TrafficAxis::Dp,
                                        TrafficAxis::Pp};

/// How a group of devices holds a matrix. With Terms, each device has one term of a sum.
enum class Held : std::uint8_t { Whole, Rows, Columns, Terms };

/// That layout, on a mesh with one axis.
Layout layoutOf(Held held, const Mesh& mesh);
/// The one step of the plan between two such layouts. None if nothing is sent.
std::optional<StepKind> collectiveBetween(Held from, Held to);

/// What the plan of a sharded product makes of a linear layer.
struct LinearPlan {
    /// While the devices multiply.
    Held input = Held::Whole;
    Held result = Held::Whole;
    /// What the backward product leaves.
    Held inputGradient = Held::Whole;
};

/// "X[tokens_tp, in] * W[in, out_tp] -> Y[tokens, out_tp]"
std::string linearProductText(Held input, Held weight, Held result, std::string_view axis);
/// The weight is split by rows or by columns. Between two layers, tokens are split only with `splitsTokens`.
LinearPlan linearPlan(Held weight, bool splitsTokens);

/// A matrix in a layer. The rows of an activation are tokens.
struct LayerTensor {
    Held held = Held::Whole;
    /// The size of the group that `held` is about.
    Index parts = 1;
    /// The shape on one device.
    double rows = 0;
    double columns = 0;
    /// Over how many ranks of ep its rows are dealt out by their experts.
    Index expertRanks = 1;

    double elements() const { return rows * columns; }
    /// The same matrix, held in another way.
    LayerTensor as(Held other) const;
};

enum class Work : std::uint8_t {
    Norm,
    Qkv,
    Attention,
    Output,
    Up,
    Activation,
    Down,
    Router,
    Combine,
    Add,
    // The rest are collectives, named by what they carry.
    Activations,
    SavedInput,
    Dispatch,
    Return,
    Ring,
    RingGradients,
    Weights,
    Gradients,
    NewWeights,
};

enum class LayerBlock : std::uint8_t { Attention, Mlp, Experts, SharedExpert, DenseWeights, ExpertWeights };

/// One thing that a device does in a pass through a layer.
struct LayerStep {
    Work work = Work::Norm;
    LayerBlock block = LayerBlock::Attention;
    /// In the backward pass, these are gradients.
    LayerTensor before;
    LayerTensor after;
    std::optional<LayerTensor> weight;
    double operations = 0;
    /// It belongs to the forward pass, which the backward pass computes again.
    bool isRepeated = false;

    /// None for computing.
    std::optional<StepKind> collective;
    TrafficAxis axis = TrafficAxis::Tp;
    /// Among the ranks of the job.
    SubAxis group;
    double elementBytes = 2;
    /// How often each of a stage's layers does it in a step.
    double runs = 1;

    /// The bytes that arrive at one device, in a ring.
    double received() const;
    /// How many times it waits for the link's latency.
    double messages() const;
};

} // namespace shardscope
