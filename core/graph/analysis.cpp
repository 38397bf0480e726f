#include "core/graph/analysis.h"

#include "core/base/text.h"
#include "core/layout/digits.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

namespace shardscope {
namespace {

using TensorRole = GraphTensor::Role;
using Status = OperatorAnalysis::Status;
using Why = Collective::Why;

Total localBytes(const Sharding& sharding, DType dtype)
{
    return Total{checkedProduct(sharding.largestLocalShape())} * dtype.bytes;
}

Sharding replicated(const Shape& shape, Index devices)
{
    return cutByDimension(shape, Shape(shape.size(), 1), devices);
}

std::shared_ptr<const PlanRequest> changeBetween(const Sharding& from, const Sharding& to)
{
    return std::make_shared<const PlanRequest>(
        PlanRequest{.from = from.layout(), .to = to.layout(), .shape = from.shape(), .planner = Planner::Collective});
}

Sharding asPartial(const Sharding& sharding, const std::vector<SubAxis>& axes)
{
    return {Layout(sharding.mesh(), sharding.layout().dims(), axes), sharding.shape()};
}

Finding unknownAttribute(const Rule& rule, const std::string& name)
{
    std::vector<std::string_view> known = rule.argumentNames();
    std::erase(known, "_");
    return {.code = "attribute-unknown",
            .message = fmt::format("Shardscope does not read the attribute {}, which may change the result", name),
            .remedy = known.empty() ? "Remove it if it changes no shape, type or layout."
                                    : fmt::format("Use {}. Or remove it if it changes no shape, type or layout.",
                                                  fmt::join(known, ", "))};
}

/// Operators that have a strategy or layouts are placed on their own. What they need then travels backwards through
/// the operators that follow their neighbours, and last the layouts travel forwards, with an edge wherever they differ.
class Analyser {
public:
    Analyser(const Graph& graph, Redistributions& redistributions)
        : m_graph(graph)
        , m_redistributions(redistributions)
        , m_allDevices(graph.devices())
    {
    }

    Analysis run(const Progress& progress)
    {
        const std::size_t count = m_graph.operators.size();
        start();
        for (OperatorId id = 0; id < count; ++id) {
            progress.report("Placing operators", static_cast<double>(id), static_cast<double>(count));
            guarded(id, &Analyser::place);
        }
        for (OperatorId id = count; id-- > 0;)
            passNeedsBack(id);
        for (OperatorId id = 0; id < count; ++id) {
            progress.report("Planning redistributions", static_cast<double>(id), static_cast<double>(count));
            guarded(id, &Analyser::connect);
        }
        std::ranges::move(m_gradients, std::back_inserter(m_result.collectives));
        return std::move(m_result);
    }

private:
    /// The first operator that says how it wants a tensor.
    struct Need {
        /// Null where that operator is invalid or not analysed.
        const Sharding* sharding = nullptr;
        std::optional<Port> port;
    };

    void start()
    {
        m_result.operators.resize(m_graph.operators.size());
        m_needs.resize(m_graph.tensors.size());
        for (const GraphTensor& tensor : m_graph.tensors)
            m_result.tensors.push_back({.shape = tensor.shape,
                                        .dtype = tensor.dtype.value_or(parseDType("f32")),
                                        .stage = tensor.producer ? m_graph.operators[*tensor.producer].stage : 0});
        for (OperatorId id = 0; id < m_graph.operators.size(); ++id) {
            const GraphOperator& node = m_graph.operators[id];
            m_result.operators[id].edges.resize(node.inputs.size());
            for (std::size_t input = 0; input < node.inputs.size(); ++input) {
                TensorAnalysis& tensor = m_result.tensors[node.inputs[input]];
                if (tensor.consumers.empty() && !m_graph.tensors[node.inputs[input]].producer)
                    tensor.stage = node.stage;
                tensor.consumers.push_back({id, input});
            }
        }
        if (m_allDevices % 8 != 0 && 4 % m_allDevices != 0)
            m_result.findings.push_back({.code = "device-count",
                                         .severity = Severity::Warning,
                                         .message = fmt::format("MindSpore runs on 1, 2, 4 or a multiple of 8 devices, "
                                                                "not on {}",
                                                                m_allDevices)});
    }

