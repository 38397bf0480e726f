#include "ui/pages/graph/graph_facts.h"

#include "core/base/text.h"
#include "core/graph/scopes.h"
#include "core/notation/notation.h"
#include "ui/pictures/graph_picture.h"
#include "ui/text.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

namespace shardscope {
namespace {

using Status = OperatorAnalysis::Status;
using Why = Collective::Why;

constexpr std::size_t mostListed = 6;

QString sentence(const std::string& clause)
{
    return sentenceOf({.message = clause.ends_with('.') ? clause.substr(0, clause.size() - 1) : clause});
}

QString bytes(const std::optional<Total>& amount)
{
    return amount ? shown(bytesText(*amount)) : "unknown";
}

QString splitText(const Layout& layout, const Shape& shape)
{
    return shown(listText(shape) + " " + fieldsOf(layout).split);
}

class Explainer {
public:
    Explainer(const GraphModel& model, Rank rank)
        : m_model(model)
        , m_graph(*model.graph)
        , m_analysis(model.analysis)
        , m_rank(rank)
    {
    }

    GraphFacts whole() const
    {
        GraphFacts result{shown(m_model.source->title), shown(countText(m_graph.devices(), "device"))};
        const auto count = [&](Status status) {
            return std::ranges::count(m_analysis.operators, status, &OperatorAnalysis::status);
        };
        Facts& facts = result.facts;
        if (m_model.source->devicesGuessed && m_graph.stages == m_model.source->graph.stages)
            facts.warning(
                "The dumps do not state the device count. This is the least that fits; enter the real one above.");
        if (!m_graph.operators.empty())
            facts.value("Operators",
                        shown(numberText(m_graph.operators.size()))
                            + (count(Status::NotAnalysed) > 0
                                   ? QString(", %1 not analysed").arg(count(Status::NotAnalysed))
                                   : "")
                            + (count(Status::Invalid) > 0 ? QString(", %1 invalid").arg(count(Status::Invalid)) : ""));
        if (m_graph.stages.size() > 1)
            facts.value("Devices per stage", shown(listText(m_graph.stages)));
        if (m_model.source->compiled) {
            std::map<std::string, std::pair<Index, Total>> kinds;
            for (const LedgerEntry& entry : m_model.compiled)
                kinds[entry.primitive] = {kinds[entry.primitive].first + 1,
                                          kinds[entry.primitive].second + entry.received.value_or(0) * entry.runs};
            facts.heading("The compiled program")
                .paragraph(QString("Rank %1's collectives, and what it receives from them in a step:")
                               .arg(m_model.source->rank));
            QStringList lines;
            for (const auto& [kind, figures] : kinds)
                lines << QString("%1 %2 %3").arg(figures.first, 2).arg(shown(kind), -13).arg(bytes(figures.second));
            facts.code(lines);
        }
        if (!m_graph.operators.empty())
            addTotals(facts);
        if (m_model.source->partitioning && m_analysis.findings.empty() && m_graph == m_model.source->graph)
            facts.paragraph("The collectives, gradient groups and parameter slices that Shardscope derives agree with "
                            "the compiler's.");
        facts.paragraph("Select an operator, a collective or a row to see why it is so.");
        return result;
    }

    GraphFacts ofOperator(OperatorId id) const
    {
        const GraphOperator& node = m_graph.operators[id];
        const OperatorAnalysis& analysis = m_analysis.operators[id];
        GraphFacts result{shown(node.scope.empty() ? node.name : node.type),
                          shown(node.scope.empty() ? node.type : "")};
        Facts& facts = result.facts;
        if (!node.scope.empty())
            facts.code({shown(node.name)});
        if (analysis.status == Status::Invalid)
            facts.warning(sentence(analysis.reason));
        if (analysis.status == Status::NotAnalysed)
            facts.warning("Not analysed: " + shown(analysis.reason) + ". Its edges are unknown.");
        if (analysis.status == Status::Follows)
            facts.paragraph(analysis.rule->kind == Rule::Kind::Reshape
                                ? "A Reshape has no layout of its own. It takes its input as it comes and gives its "
                                  "user what that needs."
                                : "With no strategy it passes its input's layout on.");
        if (analysis.placement)
            addPlacement(facts, id);
        addCollectives(facts, [&](const Collective& each) { return each.at == id; });
        if (analysis.score)
            facts.value("MindSpore's score, without edges",
                        shown(numberText(static_cast<Total>(analysis.score->total()))));
        addSource(facts, id);
        return result;
    }

