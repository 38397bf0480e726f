#include "core/graph/dumps/dump_import.h"

#include "core/base/text.h"
#include "core/graph/rules.h"
#include "core/graph/scopes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace shardscope {
namespace {

using TensorRole = GraphTensor::Role;

constexpr int deepestCall = 100;
constexpr Index mostNodes = 20 * limits::graphOperators;

/// What a node or an argument stands for: a tensor, a tuple, a literal, or nothing of interest.
struct Value {
    std::optional<TensorId> tensor;
    std::shared_ptr<const std::vector<Value>> items;
    std::string_view literal;
    /// Of nested tuples, so that neither a walk nor a destructor can run out of stack or time.
    Index weight = 1;
};

Value tupleOf(std::vector<Value> items)
{
    Index weight = 1;
    for (const Value& item : items)
        weight += item.weight;
    if (weight > limits::operatorTensors)
        return {};
    return {.items = std::make_shared<const std::vector<Value>>(std::move(items)), .weight = weight};
}

void appendTensors(std::vector<TensorId>& tensors, const Value& value)
{
    if (value.tensor)
        tensors.push_back(*value.tensor);
    if (value.items) {
        for (const Value& item : *value.items)
            appendTensors(tensors, item);
    }
}

InputError unreadable(std::string_view what, std::string_view text)
{
    return {"dump-invalid", fmt::format("{:.200} is not {}", text, what)};
}

void appendLayouts(std::vector<Layout>& layouts, std::string_view text, bool nested = false)
{
    for (const std::string_view item : irItems(text)) {
        if (!item.starts_with('{')) {
            if (!nested)
                appendLayouts(layouts, item, true);
            continue;
        }
        MindSporeLayout written{.devMatrix = irIntegers(irMember(item, "device_matrix")).value_or(Shape())};
        for (const std::string_view entry : irItems(irMember(item, "tensor_map"))) {
            const std::optional<Index> axis = irInteger(entry);
            const auto axes = axis ? std::optional(Shape{*axis}) : irIntegers(entry);
            if (!axes)
                throw unreadable("a layout", item);
            written.tensorMap.push_back(*axes);
            written.nested = written.nested || !axis;
        }
        const std::vector<std::string_view> names = irItems(irMember(item, "alias_name"));
        std::vector<MeshAxis> axes = Mesh::unnamed(written.devMatrix).axes();
        for (std::size_t axis = 0; axis < axes.size() && names.size() == axes.size(); ++axis)
            axes[axis].name = names[axis];
        // The last axis of an interleaved layout counts pieces within a device, not devices.
        if (irMember(item, "interleaved_parallel") == "true" && !axes.empty()) {
            axes.pop_back();
            written.devMatrix.pop_back();
            for (std::vector<Index>& entry : written.tensorMap)
                std::ranges::transform(entry, entry.begin(), [](Index axis) { return axis < 0 ? axis : axis - 1; });
        }
        layouts.push_back(resolve(written, Mesh(std::move(axes))));
    }
}

std::optional<Attribute> attributeOf(std::string_view literal)
{
    if (literal.starts_with("Bool("))
        return literal != "Bool(0)";
    if (const auto number = irInteger(literal))
        return *number;
    if (auto numbers = irIntegers(literal))
        return std::move(*numbers);
    return std::nullopt;
}

/// Follows the calls from the forward subgraph and notes every operator on the way, needed or not, with no stage.
class Tracer {
public:
    Tracer(const IrDump& dump, const Progress& progress)
        : m_dump(dump)
        , m_progress(progress)
    {
        const IrSubgraph& entry = *dump.find(dump.entry);
        const IrSubgraph& forward = forwardSubgraph(dump);
        std::set<std::string_view> trainable;
        for (const IrNode& node : entry.nodes) {
            if (node.callee == "RefToEmbed")
                trainable.insert(node.arguments.begin(), node.arguments.end());
        }
        std::vector<Value> inputs;
        for (const IrParameter& parameter : dump.parameters) {
            const IrType type = parseIrType(parameter.type);
            const std::string_view id = parameter.hasDefault || inputs.size() >= forward.arguments.size()
                                            ? parameter.id
                                            : forward.arguments[inputs.size()];
            Value& value = m_variables[parameter.id.substr(1)];
            if (type.isTensor)
                value = addSource(irParameterName(id), parameter.hasDefault ? TensorRole::Parameter : TensorRole::Data,
                                  type, trainable.contains(parameter.id));
            if (!parameter.hasDefault)
                inputs.push_back(value);
        }
        appendTensors(results, call(forward, inputs, 0));
    }

