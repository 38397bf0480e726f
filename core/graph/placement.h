#pragma once

#include "core/graph/rules.h"
#include "core/plan/plan.h"

namespace shardscope {

/// A collective that belongs to an operator itself.
struct Exchange {
    StepKind kind = StepKind::AllReduce;
    std::vector<SubAxis> axes;
    /// If true, it gathers input `index` before the operator computes. Otherwise it finishes output `index`.
    bool onInput = false;
    std::size_t index = 0;
    Sharding before;
    Sharding after;
    /// Why it is there, as a sentence.
    std::string reason;
};

/// Where an operator's tensors lie, on a mesh that begins at rank 0.
struct OperatorPlacement {
    /// If layouts were given instead of a strategy, these are their piece counts.
    ShardStrategy strategy;
    Mesh mesh;
    std::vector<Sharding> inputs;
    /// The outputs after the exchanges.
    std::vector<Sharding> outputs;
    std::vector<Exchange> exchanges;
    std::vector<std::string> warnings;
};

/// The name of the mesh axis along which devices do identical work.
inline constexpr std::string_view repeatAxis = "repeat";

enum class RepeatSide { Left, Right };

/// The size of the strategy's device matrix without a repeat axis. The strategy need not be valid.
Index devicesNeeded(const Rule& rule, const Signature& signature, const ShardStrategy& strategy);

/// MindSpore's batch strategy, for an operator that was given none. It need not be valid.
ShardStrategy defaultStrategy(const Signature& signature, const Call& call);

/// The strategy that gives each factor its entry of `cuts`.
ShardStrategy strategyOfFactors(const Signature& signature, const Shape& cuts);

// All of these throw InputError with the reason why MindSpore would refuse.

OperatorPlacement placeByStrategy(const Rule& rule, const Signature& signature, const Call& call,
                                  const ShardStrategy& strategy, const std::optional<ShardStrategy>& outStrategy = {});

/// The rule carries the inputs' layouts over to the outputs. `outputs` may be empty, or ask for a ReduceScatter.
OperatorPlacement placeByLayouts(const Rule& rule, const Signature& signature, const Call& call,
                                 const std::vector<Layout>& inputs, const std::vector<Layout>& outputs);

/// For an operator without a rule, whose layouts are all given.
OperatorPlacement placeAsGiven(const Call& call, const std::vector<Layout>& inputs,
                               const std::vector<Shape>& outputShapes, const std::vector<Layout>& outputs);

/// A layout with one axis per dimension. Datasets have such layouts, and so do parameters that feed a Reshape.
Sharding cutByDimension(const Shape& shape, const Shape& cuts, Index devices, RepeatSide side = RepeatSide::Left);

} // namespace shardscope
