#pragma once

#include "core/graph/analysis.h"

namespace shardscope {

namespace limits {
inline constexpr std::size_t strategiesListed = 1000;
} // namespace limits

/// The strategies that MindSpore's search tries for one call, in its order, up to the limit. Other strategies may be
/// valid too. With `fullyUseDevices`, only those that use all devices or a single one.
std::vector<ShardStrategy> searchedStrategies(const Rule& rule, const Call& call, bool fullyUseDevices = false);

/// A valid strategy for an operator. Its costs include the changes of layout before and after the operator.
struct Choice {
    ShardStrategy strategy;
    std::optional<ShardStrategy> outStrategy;
    bool searched = false;
    /// Nothing where MindSpore's formula for the operator is not known.
    std::optional<double> score;
    /// What one device receives in the forward pass, and for the gradients of the operator's parameters.
    Total forwardBytes = 0;
    Total gradientBytes = 0;
    /// The number of devices that do each piece of the work.
    Index repeats = 1;
};

struct Choices {
    /// Cheapest first: by score where there is one, or else by repeated work and then by bytes.
    std::vector<Choice> ranked;
    /// True if there are more strategies than the limit. Those that use the most devices were kept.
    bool truncated = false;
};

/// None for an operator that has no rule or no strategy of its own, or whose shapes do not fit.
Choices rankStrategies(const Graph& graph, const Analysis& analysis, OperatorId id, const Progress& progress = {});

} // namespace shardscope