    void report(OperatorId id, Finding finding)
    {
        const GraphOperator& node = m_graph.operators[id];
        finding.message = fmt::format("{} ({}{}{}): {}", node.name, node.type, node.source.empty() ? "" : " at ",
                                      node.source, finding.message);
        finding.parameters = {node.name};
        m_result.findings.push_back(std::move(finding));
    }

    void warn(OperatorId id, std::string code, std::string message)
    {
        report(id, {.code = std::move(code), .severity = Severity::Warning, .message = std::move(message)});
    }

    void guarded(OperatorId id, void (Analyser::*phase)(OperatorId))
    {
        try {
            (this->*phase)(id);
        } catch (const InputError& error) {
            m_result.operators[id].status = Status::Invalid;
            m_result.operators[id].reason = error.finding.message;
            report(id, error.finding);
        }
    }

    bool shapesKnown(const std::vector<TensorId>& tensors) const
    {
        return std::ranges::all_of(tensors,
                                   [&](TensorId tensor) { return m_result.tensors[tensor].shape.has_value(); });
    }

    /// A dump states the type of every output, and the shape unless that is dynamic.
    bool outputsStated(const GraphOperator& node) const
    {
        return std::ranges::all_of(node.outputs,
                                   [&](TensorId id) { return m_graph.tensors[id].shape || m_graph.tensors[id].dtype; });
    }

    /// Infers the outputs' shapes and types. Where the graph states them, they are the truth: a rule that cannot
    /// account for them does not apply.
    std::optional<Signature> infer(OperatorId id, const Call& call)
    {
        const GraphOperator& node = m_graph.operators[id];
        OperatorAnalysis& result = m_result.operators[id];
        const bool stated = outputsStated(node);
        try {
            Signature signature = result.rule->bind(call);
            if (signature.outputs.size() != node.outputs.size())
                throw shapeError(fmt::format("the operator has {}, not {}",
                                             countText(signature.outputs.size(), "output"), node.outputs.size()));
            for (std::size_t output = 0; output < node.outputs.size(); ++output) {
                TensorAnalysis& tensor = m_result.tensors[node.outputs[output]];
                const Shape shape = shapeOf(signature.outputs[output]);
                if (tensor.shape && *tensor.shape != shape)
                    throw shapeError(fmt::format("output {} is declared with shape {}, but the inputs give {}", output,
                                                 listText(*tensor.shape), listText(shape)));
                tensor.shape = shape;
                if (!m_graph.tensors[node.outputs[output]].dtype)
                    tensor.dtype = signature.dtype.value_or(m_result.tensors[node.inputs[signature.typedLike]].dtype);
            }
            return signature;
        } catch (const InputError& error) {
            if (!stated)
                throw;
            result.reason = "the rule for this operator does not apply: " + error.finding.message;
            warn(id, error.finding.code, "not analysed, since " + result.reason);
            return std::nullopt;
        }
    }

    void place(OperatorId id)
    {
        const GraphOperator& node = m_graph.operators[id];
        OperatorAnalysis& result = m_result.operators[id];
        result.rule = findRule(node.type);
        if (!result.rule && !outputsStated(node))
            throw InputError("operator-unknown", "there is no rule for this kind of operator",
                             fmt::format("Give its \"outputs\" with their shapes, or use one of {}.",
                                         fmt::join(operatorTypes(), ", ")));
        if (!shapesKnown(node.inputs)) {
            result.reason = "the shape of an input is unknown";
            return;
        }
        const Call call = callOf(m_graph, m_result, id);
        const bool outright = !node.outLayouts.empty() && (!result.rule || call.flag("self_define_shard"));
        if (outright && shapesKnown(node.outputs))
            return placeOutright(id, call);
        if (!result.rule) {
            result.reason = fmt::format("there is no rule for {}", node.type);
            return;
        }
        for (const auto& [name, value] : node.attributes) {
            if (!result.rule->knowsAttribute(name, value))
                report(id, unknownAttribute(*result.rule, name));
        }
        const std::optional<Signature> signature = infer(id, call);
        if (!signature)
            return;
        for (const std::string& warning : signature->warnings)
            warn(id, "mindspore-rejects", warning);
        if (outright)
            placeOutright(id, call);
        else
            placeByRule(id, *signature, call);
    }

    void placeOutright(OperatorId id, const Call& call)
    {
        const GraphOperator& node = m_graph.operators[id];
        std::vector<Shape> shapes;
        shapes.reserve(node.outputs.size());
        for (const TensorId output : node.outputs)
            shapes.push_back(*m_result.tensors[output].shape);
        m_result.operators[id].placement = placeAsGiven(call, node.inLayouts, shapes, node.outLayouts);
        m_result.operators[id].status = Status::Placed;
    }

