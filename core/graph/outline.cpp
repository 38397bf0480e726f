#include "core/graph/outline.h"

#include "core/base/text.h"
#include "core/graph/scopes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

namespace shardscope {
namespace {

using Kind = Outline::Node::Kind;
using Why = Collective::Why;

/// A cell in one stage. A mask that two stages compute is two parts, or the picture would have a cycle.
using Part = std::pair<std::string_view, Index>;

/// The scopes of the cells around an operator, outermost first.
std::vector<std::string_view> enclosingScopes(std::string_view scope)
{
    std::vector<std::string_view> scopes = cellsOf(scope);
    for (std::string_view& cell : scopes)
        cell = {scope.begin(), cell.end()};
    return scopes;
}

std::string_view parentOf(std::string_view scope)
{
    return scope.substr(0, scope.find('/') == std::string_view::npos ? 0 : scope.rfind('/'));
}

/// Equal for operators that do the same to equal tensors.
std::size_t fingerprint(const Graph& graph, const Analysis& analysis, OperatorId id)
{
    const GraphOperator& node = graph.operators[id];
    const OperatorAnalysis& result = analysis.operators[id];
    std::string text = fmt::format("{} {}", node.type, static_cast<int>(result.status));
    for (const TensorId output : node.outputs)
        text += listText(analysis.tensors[output].shape.value_or(Shape()));
    if (result.placement) {
        for (const Sharding& input : result.placement->inputs) {
            for (const Cuts& cuts : input.layout().dims()) {
                text += '|';
                for (const Cut& cut : cuts)
                    text += fmt::format("{}:{},", cut.axis.size, cut.axis.stride);
            }
        }
    }
    return std::hash<std::string>()(text);
}

class Outliner {
public:
    Outliner(const Graph& graph, const Analysis& analysis, const OutlineView& view)
        : m_graph(graph)
        , m_analysis(analysis)
        , m_view(view)
        , m_nodeOfTensor(graph.tensors.size())
        , m_collectivesAt(graph.operators.size())
    {
        outline.frames.emplace_back();
        outline.nodeOfCollective.resize(analysis.collectives.size());
        for (std::size_t index = 0; index < analysis.collectives.size(); ++index)
            m_collectivesAt[analysis.collectives[index].at].push_back(index);
        surveyCells();
        for (OperatorId id = 0; id < graph.operators.size(); ++id) {
            outline.nodeOfOperator.push_back(nodeFor(id));
            connect(id);
        }
    }

    Outline outline;

private:
    struct Survey {
        Index operators = 0;
        std::size_t fingerprint = 0;
        std::optional<std::size_t> node;
        std::optional<std::size_t> frame;
    };

    void surveyCells()
    {
        for (OperatorId id = 0; id < m_graph.operators.size(); ++id) {
            const GraphOperator& node = m_graph.operators[id];
            // A sum, since the compiler may order equal blocks differently.
            const std::size_t own = node.scope.empty() ? 0 : fingerprint(m_graph, m_analysis, id);
            for (const std::string_view scope : enclosingScopes(node.scope)) {
                Survey& cell = m_cells[{scope, node.stage}];
                ++cell.operators;
                cell.fingerprint += own;
            }
        }
    }

    bool isParameter(TensorId tensor) const { return m_graph.tensors[tensor].role == GraphTensor::Role::Parameter; }

    std::size_t add(Outline::Node node)
    {
        outline.nodes.push_back(std::move(node));
        return outline.nodes.size() - 1;
    }

