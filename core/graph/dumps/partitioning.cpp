#include "core/graph/dumps/partitioning.h"

#include "core/base/text.h"
#include "core/graph/dumps/dump_import.h"
#include "core/graph/scopes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace shardscope {
namespace {

using Why = Collective::Why;

std::set<const IrSubgraph*> forwardPass(const IrDump& dump)
{
    std::set<const IrSubgraph*> reached{&forwardSubgraph(dump)};
    for (std::vector open{*reached.begin()}; !open.empty();) {
        const IrSubgraph* caller = open.back();
        open.pop_back();
        for (const IrNode& node : caller->nodes) {
            const IrSubgraph* callee = node.callee.starts_with("call @") ? dump.find(node.callee.substr(5)) : nullptr;
            if (callee && reached.insert(callee).second)
                open.push_back(callee);
        }
    }
    return reached;
}

/// A rewritten operator's nodes are named by numbers.
bool isInserted(const IrNode& node)
{
    return node.instance.starts_with("forward_op") || node.instance.starts_with("redistribution_op")
           || node.instance.find_first_of("0123456789") == 0;
}

void readNode(Partitioning& result, const IrNode& node, bool forward, std::string_view rootScope)
{
    if (node.callee == "_VirtualDataset") {
        result.dataCuts = parseIrStrategy(node.attribute("in_strategy"));
        if (const auto matrix = irIntegers(node.attribute("device_matrix")); matrix && !matrix->empty())
            result.stageDevices = checkedProduct(*matrix);
    }
    const DumpedGroup group = groupOfNode(node);
    if (group.name.empty())
        return;
    const auto size = irInteger(node.attribute(node.callee.starts_with("_Mirror") ? "dev_num" : "rank_size"));
    if (group.world && size)
        result.devices = size;
    const std::string parameter(node.attribute("mirror_user_id"));
    if (node.callee.starts_with("_Mirror"))
        result.parameters[parameter].mirror = group;
    else if (node.instance.starts_with("parallel_optimizer_allgather"))
        result.parameters[parameter].optimizerShards = size.value_or(1);
    else if (forward && isInserted(node) && irInteger(node.attribute("micro")).value_or(0) == 0)
        result.collectives.push_back({.primitive = std::string(node.callee),
                                      .group = group,
                                      .scope = scopeWithin(cellsOfDumpScope(node.scope, false), rootScope),
                                      .line = node.line});
}

/// Which tensors come from data and constants alone. The compiler may leave those in any stage.
std::vector<bool> freeOfParameters(const Graph& graph)
{
    std::vector<bool> free;
    free.reserve(graph.tensors.size());
    for (const GraphTensor& tensor : graph.tensors)
        free.push_back(tensor.role != GraphTensor::Role::Parameter);
    for (const GraphOperator& node : graph.operators) {
        const bool all = std::ranges::all_of(node.inputs, [&](TensorId input) { return bool(free[input]); });
        for (const TensorId output : node.outputs)
            free[output] = all;
    }
    return free;
}

class Comparison {
public:
    Comparison(const Partitioning& compiler, const Graph& graph, const Analysis& analysis, Rank rank)
        : m_compiler(compiler)
        , m_graph(graph)
        , m_analysis(analysis)
        , m_rank(rank)
        , m_stage(graph.stageOf(rank))
    {
        compareCollectives();
        compareParameters();
    }

    std::vector<Finding> findings;

private:
    struct Expected {
        const Collective* collective = nullptr;
        std::vector<Rank> group;
        bool matched = false;
    };

    void differ(std::string message, const std::string& name = {})
    {
        findings.push_back({.code = "compiler-differs",
                            .file = m_compiler.path.string(),
                            .parameters = name.empty() ? std::vector<std::string>() : std::vector{name},
                            .message = std::move(message),
                            .remedy = "The compiler is right. Go by the collectives of the validate dump."});
    }

    /// The rank's group, were the collective in its stage.
    std::vector<Rank> ownGroup(const Collective& collective) const
    {
        return groupOf(m_graph, {.kind = collective.kind, .stage = m_stage, .axes = collective.axes}, m_rank);
    }

    void compareCollectives()
    {
        const std::vector<bool> free = freeOfParameters(m_graph);
        std::map<std::string_view, std::vector<Expected>> byScope;
        for (const bool own : {true, false}) {
            for (const Collective& collective : m_analysis.collectives) {
                if ((collective.why == Why::Forward || collective.why == Why::Redistribution)
                    && (collective.stage == m_stage) == own && (own || free[collective.tensor]))
                    byScope[m_graph.operators[collective.at].scope].push_back({&collective, ownGroup(collective)});
            }
        }
        const auto match = [&](const Partitioning::Inserted& inserted, std::vector<Expected>& candidates) {
            const auto found = std::ranges::find_if(candidates, [&](const Expected& expected) {
                return !expected.matched && primitiveName(expected.collective->kind) == inserted.primitive
                       && inserted.group.is(expected.group, m_graph.devices());
            });
            return found != candidates.end() && (found->matched = true);
        };
        // First within the same cell, so that a difference is blamed on the right place; scopes are not always true.
        std::vector<const Partitioning::Inserted*> rest;
        for (const Partitioning::Inserted& inserted : m_compiler.collectives) {
            if (!match(inserted, byScope[inserted.scope]))
                rest.push_back(&inserted);
        }
        for (const Partitioning::Inserted* inserted : rest) {
            if (std::ranges::any_of(byScope, [&](auto& cell) { return match(*inserted, cell.second); }))
                continue;
            const std::string gap = gapIn(inserted->scope);
            differ(fmt::format(
                "line {}: the compiler inserted {} over ranks {}{}{}, which Shardscope's rules do not predict{}",
                inserted->line, inserted->primitive, inserted->group.text(), inserted->scope.empty() ? "" : " in ",
                dottedName(cellsOf(inserted->scope)), gap));
            // Nothing was predicted for an operator that is not analysed, so the two do not disagree.
            if (!gap.empty())
                findings.back().severity = Severity::Note;
        }
        for (const auto& [scope, list] : byScope) {
            for (const auto& [collective, group, matched] : list) {
                const std::string& name = m_graph.operators[collective->at].name;
                if (!matched && collective->stage == m_stage)
                    differ(
                        fmt::format("Shardscope's rules predict {} over ranks {} at {}, but the compiler inserted none",
                                    primitiveName(collective->kind), ranksText(group), name),
                        name);
            }
        }
    }