    void placeByRule(OperatorId id, const Signature& signature, const Call& call)
    {
        const GraphOperator& node = m_graph.operators[id];
        OperatorAnalysis& result = m_result.operators[id];
        const Rule& rule = *result.rule;
        const bool given = node.strategy || !node.inLayouts.empty() || !node.outLayouts.empty();
        if (rule.kind == Rule::Kind::Reshape || (rule.kind == Rule::Kind::Passing && !given)) {
            if (given)
                checkReshapeStrategy(node, call);
            result.status = Status::Follows;
            return;
        }
        result.defaulted = !given;
        if (given && !node.strategy) {
            result.placement = placeByLayouts(rule, signature, call, node.inLayouts, node.outLayouts);
        } else {
            const ShardStrategy strategy = given ? *node.strategy : defaultStrategy(signature, call);
            try {
                result.placement = placeByStrategy(rule, signature, call, strategy, node.outStrategy);
            } catch (InputError& error) {
                error.finding.message = fmt::format("{}strategy {} is invalid: {}", given ? "" : "the default ",
                                                    strategyText(strategy), error.finding.message);
                throw;
            }
        }
        result.status = Status::Placed;
        for (const std::string& warning : result.placement->warnings)
            warn(id, "out-strategy-misapplied", warning);

        std::vector<ScoredTensor> inputs;
        inputs.reserve(node.inputs.size());
        for (const TensorId input : node.inputs)
            inputs.push_back({m_result.tensors[input].dtype.bytes, m_graph.tensors[input].trainable});
        result.score =
            operatorScore(rule.scoring, *result.placement, inputs, m_result.tensors[node.outputs[0]].dtype.bytes);
    }

    void checkReshapeStrategy(const GraphOperator& node, const Call& call) const
    {
        if (m_graph.tensors[node.inputs[0]].role != TensorRole::Parameter || !node.strategy || node.outStrategy)
            throw InputError("strategy-invalid", "a Reshape takes its layouts from its neighbours",
                             "Remove its strategy. A Reshape can have a strategy only if its input is a parameter.");
        if (node.strategy->size() != 1)
            throw InputError("strategy-invalid",
                             fmt::format("the strategy has {} for 1 input", countText(node.strategy->size(), "tuple")));
        cutByDimension(call.shapes[0], node.strategy->front(), call.devices);
    }

    bool isReshape(OperatorId id) const
    {
        const OperatorAnalysis& result = m_result.operators[id];
        return result.status == Status::Follows && result.rule->kind == Rule::Kind::Reshape;
    }

    /// Called from the last operator to the first, so the earliest consumer has the last word, but a Reshape, which
    /// takes any layout, gives way to all others.
    void passNeedsBack(OperatorId id)
    {
        const GraphOperator& node = m_graph.operators[id];
        const OperatorAnalysis& result = m_result.operators[id];
        for (std::size_t input = node.inputs.size(); input-- > 0;) {
            Need need{.port = Port{id, input}};
            if (result.placement)
                need.sharding = &result.placement->inputs[input];
            else if (result.status == Status::Follows && !isReshape(id))
                need = m_needs[node.outputs[0]];
            Need& known = m_needs[node.inputs[input]];
            if (need.sharding || (!known.sharding && need.port))
                known = need;
        }
    }