    std::size_t nodeFor(OperatorId id)
    {
        const GraphOperator& node = m_graph.operators[id];
        const TensorId result = m_graph.resultOf(id);
        std::size_t frame = 0;
        for (const std::string_view scope : enclosingScopes(node.scope)) {
            Survey& cell = m_cells.at({scope, node.stage});
            if (cell.operators == 1)
                break;
            if (!m_view.open.contains(scope)) {
                if (!cell.node)
                    cell.node = closedCell({scope, node.stage}, frame, id);
                Outline::Node& closed = outline.nodes[*cell.node];
                closed.tensor = result;
                ++closed.operators;
                closed.invalid += m_analysis.operators[id].status == OperatorAnalysis::Status::Invalid ? 1 : 0;
                return *cell.node;
            }
            if (!cell.frame) {
                cell.frame = outline.frames.size();
                outline.frames.push_back({frame, std::string(scope), id});
            }
            frame = *cell.frame;
        }
        const bool ofParameter =
            m_analysis.operators[id].status == OperatorAnalysis::Status::Follows && isParameter(node.inputs[0]);
        return add({.kind = Kind::Operator, .frame = frame, .at = id, .tensor = result, .ofParameter = ofParameter});
    }

    /// Joins the entry before it, if that is closed too and does the same.
    std::size_t closedCell(const Part& part, std::size_t frame, OperatorId first)
    {
        const auto& [scope, stage] = part;
        const std::string_view own = cellsOf(scope).back();
        const auto last = m_lastEntry.find({parentOf(scope), stage});
        std::optional<std::size_t> node;
        if (m_view.foldRepeats && isNumberedCell(own) && last != m_lastEntry.end()) {
            const Survey& before = m_cells.at({last->second, stage});
            const auto numberOf = [](std::string_view cell) { return std::strtod(std::string(cell).c_str(), nullptr); };
            if (before.fingerprint == m_cells.at(part).fingerprint
                && numberOf(cellsOf(last->second).back()) + 1 == numberOf(own))
                node = before.node;
        }
        if (isNumberedCell(own))
            m_lastEntry[{parentOf(scope), stage}] = scope;
        if (!node)
            node = add({.kind = Kind::Cell, .frame = frame, .at = first, .scope = std::string(scope), .repeats = 0});
        outline.nodes[*node].lastScope = scope;
        ++outline.nodes[*node].repeats;
        return *node;
    }

    void link(std::size_t from, std::size_t to, Port port, bool gradient = false)
    {
        if (from != to && m_linked.emplace(from, to).second)
            outline.links.push_back({from, to, port, gradient});
    }

    void attach(std::size_t node, std::size_t collective)
    {
        outline.nodes[node].collectives.push_back(collective);
        outline.nodes[node].received += m_analysis.collectives[collective].received;
        outline.nodeOfCollective[collective] = node;
    }

    /// Adds a node after `from` for each run of the collectives that has one cause, and returns the last.
    std::size_t chain(std::size_t from, const std::vector<std::size_t>& collectives, Port port, std::size_t frame)
    {
        std::optional<Why> why;
        for (const std::size_t index : collectives) {
            const Collective& collective = m_analysis.collectives[index];
            if (collective.why != why) {
                const std::size_t node = add({.kind = Kind::Communication,
                                              .frame = frame,
                                              .at = collective.at,
                                              .tensor = collective.tensor,
                                              .ofParameter = isParameter(collective.tensor)});
                link(from, node, port, collective.why == Why::Gradient);
                from = node;
            }
            why = collective.why;
            attach(from, index);
        }
        return from;
    }

    std::vector<std::size_t> collectivesOf(OperatorId id, std::optional<std::size_t> input, bool gradients) const
    {
        std::vector<std::size_t> found;
        std::ranges::copy_if(m_collectivesAt[id], std::back_inserter(found), [&](std::size_t index) {
            const Collective& collective = m_analysis.collectives[index];
            return collective.input == input && (collective.why == Why::Gradient) == gradients;
        });
        return found;
    }