    GraphFacts ofTensor(TensorId id) const
    {
        const TensorAnalysis& tensor = m_analysis.tensors[id];
        const std::optional<Sharding>& sharding = tensor.stored ? tensor.stored : tensor.held;
        const GraphTensor& given = m_graph.tensors[id];
        GraphFacts result{given.role == GraphTensor::Role::Parameter ? "Parameter" : "Data", shown(tensor.dtype.name)};
        result.facts.code({shown(given.name)});
        if (!sharding) {
            result.facts.warning("Its layout is unknown, since the operator that uses it is invalid or not analysed.");
            return result;
        }
        const Rank rank = rankIn(tensor.stage);
        result.facts.value("Shape", shown(listText(sharding->shape())))
            .value("Layout", shown(layoutText(sharding->layout())))
            .value(QString("Rank %1 holds").arg(rank),
                   shown(regionText(sharding->regionAt(rank - m_graph.firstRank(tensor.stage)))));
        addCollectives(result.facts, [&](const Collective& each) { return each.tensor == id; });
        return result;
    }

    GraphFacts ofCell(const Outline::Node& node) const
    {
        GraphFacts result{cellTitle(node, false), shown(cellClass(cellsOf(node.scope).back()))};
        result.facts.value("Operators", shown(numberText(node.operators)))
            .value("A device receives within it, forward", bytes(node.received));
        if (node.repeats > 1)
            result.facts.paragraph(
                QString("These %1 cells have the same operators, shapes and layouts.").arg(node.repeats));
        if (node.invalid > 0)
            result.facts.warning(shown(countText(node.invalid, "operator")) + " within it cannot be sharded as asked.");
        result.facts.paragraph("Open it with Enter or a double click. Backspace closes the cell around the selection.");
        return result;
    }

    GraphFacts ofCollective(std::size_t index) const
    {
        const Collective& collective = m_analysis.collectives[index];
        GraphFacts result{shown(primitiveName(collective.kind)), shown(nameOf(collective.why))};
        if (collective.why != Why::Pipeline)
            result.facts.value(QString("Group of rank %1").arg(rankIn(collective.stage)), groupText(collective));
        result.facts.value("A device passes in, and receives",
                           bytes(collective.bytes) + ", " + bytes(collective.received));
        addCause(result.facts, collective);
        return result;
    }

    GraphFacts ofCompiled(const GraphSelection& selection) const
    {
        const CompiledCollective& compiled = (*m_model.source->compiled)[*selection.compiled];
        GraphFacts result{shown(compiled.primitive), shown(compiled.pass())};
        Facts& facts = result.facts;
        facts.value(QString("Group of rank %1").arg(m_model.source->rank), shown(compiled.group.text()))
            .value("Passes in, and receives", bytes(compiled.bytes) + ", " + bytes(compiled.received) + "  "
                                                  + shown(compiled.dtype.value_or(DType()).name));
        if (compiled.bytes && compiled.resultBytes
            && (compiled.primitive == "AllGather" || compiled.primitive == "ReduceScatter")
            && std::max(*compiled.bytes, *compiled.resultBytes)
                   != std::min(*compiled.bytes, *compiled.resultBytes) * std::ssize(compiled.group.ranks))
            facts.warning("Its shapes do not fit the group that the dump lists. The bytes follow the shapes.");
        if (compiled.runs > 1)
            facts.paragraph(
                QString("It runs %1 times a step, since its subgraph is called that often.").arg(compiled.runs));
        if (compiled.backward && !compiled.forwardPrimitive.empty())
            facts.paragraph(
                QString("It carries the gradient back through the forward %1.").arg(shown(compiled.forwardPrimitive)));
        if (compiled.recomputed)
            facts.paragraph(
                "It is a forward collective, run again because its result was not kept for the backward pass.");
        if (selection.collective)
            addCause(facts, m_analysis.collectives[*selection.collective]);
        else if (selection.at)
            facts
                .paragraph(compiled.parameter ? "No strategy accounts for it. It comes right after this operator uses "
                                                "its weight, so it is most likely part of the operator's own code."
                                              : "No strategy accounts for it. It has the scope of this operator.")
                .code({shown(m_graph.operators[*selection.at].name)});
        else
            facts.paragraph("It has no place in the forward graph.");
        facts.value(QString("Line %1 of the validate dump").arg(compiled.line),
                    shown(compiled.scope).replace('/', "/ "));
        return result;
    }

private:
    Rank rankIn(Index stage) const
    {
        const Rank first = m_graph.firstRank(stage);
        return m_rank >= first && m_rank < first + m_graph.stages[stage] ? m_rank
                                                                         : first + m_rank % m_graph.stages[stage];
    }

    QString groupText(const Collective& collective) const
    {
        return shown(ranksText(groupOf(m_graph, collective, rankIn(collective.stage))));
    }