    void holdSource(TensorId id)
    {
        const GraphTensor& source = m_graph.tensors[id];
        TensorAnalysis& tensor = m_result.tensors[id];
        const Index devices = m_graph.stages[tensor.stage];
        const Need& need = m_needs[id];
        if (source.optimizerShards != 1 && source.role != TensorRole::Parameter)
            throw InputError("graph-invalid",
                             fmt::format("{} has optimizer_shards, but it is no parameter", source.name),
                             R"(Add "parameter": true, or remove optimizer_shards.)");
        if (!tensor.shape || source.role == TensorRole::Constant)
            return;
        if (source.layout) {
            if (source.layout->mesh().size() != devices)
                throw InputError("layout-invalid",
                                 fmt::format("the layout of {} has {}, but its stage has {}", source.name,
                                             countText(source.layout->mesh().size(), "device"), devices));
            const Sharding held(*source.layout, *tensor.shape);
            // Plans are shared by their axes alone, so any other layout would get the plan of a plain one.
            if (!held.isEven()
                || !spellForMindSpore(Layout(held.mesh(), held.layout().dims(), held.layout().partialAxes())))
                throw InputError("layout-invalid",
                                 fmt::format("MindSpore's operators cannot take the layout of {}", source.name),
                                 "Use even cuts, devices in rank order and no partial values.");
            tensor.held = held;
        } else if (source.role == TensorRole::Data || !need.port) {
            tensor.held = replicated(*tensor.shape, devices);
        } else if (need.sharding) {
            tensor.held = *need.sharding;
        } else if (isReshape(need.port->consumer)) {
            const std::optional<ShardStrategy>& strategy = m_graph.operators[need.port->consumer].strategy;
            Shape cuts(tensor.shape->size(), 1);
            if (!cuts.empty() && tensor.shape->front() % devices == 0)
                cuts[0] = devices;
            tensor.held = cutByDimension(*tensor.shape, strategy ? strategy->front() : cuts, devices);
        }
        if (source.role == TensorRole::Parameter && tensor.held)
            storeParameter(id);
    }

    void storeParameter(TensorId id)
    {
        const GraphTensor& source = m_graph.tensors[id];
        TensorAnalysis& tensor = m_result.tensors[id];
        const Sharding& held = *tensor.held;
        tensor.stored = held;
        const Port port = tensor.consumers.front();
        const Collective common{
            .stage = tensor.stage, .at = port.consumer, .input = port.input, .tensor = id, .dtype = tensor.dtype};
        // The compiler casts the shard before it gathers.
        Collective gather = common;
        if (tensor.consumers.size() == 1 && m_result.operators[port.consumer].status == Status::Follows)
            gather.dtype = m_result.tensors[m_graph.operators[port.consumer].outputs[0]].dtype;
        const auto written = source.optimizerShards == 1 ? std::nullopt : spellForMindSpore(held.layout());
        std::vector<SubAxis> shardAxes;
        if (written) {
            const MindSporeLayout sharded = written->withOptimizerShards(source.optimizerShards);
            tensor.stored =
                Sharding(held.mesh().sizes() == sharded.devMatrix ? resolve(sharded, held.mesh()) : resolve(sharded),
                         held.shape());
            if (!held.shape().empty()) {
                for (const Cut& cut : tensor.stored->layout().dims()[0]) {
                    if (cut.byOptimizer)
                        shardAxes.push_back(cut.axis);
                }
            }
        }
        const Sharding& stored = *tensor.stored;
        if (!shardAxes.empty())
            add(m_result.collectives, gather, StepKind::AllGather, Why::Optimizer, shardAxes, stored, held,
                fmt::format("The optimizer keeps {} in {} shards. They are gathered before the weight is used.",
                            source.name, groupSize(shardAxes)));
        if (!source.trainable || !isMirrored(m_needs[id].port))
            return;
        if (!shardAxes.empty())
            add(m_gradients, common, StepKind::ReduceScatter, Why::Gradient, shardAxes, asPartial(held, shardAxes),
                stored,
                fmt::format("The gradient of {} is summed, and each device keeps its optimizer shard.", source.name));
        if (const std::vector<SubAxis> axes = stored.layout().replicaAxes(); !axes.empty())
            add(m_gradients, common, StepKind::AllReduce, Why::Gradient, axes, asPartial(stored, axes), stored,
                fmt::format("{} devices hold the same slice of {}, so they sum its gradient.", groupSize(axes),
                            source.name));
    }

    bool isMirrored(const std::optional<Port>& port) const
    {
        const Rule* rule = port ? m_result.operators[port->consumer].rule : nullptr;
        return !rule || rule->mirrors == Rule::Mirrors::All
               || (rule->mirrors == Rule::Mirrors::FirstInput && port->input == 0);
    }

    static void add(std::vector<Collective>& list, Collective collective, StepKind kind, Why why,
                    std::vector<SubAxis> axes, const Sharding& before, const Sharding& after, std::string reason)
    {
        collective.kind = kind;
        collective.why = why;
        collective.bytes = localBytes(before, collective.dtype);
        collective.received = receivedInRing(kind, collective.bytes, groupSize(axes));
        collective.axes = std::move(axes);
        collective.reason = std::move(reason);
        collective.change = changeBetween(before, after);
        list.push_back(std::move(collective));
    }