    Graph traced;
    /// Per traced operator.
    std::vector<const IrNode*> nodes;
    std::vector<TensorId> results;
    std::vector<std::optional<TensorId>> data;
    Index stages = 1;
    std::optional<Index> stageDevices;
    std::set<Finding> findings;

private:
    using Locals = std::unordered_map<std::string_view, Value>;

    Value addSource(std::string_view name, TensorRole role, const IrType& type, bool trainable = false)
    {
        traced.tensors.push_back({.name = std::string(name),
                                  .role = role,
                                  .shape = type.shape,
                                  .dtype = type.dtype,
                                  .trainable = trainable});
        return {.tensor = traced.tensors.size() - 1};
    }

    Value call(const IrSubgraph& subgraph, const std::vector<Value>& arguments, int depth)
    {
        for (std::size_t index = 0; index < subgraph.arguments.size(); ++index)
            m_variables[subgraph.arguments[index].substr(1)] = index < arguments.size() ? arguments[index] : Value();
        Locals locals;
        Value last;
        for (const IrNode& node : subgraph.nodes) {
            if (++m_visited > mostNodes || depth > deepestCall)
                throw fileError(
                    m_dump.path, "limit-exceeded",
                    fmt::format("line {}: the calls are nested more than {} deep, or expand to more than {} nodes",
                                node.line, deepestCall, numberText(mostNodes)));
            if (m_visited % 1024 == 0)
                m_progress.report("Following the calls", static_cast<double>(node.line),
                                  static_cast<double>(m_dump.subgraphs.back().nodes.back().line));
            try {
                last = node.problem.empty() ? evaluate(node, locals, depth) : addUnreadable(node, locals);
            } catch (const InputError& error) {
                if (!error.finding.file.empty())
                    throw;
                findings.insert(m_dump.error(node.line, error.finding.message).finding);
                last = addUnreadable(node, locals);
            }
            locals[node.number] = m_labelled[{subgraph.name, node.label}] = last;
        }
        return last;
    }

    Value argumentValue(const IrNode& node, std::size_t index, const Locals& locals)
    {
        const std::string_view text = node.arguments[index];
        if (text.starts_with("Tensor(")) {
            const std::vector<IrType> types = node.parseArgumentTypes();
            return addSource("constant", TensorRole::Constant, index < types.size() ? types[index] : IrType());
        }
        if (!text.starts_with('%') && !text.starts_with("$(@"))
            return {.literal = text};
        if (const auto local = locals.find(text); local != locals.end())
            return local->second;
        // "$(@GRAPH:name)" is a variable of an enclosing graph.
        const std::size_t colon = text.starts_with('$') ? text.rfind(':') : std::string_view::npos;
        const bool enclosed = colon != std::string_view::npos;
        const std::string_view name = enclosed ? text.substr(colon + 1, text.size() - colon - 2) : text.substr(1);
        if (const auto variable = m_variables.find(name); variable != m_variables.end())
            return variable->second;
        if (!enclosed)
            throw InputError("dump-invalid", fmt::format("{:.100} is used before it is defined", text));
        return m_labelled[{text.substr(3, colon - 3), name}];
    }