    void addTotals(Facts& facts) const
    {
        const Rank rank = m_rank % m_graph.devices();
        const Index stage = m_graph.stageOf(rank);
        std::array<Total, 2> received{};
        for (const Collective& each : m_analysis.collectives)
            received[each.why == Why::Gradient ? 1 : 0] += each.stage == stage ? each.received : 0;
        facts.heading("From the strategies")
            .value(QString("Rank %1 receives, forward").arg(rank), bytes(received[0]))
            .value("And for parameters' gradients", bytes(received[1]));
        const bool allScored = std::ranges::all_of(m_analysis.operators, [](const OperatorAnalysis& each) {
            return each.score || each.status == Status::Follows;
        });
        if (allScored)
            facts.value("MindSpore's score", shown(numberText(static_cast<Total>(m_analysis.score().total()))));
    }

    void addPlacement(Facts& facts, OperatorId id) const
    {
        const GraphOperator& node = m_graph.operators[id];
        const OperatorPlacement& placement = *m_analysis.operators[id].placement;
        if (m_analysis.operators[id].defaulted)
            facts.paragraph("It has no strategy, so MindSpore cuts it by batch.");
        facts.value("Device matrix", shown(fieldsOf(Layout(placement.mesh, {})).mesh));
        for (const auto& [role, shardings] :
             {std::pair("Input", &placement.inputs), std::pair("Output", &placement.outputs)}) {
            for (std::size_t index = 0; index < std::min(mostListed, shardings->size()); ++index) {
                const Sharding& sharding = (*shardings)[index];
                facts.value(QString("%1%2, a device has %3")
                                .arg(role, shardings->size() > 1 ? QString(" %1").arg(index) : "",
                                     shown(listText(sharding.largestLocalShape()))),
                            splitText(sharding.layout(), sharding.shape()));
            }
        }
        if (!placement.mesh.axes().empty() && std::ranges::count(placement.mesh.axes(), repeatAxis, &MeshAxis::name) > 0
            && node.inLayouts.empty())
            facts.paragraph("The cuts do not use all devices, so those along the repeat axis do identical work.");
    }

    void addCollectives(Facts& facts, const std::function<bool(const Collective&)>& concerns) const
    {
        std::size_t listed = 0;
        for (const Collective& each : m_analysis.collectives) {
            if (!concerns(each) || ++listed > mostListed)
                continue;
            facts
                .heading((each.why == Why::Gradient ? "Gradient " : "") + shown(primitiveName(each.kind)) + ", "
                         + bytes(each.received))
                .paragraph(sentence(each.reason));
            if (each.why != Why::Pipeline)
                facts.code({"ranks " + groupText(each)});
        }
    }

    void addCause(Facts& facts, const Collective& collective) const
    {
        const QString user = shown(m_graph.operators[collective.at].name);
        facts.heading("Why");
        if (collective.why != Why::Redistribution) {
            facts.paragraph(sentence(collective.reason));
            if (collective.why == Why::Forward)
                facts.value("It belongs to", user);
            return addSource(facts, collective.at);
        }
        const Redistribution& edge = *m_analysis.operators[collective.at].edges[*collective.input];
        const PlanRequest& change = edge.request;
        facts.value(shown(m_graph.tensors[collective.tensor].name) + " gives", shown(layoutText(change.from)))
            .value("but " + user + " needs", shown(layoutText(change.to)))
            .paragraph(sentence(collective.reason))
            .heading("The whole edge, busiest device")
            .code({"MindSpore   " + bytes(edge.plan.traffic.busiest * collective.dtype.bytes),
                   "Collective  "
                       + (edge.leastBusiest ? bytes(*edge.leastBusiest * collective.dtype.bytes) : "no plan")});
        addSource(facts, collective.at);
    }

    void addSource(Facts& facts, OperatorId id) const
    {
        if (!m_graph.operators[id].source.empty())
            facts.value("Source", shown(m_graph.operators[id].source));
    }

    const GraphModel& m_model;
    const Graph& m_graph;
    const Analysis& m_analysis;
    Rank m_rank;
};

} // namespace

GraphFacts graphFacts(const GraphModel& model, const Outline* outline, const GraphSelection& selection, Rank rank)
{
    const Explainer explainer(model, rank);
    if (selection.compiled)
        return explainer.ofCompiled(selection);
    if (selection.collective)
        return explainer.ofCollective(*selection.collective);
    if (selection.tensor)
        return explainer.ofTensor(*selection.tensor);
    if (!selection.at)
        return explainer.whole();
    const Outline::Node* node = outline != nullptr && !selection.cell.empty()
                                    ? &outline->nodes[outline->nodeOfOperator[*selection.at]]
                                    : nullptr;
    return node != nullptr && node->kind == Outline::Node::Kind::Cell ? explainer.ofCell(*node)
                                                                      : explainer.ofOperator(*selection.at);
}

} // namespace shardscope