    void connect(OperatorId id)
    {
        const GraphOperator& node = m_graph.operators[id];
        const OperatorAnalysis& result = m_result.operators[id];
        for (std::size_t input = 0; input < node.inputs.size(); ++input) {
            const TensorId tensor = node.inputs[input];
            if (!m_graph.tensors[tensor].producer && m_result.tensors[tensor].consumers.front() == Port{id, input})
                holdSource(tensor);
            if (result.placement)
                addEdge({id, input}, result.placement->inputs[input]);
        }
        if (result.status == Status::Follows)
            follow(id);
        if (!result.placement)
            return;
        for (std::size_t output = 0; output < node.outputs.size(); ++output)
            m_result.tensors[node.outputs[output]].held = result.placement->outputs[output];
        requireParametersAsStored(node, *result.placement);
        for (const Exchange& exchange : result.placement->exchanges) {
            const TensorId tensor = (exchange.onInput ? node.inputs : node.outputs)[exchange.index];
            add(m_result.collectives,
                {.stage = node.stage,
                 .at = id,
                 .input = exchange.onInput ? std::optional(exchange.index) : std::nullopt,
                 .tensor = tensor,
                 .dtype = m_result.tensors[tensor].dtype},
                exchange.kind, Why::Forward, exchange.axes, exchange.before, exchange.after, exchange.reason);
        }
    }

    /// The compiler never redistributes a parameter for its second user.
    void requireParametersAsStored(const GraphOperator& node, const OperatorPlacement& placement) const
    {
        for (std::size_t input = 0; input < node.inputs.size(); ++input) {
            const TensorId id = node.inputs[input];
            const TensorAnalysis& tensor = m_result.tensors[id];
            if (!tensor.stored || m_graph.tensors[id].layout || tensor.stage != node.stage
                || sameOwners(*tensor.held, placement.inputs[input]))
                continue;
            throw InputError(
                "parameter-layouts-differ",
                fmt::format(
                    "this operator cuts {} into {}, but {} cuts it into {}, so devices would need different slices",
                    m_graph.tensors[id].name, listText(placement.inputs[input].layout().sliceGrid()),
                    m_graph.operators[m_needs[id].port->consumer].name, listText(tensor.held->layout().sliceGrid())),
                "All operators that use a parameter must give each device the same slice of it.");
        }
    }

    void follow(OperatorId id)
    {
        const GraphOperator& node = m_graph.operators[id];
        const TensorAnalysis& input = m_result.tensors[node.inputs[0]];
        TensorAnalysis& output = m_result.tensors[node.outputs[0]];
        const Need& need = m_needs[node.outputs[0]];
        const Index devices = m_graph.stages[node.stage];
        const bool passes = !isReshape(id) || (need.port && isReshape(need.port->consumer));
        if (passes && m_graph.stages[input.stage] == devices) {
            output.held = input.held;
            if (input.held)
                addSend({id, 0}, localBytes(*input.held, input.dtype), nullptr);
            return;
        }
        if (need.sharding)
            output.held = *need.sharding;
        else if (!need.port || passes)
            output.held = replicated(*output.shape, devices);
        if (output.held)
            addEdge({id, 0}, *output.held);
    }

    /// Data reaches every stage by itself, and a constant is compiled in.
    void addSend(Port port, Total bytes, std::shared_ptr<const PlanRequest> change)
    {
        const GraphOperator& node = m_graph.operators[port.consumer];
        const TensorId id = node.inputs[port.input];
        const Index from = m_result.tensors[id].stage;
        if (from == node.stage || m_graph.tensors[id].role == TensorRole::Data)
            return;
        // Sent as it is held, one copy serves all its users.
        if (!change && !m_sent.emplace(id, node.stage).second)
            return;
        m_result.collectives.push_back({.kind = StepKind::Send,
                                        .why = Why::Pipeline,
                                        .stage = node.stage,
                                        .at = port.consumer,
                                        .input = port.input,
                                        .tensor = id,
                                        .dtype = m_result.tensors[id].dtype,
                                        .bytes = bytes,
                                        .received = bytes,
                                        .reason = fmt::format("{} comes from stage {} and is used in stage {}.",
                                                              m_graph.tensors[id].name, from, node.stage),
                                        .change = std::move(change)});
    }

