#include "core/graph/choices.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

namespace shardscope {
namespace {

using FactorRole = Factor::Role;

/// Per factor, the number that its cut must divide: 1 unless it is free.
Shape roomOf(const Signature& signature, const std::function<bool(const Factor&)>& isFree)
{
    Shape room(signature.factors.size(), 0);
    for (const std::vector<Term>* terms : {&signature.inputs, &signature.outputs}) {
        for (const Term& term : *terms) {
            for (const Dim& dim : term) {
                if (dim.factor && !dim.broadcast)
                    room[*dim.factor] =
                        isFree(signature.factors[*dim.factor]) ? std::gcd(room[*dim.factor], dim.size) : 1;
            }
        }
    }
    return room;
}

std::vector<Index> divisorsOf(Index number)
{
    std::vector<Index> divisors;
    for (Index low = 1; low * low <= number; ++low) {
        if (number % low == 0)
            divisors.insert(divisors.end(), {low, number / low});
    }
    std::ranges::sort(divisors);
    divisors.erase(std::ranges::unique(divisors).begin(), divisors.end());
    return divisors;
}

/// Appends, in ascending order, the ways to complete `cuts` so that the new cuts multiply to `devices`, or with
/// `orLess` to any divisor of it. It stops just past the limit.
void shareOut(std::vector<Shape>& found, Shape& cuts, const Shape& room, Index devices, bool orLess)
{
    Index reach = 1;
    for (std::size_t factor = cuts.size(); factor < room.size(); ++factor)
        reach *= std::gcd(devices / reach, room[factor]);
    if (found.size() > limits::strategiesListed || (!orLess && reach != devices))
        return;
    if (cuts.size() == room.size()) {
        found.push_back(cuts);
        return;
    }
    for (const Index cut : divisorsOf(std::gcd(devices, room[cuts.size()]))) {
        cuts.push_back(cut);
        shareOut(found, cuts, room, devices / cut, orLess);
        cuts.pop_back();
    }
}

std::optional<OperatorPlacement> tryPlacing(const Rule& rule, const Signature& signature, const Call& call,
                                            const Choice& choice)
{
    try {
        return placeByStrategy(rule, signature, call, choice.strategy, choice.outStrategy);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

/// Those that use most devices come first, in case the list is cut short.
Choices validStrategies(const Rule& rule, const Signature& signature, const Call& call)
{
    const Shape room = roomOf(signature, [&](const Factor& factor) {
        return factor.role != FactorRole::Pinned || rule.kind == Rule::Kind::Lookup;
    });
    std::vector<Shape> found;
    Shape cuts;
    for (const Index repeats : divisorsOf(call.devices))
        shareOut(found, cuts, room, call.devices / repeats, false);
    Choices choices{.truncated = found.size() > limits::strategiesListed};
    found.resize(std::min(found.size(), limits::strategiesListed));

    std::set<ShardStrategy> strategies;
    for (const Shape& each : found)
        strategies.insert(strategyOfFactors(signature, each));
    if (rule.kind == Rule::Kind::Product) {
        for (const Index rows : divisorsOf(call.devices))
            strategies.emplace(2, Shape{rows, call.devices / rows});
    }

    for (const ShardStrategy& strategy : strategies) {
        Choice choice{.strategy = strategy};
        const std::optional<OperatorPlacement> placement = tryPlacing(rule, signature, call, choice);
        if (!placement)
            continue;
        const auto repeat = std::ranges::find(placement->mesh.axes(), repeatAxis, &MeshAxis::name);
        choice.repeats = repeat == placement->mesh.axes().end() ? 1 : repeat->size;
        choices.ranked.push_back(choice);
        if (placement->exchanges.empty() || placement->outputs[0].shape().empty())
            continue;
        Shape scattered = placement->outputs[0].layout().sliceGrid();
        scattered[0] *= groupSize(placement->exchanges[0].axes);
        choice.outStrategy = {scattered};
        if (tryPlacing(rule, signature, call, choice))
            choices.ranked.push_back(choice);
    }
    return choices;
}

/// The part of a graph whose costs depend on one operator's strategy: the operator, the Reshapes and Casts that
/// follow it or lead to it, and the first operators beyond those, whose other inputs become constants.
struct Neighbourhood {
    Graph graph;
    OperatorId centre = 0;
};

Neighbourhood neighbourhoodOf(const Graph& graph, const Analysis& analysis, OperatorId centre)
{
    std::set<OperatorId> inner{centre};
    std::set<OperatorId> all{centre};
    for (std::vector<OperatorId> open{centre}; !open.empty();) {
        const GraphOperator& node = graph.operators[open.back()];
        open.pop_back();
        const auto reach = [&](OperatorId id) {
            if (all.insert(id).second && analysis.operators[id].status == OperatorAnalysis::Status::Follows) {
                inner.insert(id);
                open.push_back(id);
            }
        };
        for (const TensorId input : node.inputs) {
            if (const auto producer = graph.tensors[input].producer)
                reach(*producer);
        }
        for (const TensorId output : node.outputs) {
            for (const Port& port : analysis.tensors[output].consumers)
                reach(port.consumer);
        }
    }

    Neighbourhood part{.graph = {.stages = graph.stages, .allToAll = graph.allToAll}};
    std::map<TensorId, TensorId> renamed;
    for (const OperatorId id : all) {
        GraphOperator node = graph.operators[id];
        for (TensorId& input : node.inputs) {
            const GraphTensor& tensor = graph.tensors[input];
            if (!inner.contains(id) && !(tensor.producer && inner.contains(*tensor.producer))) {
                part.graph.tensors.push_back(
                    {.role = GraphTensor::Role::Constant, .shape = analysis.tensors[input].shape});
                input = part.graph.tensors.size() - 1;
                continue;
            }
            if (renamed.emplace(input, part.graph.tensors.size()).second)
                part.graph.tensors.push_back(tensor);
            input = renamed.at(input);
        }
        const std::vector<TensorId> outputs = std::exchange(node.outputs, {});
        const OperatorId copy = part.graph.add(std::move(node), outputs.size());
        for (std::size_t output = 0; output < outputs.size(); ++output) {
            const TensorId tensor = renamed[outputs[output]] = part.graph.operators[copy].outputs[output];
            part.graph.tensors[tensor].shape = analysis.tensors[outputs[output]].shape;
            part.graph.tensors[tensor].dtype = analysis.tensors[outputs[output]].dtype;
        }
        part.centre = id == centre ? copy : part.centre;
    }
    return part;
}

void addCosts(Choice& choice, const Analysis& analysis, OperatorId centre)
{
    for (const Collective& collective : analysis.collectives) {
        if (collective.why == Collective::Why::Gradient)
            choice.gradientBytes += collective.received;
        else if (collective.why != Collective::Why::Forward || collective.at == centre)
            choice.forwardBytes += collective.received;
    }
    if (!analysis.operators[centre].score)
        return;
    choice.score = analysis.edgeScore.total() + analysis.operators[centre].score->total();
}

} // namespace

std::vector<ShardStrategy> searchedStrategies(const Rule& rule, const Call& call, bool fullyUseDevices)
{
    const Signature signature = rule.bind(call);
    if (!signature.factors.empty() && std::ranges::none_of(signature.factors, &Factor::searched))
        return {};
    const Shape room = roomOf(signature, [](const Factor& factor) {
        return factor.searched && (factor.role == FactorRole::Kept || factor.role == FactorRole::Reduced);
    });
    const Index odd = call.devices >> std::countr_zero<std::uint64_t>(call.devices);
    const Shape ones(room.size(), 1);
    std::vector<Shape> found;
    if (fullyUseDevices && call.devices > odd)
        found.push_back(ones);
    Shape cuts;
    shareOut(found, cuts, room, call.devices / odd, !fullyUseDevices);

    // The odd part of the device count is never shared out: it goes to one factor whole.
    if (odd > 1) {
        for (const Shape& even : std::exchange(found, {})) {
            for (std::size_t factor = 0; factor < room.size(); ++factor) {
                if (room[factor] % (even[factor] * odd) == 0)
                    found.emplace_back(even)[factor] *= odd;
            }
        }
        found.push_back(ones);
    }
    std::vector<ShardStrategy> strategies;
    for (const Shape& each : found) {
        const Choice choice{.strategy = strategyOfFactors(signature, each)};
        if (strategies.size() < limits::strategiesListed && tryPlacing(rule, signature, call, choice))
            strategies.push_back(choice.strategy);
    }
    return strategies;
}

Choices rankStrategies(const Graph& graph, const Analysis& analysis, OperatorId id, const Progress& progress)
{
    const Rule* rule = analysis.operators[id].rule;
    const auto known = [&](TensorId tensor) { return analysis.tensors[tensor].shape.has_value(); };
    if (!rule || rule->kind == Rule::Kind::Reshape || !std::ranges::all_of(graph.operators[id].inputs, known))
        return {};
    const Call call = callOf(graph, analysis, id);
    Choices choices;
    std::vector<ShardStrategy> searched;
    try {
        choices = validStrategies(*rule, rule->bind(call), call);
        searched = searchedStrategies(*rule, call);
    } catch (const InputError&) {
        return {};
    }

    Neighbourhood part = neighbourhoodOf(graph, analysis, id);
    Redistributions redistributions(false);
    for (std::size_t index = 0; index < choices.ranked.size(); ++index) {
        progress.report("Ranking strategies", static_cast<double>(index), static_cast<double>(choices.ranked.size()));
        Choice& choice = choices.ranked[index];
        choice.searched = !choice.outStrategy && std::ranges::count(searched, choice.strategy) > 0;
        part.graph.setStrategy(part.centre, choice.strategy, choice.outStrategy);
        addCosts(choice, analyse(part.graph, redistributions), part.centre);
    }
    std::ranges::stable_sort(choices.ranked, {}, [](const Choice& choice) {
        return std::tuple(choice.score, choice.repeats, choice.forwardBytes + choice.gradientBytes);
    });
    return choices;
}

} // namespace shardscope