    Value evaluate(const IrNode& node, const Locals& locals, int depth)
    {
        const std::string_view callee = node.callee;
        if (callee == "UpdateState" || irInteger(node.attribute("micro")).value_or(0) > 0)
            return {};
        std::vector<Value> arguments;
        arguments.reserve(node.arguments.size());
        for (std::size_t index = 0; index < node.arguments.size(); ++index)
            arguments.push_back(argumentValue(node, index, locals));

        if (callee.starts_with("call @")) {
            const IrSubgraph* subgraph = m_dump.find(callee.substr(5));
            if (!subgraph)
                throw InputError("dump-invalid",
                                 fmt::format("this node calls {:.100}, which is not in the dump", callee.substr(5)));
            return call(*subgraph, arguments, depth + 1);
        }
        if (callee == "_VirtualDataset") {
            for (const Value& argument : arguments)
                data.push_back(argument.tensor);
        }
        if (callee == "MakeTuple" || callee == "MakeList" || callee == "make_list" || callee == "_VirtualDataset")
            return tupleOf(std::move(arguments));
        if (arguments.empty())
            return addOperator(node, arguments);
        if (callee == "TupleGetItem" || callee == "ListGetItem" || callee == "list_getitem") {
            const Index index = irInteger(arguments.back().literal).value_or(-1);
            const auto& items = arguments[0].items;
            return items && index >= 0 && index < std::ssize(*items) ? (*items)[index] : Value();
        }
        if (callee == "Receive")
            stages = std::max(stages, stageOf(node) + 1);
        // The sum of the micro-batches' results stands for the first of them.
        const bool joinsMicroBatches = callee == "Add" && !node.attribute("pipeline_end").empty();
        if (callee == "Return" || callee == "Load" || callee == "Depend" || callee == "Receive"
            || callee == "StopGradient" || callee == "_VirtualOutput" || joinsMicroBatches)
            return arguments[0];
        return addOperator(node, arguments);
    }

    /// The node stays between its neighbours, so that the operators before it are not lost.
    Value addUnreadable(const IrNode& node, const Locals& locals)
    {
        GraphOperator made{.type = "Unreadable", .source = node.sourceText()};
        for (const std::string_view argument : node.arguments) {
            if (const auto local = locals.find(argument); local != locals.end())
                appendTensors(made.inputs, local->second);
            else if (const auto variable = m_variables.find(argument.substr(1)); variable != m_variables.end())
                appendTensors(made.inputs, variable->second);
        }
        std::vector<IrType> outputs{{.isTensor = true}};
        bool isTuple = false;
        try {
            if (IrType result = parseIrType(node.resultType); result.isTensor || !result.items.empty()) {
                isTuple = result.isTuple;
                outputs = isTuple ? result.items : std::vector{result};
            }
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): its shape stays unknown
        }
        return addTraced(std::move(made), node, std::move(outputs), isTuple);
    }

    static Index stageOf(const IrNode& node)
    {
        const Index stage = irInteger(node.attribute("stage")).value_or(0);
        if (stage < 0 || stage >= limits::devices)
            throw unreadable("a stage", node.attribute("stage"));
        return stage;
    }

    Value addOperator(const IrNode& node, const std::vector<Value>& arguments)
    {
        if (node.resultType.empty())
            throw InputError("dump-invalid", "this node has no line with its types");
        const IrType result = parseIrType(node.resultType);
        std::vector<IrType> outputs = result.isTuple ? result.items : std::vector{result};
        if (std::ranges::none_of(outputs, &IrType::isTensor))
            return {};

        GraphOperator made{.type = std::string(node.callee.find_first_of("%$") == 0 ? "Call" : node.callee),
                           .source = node.sourceText()};
        for (const Value& argument : arguments)
            appendTensors(made.inputs, argument);
        readSharding(made, node);
        keepTensorLayouts(made, arguments);
        const Rule* rule = findRule(made.type);
        const std::vector<std::string_view> names = rule ? rule->argumentNames() : std::vector<std::string_view>();
        for (std::size_t index = 0; index < std::min(names.size(), arguments.size()); ++index) {
            if (const auto value = attributeOf(arguments[index].literal); value && names[index] != "_")
                made.attributes.emplace(names[index], *value);
        }
        // The shape that a Reshape is given may be computed; the one that results is what counts.
        if (rule && rule->kind == Rule::Kind::Reshape && result.shape)
            made.attributes["shape"] = *result.shape;
        return addTraced(std::move(made), node, std::move(outputs), result.isTuple);
    }