    void addEdge(Port port, const Sharding& needed)
    {
        const GraphOperator& node = m_graph.operators[port.consumer];
        const TensorId id = node.inputs[port.input];
        const TensorAnalysis& tensor = m_result.tensors[id];
        if (!tensor.held)
            return;
        const Index devices = m_graph.stages[node.stage];
        const bool wholeData = m_graph.tensors[id].role == TensorRole::Data && !m_graph.tensors[id].layout;
        const auto edge = m_redistributions.between(wholeData ? replicated(*tensor.shape, devices) : *tensor.held,
                                                    needed, m_graph.allToAll);
        m_result.operators[port.consumer].edges[port.input] = edge;
        const std::shared_ptr<const PlanRequest> change(edge, &edge->request);
        const Plan& plan = edge->plan;
        if (plan.planner == Planner::Direct)
            return addSend(port, localBytes(needed, tensor.dtype), change);

        addSend(port, localBytes(*tensor.held, tensor.dtype), nullptr);
        // The search takes a dataset to come in whatever layout is needed.
        if (plan.score && !wholeData)
            m_result.edgeScore += edgeScore(plan.score->search, tensor.dtype.bytes);
        for (std::size_t index = 0; index < plan.steps.size(); ++index) {
            const Step& step = plan.steps[index];
            if (step.kind == StepKind::Reshape || step.kind == StepKind::Slice)
                continue;
            m_result.collectives.push_back({.kind = step.kind,
                                            .why = Why::Redistribution,
                                            .stage = node.stage,
                                            .axes = axesOf(step),
                                            .at = port.consumer,
                                            .input = port.input,
                                            .tensor = id,
                                            .dtype = tensor.dtype,
                                            .bytes = localBytes(plan.stateAfter(index), tensor.dtype),
                                            .received = step.traffic.busiest * tensor.dtype.bytes,
                                            .reason = step.text,
                                            .change = change});
        }
    }

    const Graph& m_graph;
    Redistributions& m_redistributions;
    Index m_allDevices;
    Analysis m_result;
    std::vector<Need> m_needs;
    std::vector<Collective> m_gradients;
    std::set<std::pair<TensorId, Index>> m_sent;
};

} // namespace

std::string_view primitiveName(StepKind kind)
{
    switch (kind) {
    case StepKind::AllGather:
        return "AllGather";
    case StepKind::AllToAll:
        return "AlltoAll";
    case StepKind::AllReduce:
        return "AllReduce";
    case StepKind::ReduceScatter:
        return "ReduceScatter";
    case StepKind::Send:
        return "Send";
    default:
        return nameOf(kind);
    }
}

std::string_view nameOf(Why why)
{
    constexpr std::array<std::string_view, 5> names{"forward", "redistribution", "optimizer", "pipeline", "gradient"};
    return names[static_cast<std::size_t>(why)];
}

std::optional<Sharding> TensorAnalysis::onOwnShape() const
{
    return !held || held->shape() == *shape ? held : reshaped(*held, *shape);
}

bool Analysis::valid() const
{
    return std::ranges::count(operators, Status::Invalid, &OperatorAnalysis::status) == 0;
}

Score Analysis::score() const
{
    Score sum = edgeScore;
    for (const OperatorAnalysis& each : operators)
        sum += each.score.value_or(Score());
    return sum;
}

Analysis analyse(const Graph& graph, const Progress& progress)
{
    Redistributions redistributions;
    return analyse(graph, redistributions, progress);
}

Analysis analyse(const Graph& graph, Redistributions& redistributions, const Progress& progress)
{
    return Analyser(graph, redistributions).run(progress);
}

Call callOf(const Graph& graph, const Analysis& analysis, OperatorId id)
{
    const GraphOperator& node = graph.operators[id];
    Call call{.attributes = node.attributes, .devices = graph.stages[node.stage], .allDevices = graph.devices()};
    for (const TensorId input : node.inputs)
        call.shapes.push_back(*analysis.tensors[input].shape);
    return call;
}

std::vector<Rank> groupOf(const Graph& graph, const Collective& collective, Rank rank)
{
    const Rank first = graph.firstRank(collective.stage);
    if (rank < first || rank >= first + graph.stages[collective.stage] || collective.kind == StepKind::Send)
        return {};
    std::vector<SubAxis> majorFirst = collective.axes;
    std::ranges::sort(majorFirst, std::greater());
    std::vector<Rank> group = groupAlong(rank - first, majorFirst);
    for (Rank& member : group)
        member += first;
    return group;
}

} // namespace shardscope
