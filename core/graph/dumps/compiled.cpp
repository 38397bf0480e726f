#include "core/graph/dumps/compiled.h"

#include "core/graph/scopes.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace shardscope {
namespace {

std::optional<Total> bytesOf(const IrType& type)
{
    if (type.isTensor)
        return type.shape && type.dtype ? std::optional(Total{checkedProduct(*type.shape)} * type.dtype->bytes)
                                        : std::nullopt;
    std::optional<Total> sum;
    for (const IrType& item : type.items) {
        const std::optional<Total> bytes = bytesOf(item);
        if (!bytes)
            return std::nullopt;
        sum = sum.value_or(0) + *bytes;
    }
    return sum;
}

/// Every subgraph that a node may call counts as called, so both branches of a condition do.
std::map<std::string_view, Index> runsOfSubgraphs(const IrDump& dump)
{
    std::map<std::string_view, std::vector<std::string_view>> callees;
    std::map<std::string_view, Index> callers;
    for (const IrSubgraph& subgraph : dump.subgraphs) {
        for (const IrNode& node : subgraph.nodes) {
            const std::string_view callee = node.callee;
            for (std::size_t at = callee.find('@'); at != std::string_view::npos; at = callee.find('@', at + 1)) {
                const std::string_view name = callee.substr(at + 1, callee.find_first_of("(),]", at) - at - 1);
                callees[subgraph.name].push_back(name);
                ++callers[name];
            }
        }
    }
    std::map<std::string_view, Index> runs{{dump.entry, 1}};
    for (std::vector ready{dump.entry}; !ready.empty();) {
        const std::string_view caller = ready.back();
        ready.pop_back();
        for (const std::string_view callee : callees[caller]) {
            runs[callee] = std::min(runs[callee] + runs[caller], limits::devices);
            if (--callers[callee] == 0 && callee != dump.entry)
                ready.push_back(callee);
        }
    }
    return runs;
}

/// Finds the graph's parameters under the names that later passes give them, such as "▸CR_up.weight".
class ParameterFinder {
public:
    explicit ParameterFinder(const Graph& graph)
    {
        for (const GraphOperator& node : graph.operators) {
            for (const TensorId input : node.inputs) {
                if (graph.tensors[input].role == GraphTensor::Role::Parameter) {
                    m_byName.emplace(graph.tensors[input].name, input);
                    m_scopes.emplace(input, node.scope);
                }
            }
        }
    }

    std::optional<TensorId> named(std::string_view name) const
    {
        for (; !name.empty(); name.remove_prefix(1)) {
            if (const auto found = m_byName.find(name); found != m_byName.end())
                return found->second;
        }
        return std::nullopt;
    }

    /// The nearest among the last few nodes that lead to this one.
    std::optional<TensorId> before(const IrSubgraph& subgraph, const IrNode& node) const
    {
        constexpr int farthest = 6;
        constexpr std::size_t widest = 64;
        std::vector<const IrNode*> level{&node};
        for (int distance = 0; distance < farthest; ++distance) {
            for (const IrNode* each : std::exchange(level, {})) {
                // The later arguments of these only say what must run first.
                const bool orders = each->callee == "Depend" || each->callee == "Load";
                for (const std::string_view argument :
                     std::span(each->arguments)
                         .first(orders ? std::min<std::size_t>(1, each->arguments.size()) : each->arguments.size())) {
                    if (const auto parameter =
                            argument.starts_with("%para") ? named(irParameterName(argument)) : std::nullopt)
                        return parameter;
                    const Index number = argument.starts_with('%') ? irInteger(argument.substr(1)).value_or(-1) : -1;
                    if (number >= 0 && number < std::ssize(subgraph.nodes) && level.size() < widest
                        && subgraph.nodes[number].callee != "UpdateState")
                        level.push_back(&subgraph.nodes[number]);
                }
            }
        }
        return std::nullopt;
    }