    void connectInput(Port port)
    {
        const std::size_t own = outline.nodeOfOperator[port.consumer];
        const std::size_t frame = outline.nodes[own].frame;
        const bool hidden = outline.nodes[own].kind == Kind::Cell;
        const TensorId tensor = m_graph.operators[port.consumer].inputs[port.input];
        const GraphTensor::Role role = m_graph.tensors[tensor].role;
        const std::vector<std::size_t> collectives = collectivesOf(port.consumer, port.input, false);
        std::optional<std::size_t>& source = m_nodeOfTensor[tensor];
        if (!source && !hidden && role != GraphTensor::Role::Constant)
            source = add({.kind = Kind::Tensor,
                          .frame = role == GraphTensor::Role::Data ? 0 : frame,
                          .at = port.consumer,
                          .tensor = tensor,
                          .ofParameter = isParameter(tensor)});
        if (!source || *source == own || (hidden && role == GraphTensor::Role::Data)) {
            if (source)
                link(*source, own, port);
            for (const std::size_t index : collectives)
                attach(own, index);
            return;
        }
        const std::pair arrival(tensor, m_graph.operators[port.consumer].stage);
        link(chain(m_arrivals.contains(arrival) ? m_arrivals.at(arrival) : *source, collectives, port, frame), own,
             port);
        for (const std::size_t index : collectives) {
            if (m_analysis.collectives[index].why == Why::Pipeline && !m_analysis.collectives[index].change)
                m_arrivals[arrival] = *outline.nodeOfCollective[index];
        }
        if (m_view.gradients && !hidden)
            chain(*source, collectivesOf(port.consumer, port.input, true), port, frame);
    }

    void connect(OperatorId id)
    {
        const GraphOperator& node = m_graph.operators[id];
        for (std::size_t input = 0; input < node.inputs.size(); ++input)
            connectInput({id, input});
        std::size_t last = outline.nodeOfOperator[id];
        const std::vector<std::size_t> collectives = collectivesOf(id, std::nullopt, false);
        if (outline.nodes[last].kind != Kind::Cell) {
            last = chain(last, collectives, {id, 0}, outline.nodes[last].frame);
        } else {
            for (const std::size_t index : collectives)
                attach(last, index);
        }
        for (const TensorId output : node.outputs)
            m_nodeOfTensor[output] = last;
    }

    const Graph& m_graph;
    const Analysis& m_analysis;
    const OutlineView& m_view;
    std::map<Part, Survey> m_cells;
    /// Per list, its closed entry that was met last.
    std::map<Part, std::string_view> m_lastEntry;
    std::vector<std::optional<std::size_t>> m_nodeOfTensor;
    /// The send by which a tensor has reached a later stage.
    std::map<std::pair<TensorId, Index>, std::size_t> m_arrivals;
    std::vector<std::vector<std::size_t>> m_collectivesAt;
    std::set<std::pair<std::size_t, std::size_t>> m_linked;
};

} // namespace

void OutlineView::reveal(std::string_view scope)
{
    for (const std::string_view enclosing : enclosingScopes(scope))
        open.emplace(enclosing);
}

OutlineView firstViewOf(const Graph& graph)
{
    constexpr std::size_t small = 12;

    OutlineView view;
    const auto isParameter = [&](TensorId id) { return graph.tensors[id].role == GraphTensor::Role::Parameter; };
    for (const GraphOperator& node : graph.operators) {
        const std::vector<std::string_view> scopes = enclosingScopes(node.scope);
        const auto entry =
            std::ranges::find_if(scopes, [](std::string_view scope) { return isNumberedCell(cellsOf(scope).back()); });
        if (graph.operators.size() <= small && entry == scopes.end())
            view.reveal(node.scope);
        else if (entry != scopes.end() && std::ranges::any_of(node.inputs, isParameter))
            view.reveal(parentOf(*entry));
    }
    return view;
}

Outline outlineOf(const Graph& graph, const Analysis& analysis, const OutlineView& view)
{
    return Outliner(graph, analysis, view).outline;
}

std::vector<OperatorId> searchOperators(const Graph& graph, std::string_view text)
{
    const std::string wanted = lowerCase(text);
    const auto has = [&](const std::string& name) { return lowerCase(name).find(wanted) != std::string::npos; };
    std::vector<OperatorId> found;
    for (OperatorId id = 0; id < graph.operators.size() && !text.empty(); ++id) {
        const GraphOperator& node = graph.operators[id];
        if (has(node.name) || has(node.type) || std::ranges::any_of(node.inputs, [&](TensorId input) {
                return !graph.tensors[input].producer && has(graph.tensors[input].name);
            }))
            found.push_back(id);
    }
    return found;
}

} // namespace shardscope