    std::string gapIn(std::string_view scope) const
    {
        for (OperatorId id = 0; id < m_graph.operators.size(); ++id) {
            if (m_analysis.operators[id].status == OperatorAnalysis::Status::NotAnalysed
                && m_graph.operators[id].scope == scope)
                return fmt::format("; {} is not analysed", m_graph.operators[id].name);
        }
        return {};
    }

    void compareParameters()
    {
        std::map<TensorId, std::vector<Rank>> mirrors;
        for (const Collective& collective : m_analysis.collectives) {
            if (collective.why == Why::Gradient && collective.kind == StepKind::AllReduce)
                mirrors[collective.tensor] = groupOf(m_graph, collective, m_rank);
        }
        for (TensorId id = 0; id < m_graph.tensors.size(); ++id) {
            const TensorAnalysis& tensor = m_analysis.tensors[id];
            const std::string& name = m_graph.tensors[id].name;
            const auto found = m_compiler.parameters.find(name);
            if (!tensor.stored || tensor.stage != m_stage || found == m_compiler.parameters.end())
                continue;
            const auto& [localShape, mirror, shards] = found->second;
            if (const Shape derived = tensor.stored->largestLocalShape(); localShape && *localShape != derived)
                differ(fmt::format("the compiler cuts {} to {}, but Shardscope's rules predict {}", name,
                                   listText(*localShape), listText(derived)),
                       name);
            const std::vector<Rank>& group = mirrors[id];
            if (m_graph.tensors[id].trainable && (mirror ? !mirror->is(group, m_graph.devices()) : !group.empty()))
                differ(
                    fmt::format("the compiler sums the gradient of {} over ranks {}, but Shardscope's rules predict {}",
                                name, mirror ? mirror->text() : "none", ranksText(group)),
                    name);
        }
    }

    const Partitioning& m_compiler;
    const Graph& m_graph;
    const Analysis& m_analysis;
    Rank m_rank;
    Index m_stage;
};

} // namespace

bool DumpedGroup::is(const std::vector<Rank>& group, Index devices) const
{
    if (!ranks.empty())
        return membersKnown() ? ranks == group : std::ssize(group) == size;
    if (world)
        return std::ssize(group) == devices;
    // MindSpore's wheels hash with libstdc++, as this program does.
    return name
           == fmt::format("{}-{}", group.size(), std::hash<std::string>()(fmt::format("{}", fmt::join(group, "-"))));
}

std::string DumpedGroup::text() const
{
    if (!ranks.empty())
        return membersKnown() ? ranksText(ranks) : countText(size, "rank");
    return world ? "all" : name;
}

DumpedGroup groupOfNode(const IrNode& node)
{
    DumpedGroup group{.name = std::string(node.attribute("group"))};
    group.world = group.name.ends_with("world_group");
    std::string listed = fmt::format("({})", node.attribute("group_ranks"));
    std::ranges::replace(listed, '-', ',');
    const std::string_view ids = node.attribute("group_rank_ids");
    group.ranks = irIntegers(ids.empty() ? listed : ids).value_or(Shape());
    std::ranges::sort(group.ranks);
    if (!group.ranks.empty() && (group.ranks.front() < 0 || group.ranks.back() >= limits::devices))
        group.ranks.clear();
    const Index stated = irInteger(node.attribute("rank_size")).value_or(0);
    group.size = stated > 0 && stated <= limits::devices ? stated : std::ssize(group.ranks);
    return group;
}

Partitioning readPartitioning(const IrDump& end, std::string_view rootScope, std::vector<Finding>& findings)
{
    Partitioning result{.path = end.path};
    for (const IrParameter& parameter : end.parameters)
        result.parameters[std::string(irParameterName(parameter.id))].localShape = parseIrType(parameter.type).shape;
    const std::set<const IrSubgraph*> forward = forwardPass(end);
    for (const IrSubgraph& subgraph : end.subgraphs) {
        for (const IrNode& node : subgraph.nodes) {
            try {
                readNode(result, node, forward.contains(&subgraph), rootScope);
            } catch (const InputError& error) {
                findings.push_back(end.error(node.line, error.finding.message).finding);
            }
        }
    }
    return result;
}

std::vector<Finding> differencesFrom(const Partitioning& compiler, const Graph& graph, const Analysis& analysis,
                                     Rank rank)
{
    return Comparison(compiler, graph, analysis, rank).findings;
}

} // namespace shardscope
