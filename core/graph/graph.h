#pragma once

#include "core/base/dtype.h"
#include "core/layout/layout.h"

#include <map>
#include <variant>

namespace shardscope {

namespace limits {
inline constexpr Index graphOperators = 200'000;
inline constexpr Index operatorTensors = 4096;
} // namespace limits

/// Indexes Graph::tensors and Graph::operators.
using TensorId = std::size_t;
using OperatorId = std::size_t;

/// What MindSpore calls an operator's strategy: per tensor, the number of equal pieces of each dimension.
using ShardStrategy = std::vector<Shape>;

/// "((2, 4), (4,))", as it is written in Python.
std::string strategyText(const ShardStrategy& strategy);
/// Takes round or square brackets. Throws InputError.
ShardStrategy parseShardStrategy(std::string_view text);

using Attribute = std::variant<bool, Index, std::string, std::vector<Index>, std::vector<std::vector<Index>>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct GraphTensor {
    enum class Role {
        Data, ///< whole on every device, unless `layout` says how the dataset cuts it
        Parameter, ///< stored as its first consumer needs it
        Constant, ///< cut at compile time for each consumer
        Result,
    };

    std::string name;
    Role role = Role::Data;
    /// A result needs no shape or type if a rule infers them.
    std::optional<Shape> shape;
    std::optional<DType> dtype;
    bool trainable = false;
    std::optional<Layout> layout;
    /// Over how many of its replicas the optimizer shards a parameter.
    Index optimizerShards = 1;
    std::optional<OperatorId> producer;

    bool operator==(const GraphTensor&) const = default;
};

struct GraphOperator {
    /// Unique among operators and input tensors.
    std::string name;
    /// "MatMul"
    std::string type;
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    Attributes attributes;
    std::optional<ShardStrategy> strategy;
    std::optional<ShardStrategy> outStrategy;
    /// Given instead of a strategy, on meshes that begin at rank 0.
    std::vector<Layout> inLayouts;
    std::vector<Layout> outLayouts;
    Index stage = 0;
    /// The nested cells that hold it, outermost first: "blocks-CellList/0-Block".
    std::string scope;
    /// "models.py:40: return self.matmul(x, w)"
    std::string source;

    bool operator==(const GraphOperator&) const = default;
};

/// A model's forward pass, with the strategies that its author chose. An Analysis has everything that follows from
/// them.
struct Graph {
    /// The devices of each pipeline stage. Stages take consecutive ranks.
    std::vector<Index> stages{1};
    bool allToAll = false;
    /// The user has given the number of devices, which was a guess before.
    bool devicesTyped = false;
    std::vector<GraphTensor> tensors;
    /// Producers come before their consumers.
    std::vector<GraphOperator> operators;

    Index devices() const;
    Rank firstRank(Index stage) const;
    /// `rank` is below devices().
    Index stageOf(Rank rank) const;
    std::optional<OperatorId> find(std::string_view name) const;
    /// The output that the operator's name stands for.
    TensorId resultOf(OperatorId id) const;

    /// Appends the operator with `outputs` new tensors. Its name stands for one of them, and "name:1" for the others.
    OperatorId add(GraphOperator node, std::size_t outputs, std::size_t namedOutput = 0);
    /// Replaces the operator's strategy and layouts. Without a strategy, MindSpore's default applies.
    void setStrategy(OperatorId id, std::optional<ShardStrategy> strategy, std::optional<ShardStrategy> out = {});

    bool operator==(const Graph&) const = default;
};

/// Equal stages. Throws InputError unless they divide the devices, and for a count past the limit.
std::vector<Index> equalStages(Index devices, Index stages);

/// Throws InputError past the limit.
void checkOperatorCount(Index count);

} // namespace shardscope