    /// in_layout may have an entry for every argument, numbers included. The graph has only the tensors.
    static void keepTensorLayouts(GraphOperator& made, const std::vector<Value>& arguments)
    {
        if (made.inLayouts.size() <= made.inputs.size() || made.inLayouts.size() > arguments.size())
            return;
        std::vector<Layout> kept;
        for (std::size_t index = 0; index < made.inLayouts.size(); ++index) {
            if (arguments[index].tensor)
                kept.push_back(made.inLayouts[index]);
        }
        made.inLayouts = std::move(kept);
    }

    Value addTraced(GraphOperator made, const IrNode& node, std::vector<IrType> outputs, bool isTuple)
    {
        const OperatorId id = traced.add(std::move(made), outputs.size());
        nodes.push_back(&node);
        std::vector<Value> values;
        for (std::size_t output = 0; output < outputs.size(); ++output) {
            const TensorId tensor = traced.operators[id].outputs[output];
            traced.tensors[tensor].shape = std::move(outputs[output].shape);
            traced.tensors[tensor].dtype = outputs[output].dtype;
            values.push_back({.tensor = tensor});
        }
        return isTuple ? tupleOf(std::move(values)) : values[0];
    }

    void readSharding(GraphOperator& made, const IrNode& node)
    {
        appendLayouts(made.inLayouts, node.attribute("in_layout"));
        appendLayouts(made.outLayouts, node.attribute("out_layout"));
        if (!made.inLayouts.empty())
            stageDevices = made.inLayouts[0].mesh().size();
        else if (const std::string_view text = node.attribute("in_strategy"); text.starts_with('('))
            made.strategy = parseIrStrategy(text);
        if (const std::string_view text = node.attribute("out_strategy"); text.starts_with('('))
            made.outStrategy = parseIrStrategy(text);
        for (const std::string_view flag : {"self_define_shard", "skip_redistribution", "cross_batch"}) {
            if (node.attribute(flag) == "Bool(1)")
                made.attributes.emplace(flag, true);
        }
        if (made.type == "Send")
            made.stage = stageOf(node);
    }

    const IrDump& m_dump;
    const Progress& m_progress;
    std::unordered_map<std::string_view, Value> m_variables;
    std::map<std::pair<std::string_view, std::string_view>, Value> m_labelled;
    Index m_visited = 0;
};

/// The ranks at the two ends of a send have the same place in their stages.
std::optional<Index> devicesBetweenStages(const IrDump& dump)
{
    for (const IrSubgraph& subgraph : dump.subgraphs) {
        for (std::size_t index = 1; index < subgraph.nodes.size(); ++index) {
            const IrNode& send = subgraph.nodes[index - 1];
            const IrNode& receive = subgraph.nodes[index];
            if (send.callee != "Send" || receive.callee != "Receive")
                continue;
            const auto number = [](const IrNode& node, std::string_view key) {
                return std::clamp<Index>(irInteger(node.attribute(key)).value_or(0), 0, limits::devices);
            };
            const Index ranks = number(send, "dst_global_rank") - number(receive, "src_global_rank");
            if (ranks > 0 && number(receive, "stage") == number(send, "stage") + 1)
                return ranks;
        }
    }
    return std::nullopt;
}