    std::string scopeOf(TensorId parameter) const { return std::string(m_scopes.at(parameter)); }

private:
    std::unordered_map<std::string_view, TensorId> m_byName;
    std::unordered_map<TensorId, std::string_view> m_scopes;
};

CompiledCollective describe(const IrNode& node, DumpedGroup group)
{
    const std::vector<IrType> arguments = node.parseArgumentTypes();
    const IrType result = parseIrType(node.resultType);
    const IrType& passed = node.callee == "Receive" || arguments.empty() ? result : arguments[0];
    CompiledCollective made{.primitive = std::string(node.callee),
                            .group = std::move(group),
                            .backward = node.scope.starts_with("Gradients/"),
                            .recomputed = node.attribute("duplicated") == "Bool(1)",
                            .dtype = passed.items.empty() ? passed.dtype : passed.items[0].dtype,
                            .bytes = bytesOf(passed),
                            .resultBytes = bytesOf(result),
                            .scope = std::string(node.scope),
                            .line = node.line};
    // The shapes are right where a dry run names the world group for a smaller one.
    if (made.bytes > 0 && made.resultBytes > 0 && (made.primitive == "AllGather" || made.primitive == "ReduceScatter"))
        made.group.size = static_cast<Index>(std::min<Total>(
            std::max(*made.bytes, *made.resultBytes) / std::min(*made.bytes, *made.resultBytes), limits::devices));
    if (made.isTransfer())
        made.received = made.primitive == "Send" ? std::optional<Total>(0) : made.bytes;
    for (const StepKind kind :
         {StepKind::AllGather, StepKind::AllReduce, StepKind::ReduceScatter, StepKind::AllToAll}) {
        if (made.primitive == primitiveName(kind) && made.bytes && made.group.size > 0)
            made.received = receivedInRing(kind, *made.bytes, made.group.size);
    }
    return made;
}

} // namespace

std::vector<CompiledCollective> readCompiledCollectives(const IrDump& validate, const Graph& graph,
                                                        std::string_view rootScope)
{
    std::map<std::string_view, Index> runs = runsOfSubgraphs(validate);
    const ParameterFinder parameters(graph);
    std::vector<CompiledCollective> all;
    std::vector<std::string_view> forwardIds;
    std::map<std::string_view, std::size_t> byId;
    for (const IrSubgraph& subgraph : validate.subgraphs) {
        for (const IrNode& node : subgraph.nodes) {
            DumpedGroup group = groupOfNode(node);
            if (group.ranks.empty() && (group.name.empty() || irInteger(group.name))) // a convolution has groups too
                continue;
            CompiledCollective& made = all.emplace_back(describe(node, std::move(group)));
            made.runs = std::max<Index>(1, runs[subgraph.name]);
            const Cells cells = cellsOfDumpScope(node.scope, true);
            made.cell = scopeWithin(cells, rootScope);
            if (node.instance.starts_with("grad_") && !node.instance.starts_with("grad_redistribution"))
                made.parameter = parameters.named(node.attribute("mirror_user_id"));
            else if (!made.backward && !made.isTransfer()
                     && (cells.empty() || node.instance.starts_with("parallel_optimizer")))
                made.parameter = parameters.before(subgraph, node);
            if (made.parameter)
                made.cell = parameters.scopeOf(*made.parameter);

            if (const std::string_view id = node.attribute("unique_id");
                !id.empty() && !made.backward && !made.recomputed)
                byId.emplace(id, all.size() - 1);
            forwardIds.push_back(node.attribute(made.recomputed ? "unique_id" : "forward_unique_id"));
        }
    }
    // Equal primitives are merged, so a gradient's own scope can be that of another cell.
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (const auto forward = byId.find(forwardIds[index]); forward != byId.end()) {
            all[index].cell = all[forward->second].cell;
            all[index].parameter = all[index].parameter ? all[index].parameter : all[forward->second].parameter;
            all[index].forwardPrimitive = all[forward->second].primitive;
        }
    }
    return all;
}

} // namespace shardscope
