#include "core/graph/graph.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace shardscope {

std::string strategyText(const ShardStrategy& strategy)
{
    const auto tuple = [](const auto& items) {
        return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
    };
    std::vector<std::string> tuples;
    tuples.reserve(strategy.size());
    for (const Shape& cuts : strategy)
        tuples.push_back(tuple(cuts));
    return tuple(tuples);
}

ShardStrategy parseShardStrategy(std::string_view text)
{
    const auto errorAt = [&](std::size_t at) {
        return InputError("strategy-unreadable", fmt::format("cannot read the strategy at character {}. Write one "
                                                             "tuple of integers per input, such as ((2, 4), (4, 1))",
                                                             at + 1));
    };
    ShardStrategy strategy;
    int depth = 0;
    // The outer brackets may be left out, so the numbers' depth is whatever the first one has.
    const std::size_t firstOther = std::min(text.find_first_not_of("([ \t"), text.size());
    const auto inner = std::ranges::count_if(text.substr(0, firstOther), [](char c) { return c == '(' || c == '['; });
    if (inner < 1 || inner > 2)
        throw errorAt(firstOther);
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '(' || letter == '[') {
            if (++depth > inner)
                throw errorAt(at);
            if (depth == inner)
                strategy.emplace_back();
        } else if (letter == ')' || letter == ']') {
            if (--depth < 0)
                throw errorAt(at);
        } else if (letter != ',' && letter != ' ' && letter != '\t') {
            Index cut = 0;
            const auto [stop, error] = std::from_chars(text.data() + at, text.data() + text.size(), cut);
            if (error != std::errc() || depth != inner)
                throw errorAt(at);
            strategy.back().push_back(cut);
            at = stop - text.data() - 1;
        }
    }
    if (depth != 0)
        throw errorAt(text.size());
    return strategy;
}

Index Graph::devices() const
{
    return firstRank(std::ssize(stages));
}

Rank Graph::firstRank(Index stage) const
{
    return std::accumulate(stages.begin(), stages.begin() + stage, Rank{0});
}

Index Graph::stageOf(Rank rank) const
{
    Index stage = 0;
    for (; rank >= stages[stage]; ++stage)
        rank -= stages[stage];
    return stage;
}

std::optional<OperatorId> Graph::find(std::string_view name) const
{
    const auto found = std::ranges::find(operators, name, &GraphOperator::name);
    return found == operators.end() ? std::nullopt : std::optional<OperatorId>(found - operators.begin());
}

TensorId Graph::resultOf(OperatorId id) const
{
    return *std::ranges::find(operators[id].outputs, operators[id].name,
                              [&](TensorId output) -> const std::string& { return tensors[output].name; });
}

void checkOperatorCount(Index count)
{
    if (count > limits::graphOperators)
        throw InputError("limit-exceeded", fmt::format("the graph has more operators than the limit of {}",
                                                       numberText(limits::graphOperators)));
}

OperatorId Graph::add(GraphOperator node, std::size_t outputs, std::size_t namedOutput)
{
    checkOperatorCount(std::ssize(operators) + 1);
    if (std::max(outputs, node.inputs.size()) > limits::operatorTensors)
        throw InputError("limit-exceeded", fmt::format("{} has more inputs or outputs than the limit of {}", node.name,
                                                       numberText(limits::operatorTensors)));
    const OperatorId id = operators.size();
    for (std::size_t output = 0; output < outputs; ++output) {
        node.outputs.push_back(tensors.size());
        tensors.push_back(
            {.name = output == std::min(namedOutput, outputs - 1) ? node.name : fmt::format("{}:{}", node.name, output),
             .role = GraphTensor::Role::Result,
             .producer = id});
    }
    operators.push_back(std::move(node));
    return id;
}

void Graph::setStrategy(OperatorId id, std::optional<ShardStrategy> strategy, std::optional<ShardStrategy> out)
{
    GraphOperator& node = operators[id];
    node.strategy = std::move(strategy);
    node.outStrategy = std::move(out);
    node.inLayouts.clear();
    node.outLayouts.clear();
}

std::vector<Index> equalStages(Index devices, Index stages)
{
    if (devices < 1 || devices > limits::devices)
        throw InputError(devices < 1 ? "devices-invalid" : "limit-exceeded",
                         fmt::format("a graph runs on 1 to {} devices, not {}", numberText(limits::devices), devices));
    if (stages < 1 || devices % stages != 0)
        throw InputError("devices-invalid",
                         fmt::format("{} cannot form {} equal stages", countText(devices, "device"), stages));
    return std::vector<Index>(stages, devices / stages);
}

} // namespace shardscope