/// A function such as ops.reshape is compiled once, so its node can carry the scope of another cell that calls it.
/// Such a scope is believed only where it encloses a neighbour; otherwise the node goes between its neighbours.
std::vector<Cells> scopesOf(const Tracer& tracer)
{
    const Graph& traced = tracer.traced;
    std::vector<Cells> scopes;
    scopes.reserve(tracer.nodes.size());
    for (const IrNode* node : tracer.nodes)
        scopes.push_back(cellsOfDumpScope(node->scope, false));
    std::vector<std::optional<OperatorId>> firstConsumer(scopes.size());
    for (OperatorId id = scopes.size(); id-- > 0;) {
        for (const TensorId input : traced.operators[id].inputs) {
            if (const auto producer = traced.tensors[input].producer)
                firstConsumer[*producer] = id;
        }
    }
    for (OperatorId id = 0; id < scopes.size(); ++id) {
        const std::vector<TensorId>& inputs = traced.operators[id].inputs;
        if (!tracer.nodes[id]->instance.empty() || inputs.empty() || !firstConsumer[id])
            continue;
        const Cells& after = scopes[*firstConsumer[id]];
        const auto producer = traced.tensors[inputs[0]].producer;
        const Cells& before = producer ? scopes[*producer] : after;
        if (std::max(sharedCells(scopes[id], before), sharedCells(scopes[id], after)) < scopes[id].size())
            scopes[id] = Cells(before.begin(), before.begin() + static_cast<Index>(sharedCells(before, after)));
    }
    return scopes;
}

/// The innermost cell that holds all uses of parameters: the model, within its wrappers.
std::string rootScopeOf(const Graph& traced, const std::vector<Cells>& scopes)
{
    std::optional<Cells> root;
    for (OperatorId id = 0; id < scopes.size(); ++id) {
        const auto isParameter = [&](TensorId input) { return traced.tensors[input].role == TensorRole::Parameter; };
        if (scopes[id].empty() || std::ranges::none_of(traced.operators[id].inputs, isParameter))
            continue;
        if (!root)
            root = scopes[id];
        root->resize(sharedCells(*root, scopes[id]));
    }
    // A list and its entries keep their names, even where the model is nothing else.
    if (root) {
        for (const Cells& scope : scopes) {
            const auto numbered = std::ranges::find_if(scope, isNumberedCell) - scope.begin();
            if (numbered > 0 && numbered < std::ssize(scope)
                && std::cmp_greater_equal(sharedCells(scope, *root), numbered))
                root->resize(numbered - 1);
        }
    }
    return scopeOf(root.value_or(Cells()));
}

/// Keeps what the results depend on. The last stage needs the results, and a Send hands the need to its own stage;
/// what several stages need without a Send, such as a mask, each computes for itself.
class StageBuilder {
public:
    explicit StageBuilder(const Tracer& tracer)
        : m_traced(tracer.traced)
        , m_stagesOf(m_traced.operators.size())
    {
        for (const TensorId result : tracer.results)
            need(result, tracer.stages - 1);
        for (OperatorId id = m_traced.operators.size(); id-- > 0;) {
            const GraphOperator& node = m_traced.operators[id];
            for (const Index stage : m_stagesOf[id]) {
                for (const TensorId input : node.inputs)
                    need(input, isSend(node) ? std::min(node.stage, tracer.stages - 1) : stage);
            }
        }
        const std::vector<Cells> scopes = scopesOf(tracer);
        imported.rootScope = rootScopeOf(m_traced, scopes);
        imported.graph.stages.assign(tracer.stages, 1);
        for (OperatorId id = 0; id < m_traced.operators.size(); ++id) {
            for (const Index stage : m_stagesOf[id])
                copy(id, stage, scopeWithin(scopes[id], imported.rootScope));
        }
        for (const std::optional<TensorId>& input : tracer.data) {
            const auto kept = input ? m_copies.find({*input, 0}) : m_copies.end();
            imported.data.push_back(kept == m_copies.end() ? std::nullopt : std::optional(kept->second));
        }
    }

    ImportedGraph imported;

private:
    static bool isSend(const GraphOperator& node) { return node.type == "Send" && node.inputs.size() == 1; }

    void need(TensorId tensor, Index stage)
    {
        if (const auto producer = m_traced.tensors[tensor].producer)
            m_stagesOf[*producer].insert(stage);
    }

    std::string uniqueName(const std::string& wanted)
    {
        std::string name = wanted;
        for (Index& count = m_uses[wanted]; !m_names.insert(name).second;)
            name = fmt::format("{}_{}", wanted, ++count + 1);
        return name;
    }

    TensorId copyOf(TensorId tensor, Index stage)
    {
        const GraphTensor& traced = m_traced.tensors[tensor];
        std::vector<GraphTensor>& tensors = imported.graph.tensors;
        const auto [found, fresh] = m_copies.emplace(std::pair(tensor, traced.producer ? stage : 0), tensors.size());
        if (fresh)
            tensors.emplace_back(traced).name = uniqueName(traced.name);
        return found->second;
    }

    void copy(OperatorId id, Index stage, std::string scope)
    {
        Graph& graph = imported.graph;
        GraphOperator node = m_traced.operators[id];
        const std::vector<TensorId> outputs = std::exchange(node.outputs, {});
        if (isSend(node)) {
            for (const TensorId output : outputs)
                m_copies[{output, stage}] = copyOf(node.inputs[0], std::min(node.stage, std::ssize(graph.stages) - 1));
            return;
        }
        for (TensorId& input : node.inputs)
            input = copyOf(input, stage);
        const std::string cell = dottedName(cellsOf(scope));
        node.name = uniqueName(cell.empty() ? node.type : cell + "." + node.type);
        node.stage = stage;
        node.scope = std::move(scope);
        const Rule* rule = findRule(node.type);
        const OperatorId made = graph.add(std::move(node), outputs.size(), rule ? rule->namedOutput : 0);
        for (std::size_t output = 0; output < outputs.size(); ++output) {
            const TensorId tensor = m_copies[{outputs[output], stage}] = graph.operators[made].outputs[output];
            graph.tensors[tensor].shape = m_traced.tensors[outputs[output]].shape;
            graph.tensors[tensor].dtype = m_traced.tensors[outputs[output]].dtype;
        }
    }

    const Graph& m_traced;
    std::vector<std::set<Index>> m_stagesOf;
    std::map<std::pair<TensorId, Index>, TensorId> m_copies;
    std::set<std::string> m_names;
    std::map<std::string, Index> m_uses;
};

} // namespace

const IrSubgraph& forwardSubgraph(const IrDump& dump)
{
    const IrSubgraph& entry = *dump.find(dump.entry);
    for (const IrNode& node : entry.nodes) {
        if (const IrSubgraph* forward =
                node.callee == "J" && !node.arguments.empty() ? dump.find(node.arguments[0]) : nullptr)
            return *forward;
    }
    return entry;
}

ShardStrategy parseIrStrategy(std::string_view text)
{
    ShardStrategy strategy;
    for (const std::string_view item : irItems(text)) {
        // The tensors of a Concat may come as one tuple of tuples.
        const std::vector<std::string_view> tuples = item.starts_with("((") ? irItems(item) : std::vector{item};
        for (const std::string_view tuple : tuples) {
            auto cuts = irIntegers(tuple);
            if (!cuts)
                throw unreadable("a strategy", text);
            strategy.push_back(std::move(*cuts));
        }
    }
    return strategy;
}

ImportedGraph importGraph(const IrDump& begin, const Progress& progress)
{
    const Tracer tracer(begin, progress);
    ImportedGraph imported = StageBuilder(tracer).imported;
    imported.stageDevices = tracer.stageDevices ? tracer.stageDevices : devicesBetweenStages(begin);
    imported.findings.assign(tracer.findings.begin(), tracer.findings.end());
    return imported;
}

} // namespace shardscope
