#include "core/report/graph_facts.h"

#include "core/base/text.h"
#include "core/graph/graph_product.h"
#include "core/graph/scopes.h"
#include "core/notation/notation.h"
#include "core/report/collective_list.h"
#include "core/report/finding_text.h"
#include "core/report/program_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace shardscope {
namespace {

using Status = OperatorAnalysis::Status;
using Why = Collective::Why;

void addLargest(Facts& facts, const std::vector<CollectiveRow>& rows)
{
    std::vector<const CollectiveRow*> largest(rows.size());
    std::ranges::transform(rows, largest.begin(), [](const CollectiveRow& row) { return &row; });
    std::ranges::stable_sort(largest, std::greater(), &CollectiveRow::receivedInAllRuns);
    if (!largest.empty())
        facts.heading("The largest collectives");
    for (const CollectiveRow* row : largest | std::views::take(5))
        facts.value(fmt::format("{}{}, {}{}{}", row->primitive, row->axis.empty() ? "" : " over " + row->axis,
                                row->pass, row->place.empty() ? "" : ", in " + row->place,
                                row->source.empty() || row->at ? "" : ", " + row->source),
                    bytesOrUnknown(row->received ? std::optional(row->receivedInAllRuns()) : std::nullopt));
}

void addCompiledTotals(Facts& facts, const GraphModel& model)
{
    const std::string count = countText(std::ssize(model.compiled), "collective");
    if (model.source->program)
        facts.paragraph(fmt::format("A device receives {} in one call, from {}.", totalText(model), count));
    else
        facts.paragraph(
            fmt::format("Rank {} receives {} in one step, from {}.", model.source->rank, totalText(model), count));
    if (model.compiled.empty())
        return;
    addLargest(facts, model.compiled);
    facts.heading("By axis and type");
    for (const auto& [axis, dtype, bytes, unknown] : trafficByAxis(model.compiled))
        facts.code(fmt::format("{:<7} {:<4} {}{}", axis.empty() ? "unknown" : axis, dtype, bytesText(bytes),
                               unknown > 0 ? fmt::format(" + {} of unknown size", unknown) : ""));

    std::map<std::string, std::vector<CollectiveRow>> kinds;
    for (const CollectiveRow& row : model.compiled)
        kinds[row.primitive].push_back(row);
    facts.heading("By kind");
    for (const auto& [kind, rows] : kinds) {
        Total bytes = 0;
        for (const CollectiveRow& row : rows)
            bytes += row.receivedInAllRuns();
        const auto unknown = std::ranges::count_if(rows, [](const CollectiveRow& row) { return !row.received; });
        facts.code(fmt::format("{:>2} {:<13} {}", rows.size(), kind,
                               unknown == std::ssize(rows)
                                   ? "unknown"
                                   : bytesText(bytes) + (unknown > 0 ? fmt::format(" + {} unknown", unknown) : "")));
    }
}

void addDerivedTotals(Facts& facts, const GraphModel& model, Rank rank)
{
    const Index stage = model.graph->stageOf(rank);
    Total forward = 0;
    Total gradients = 0;
    for (const Collective& each : model.analysis.collectives)
        (each.why == Why::Gradient ? gradients : forward) += each.stage == stage ? each.received : 0;
    const auto unscored = std::ranges::count_if(model.analysis.operators, [](const OperatorAnalysis& each) {
        return each.status != Status::Follows && !each.score;
    });
    const auto skipped = std::ranges::count(model.analysis.operators, Status::NotAnalysed, &OperatorAnalysis::status);
    const std::string bound = skipped > 0 || !model.knowsGradientsOf(rank) ? "at least " : "";
    if (model.source->compiled)
        facts.heading("From the strategies");
    facts.value(fmt::format("Rank {} receives in the forward pass", rank), bound + bytesText(forward))
        .value("For the weights' gradients it receives",
               model.knowsGradientsOf(rank) ? bound + bytesText(gradients) : "unknown")
        .value("MindSpore's score", numberText(static_cast<Total>(std::round(model.analysis.score().total()))));
    if (model.source->fromDumps && !model.source->partitioning)
        facts.warning(
            "There is no step_parallel_end dump for this number of devices. So the gradients and the optimizer "
            "sharding are unknown, and the forward pass leaves out the gathering of data and weights.");
    else if (!model.knowsGradientsOf(rank))
        facts.warning(fmt::format("The dumps are from rank {}, which is in another stage. So the gradients and the "
                                  "optimizer sharding of rank {} are "
                                  "unknown, and the forward pass leaves out the gathering of weights. Open the dumps "
                                  "of a rank of stage {} to see them.",
                                  model.source->rank, rank, stage));
    if (unscored > 0)
        facts.paragraph(
            fmt::format("The score leaves out {} whose formula is not known.", countText(unscored, "operator")));
    if (model.source->compiled)
        return;
    std::vector<CollectiveRow> own = derivedCollectives(*model.graph, model.analysis, rank, model.degrees);
    std::erase_if(own,
                  [&](const CollectiveRow& row) { return model.analysis.collectives[*row.derived].stage != stage; });
    addLargest(facts, own);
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

    Facts ofOperator(OperatorId id) const
    {
        const GraphOperator& node = m_graph.operators[id];
        const OperatorAnalysis& analysis = m_analysis.operators[id];
        Facts facts{node.scope.empty() ? node.name : node.type, node.scope.empty() ? node.type : ""};
        if (!node.scope.empty())
            facts.code(node.name);
        if (analysis.status == Status::Invalid)
            facts.warning(asSentence(analysis.reason));
        if (analysis.status == Status::NotAnalysed)
            facts.warning(
                fmt::format("Not analysed: {}. The layouts of its inputs and outputs are unknown.", analysis.reason));
        if (analysis.status == Status::Follows)
            facts.paragraph(analysis.rule->kind == Rule::Kind::Reshape
                                ? "A Reshape has no layout of its own. It takes its input in any layout, and gives its "
                                  "output in the layout that the next operator needs."
                                : "This operator has no strategy, so its output keeps the layout of its input.");
        if (analysis.placement)
            addPlacement(facts, id);
        addCollectives(facts, [&](const Collective& each) { return each.at == id; });
        if (analysis.score)
            facts.value("MindSpore's score for the operator alone",
                        numberText(static_cast<Total>(analysis.score->total())));
        addSource(facts, id);
        return facts;
    }

    Facts ofTensor(TensorId id) const
    {
        const TensorAnalysis& tensor = m_analysis.tensors[id];
        const std::optional<Sharding>& sharding = tensor.stored ? tensor.stored : tensor.held;
        const GraphTensor& given = m_graph.tensors[id];
        Facts facts{given.role == GraphTensor::Role::Parameter ? "Parameter" : "Data", std::string(tensor.dtype.name)};
        facts.code(given.name);
        if (!sharding)
            return facts.warning(
                "The layout is unknown, because the operator that uses this tensor is invalid or not analysed.");
        const Rank rank = rankIn(tensor.stage);
        facts.value("Shape", listText(sharding->shape()))
            .value("Layout", layoutText(sharding->layout()))
            .value(fmt::format("Rank {} holds", rank),
                   regionText(sharding->regionAt(rank - m_graph.firstRank(tensor.stage))));
        addCollectives(facts, [&](const Collective& each) { return each.tensor == id; });
        return facts;
    }

    static Facts ofCell(const Outline::Node& node)
    {
        Facts facts{cellTitle(node, false), std::string(cellClass(cellsOf(node.scope).back()))};
        facts.value("Operators", numberText(node.operators))
            .value("One device receives in the forward pass", bytesText(node.received));
        if (node.repeats > 1)
            facts.paragraph(fmt::format("These {} cells have the same operators, shapes and layouts.", node.repeats));
        if (node.invalid > 0)
            facts.warning(countText(node.invalid, "operator") + " in this cell cannot be sharded as asked.");
        return facts.paragraph(
            "Press Enter or double-click to open the cell. Backspace closes the cell around the selection.");
    }

    Facts ofCollective(std::size_t index) const
    {
        const Collective& collective = m_analysis.collectives[index];
        Facts facts{std::string(primitiveName(collective.kind)), std::string(nameOf(collective.why))};
        if (collective.why != Why::Pipeline)
            facts.value(fmt::format("Group of rank {}", rankIn(collective.stage)), membersText(collective));
        facts.value("One device passes in", bytesText(collective.bytes))
            .value("One device receives", bytesText(collective.received));
        addCause(facts, collective);
        return facts;
    }

    Facts ofCompiled(const GraphSelection& selection) const
    {
        const CompiledCollective& compiled = (*m_model.source->compiled)[*selection.compiled];
        Facts facts{compiled.primitive, std::string(compiled.pass())};
        facts.value(fmt::format("Group of rank {}", m_model.source->rank), compiled.group.text())
            .value("The rank passes in",
                   bytesOrUnknown(compiled.bytes) + (compiled.dtype ? fmt::format(" of {}", compiled.dtype->name) : ""))
            .value("The rank receives", bytesOrUnknown(compiled.received));
        if (compiled.runs > 1)
            facts.paragraph(fmt::format(
                "This collective runs {} times in a step, because its subgraph is called that often.", compiled.runs));
        if (compiled.backward && !compiled.forwardPrimitive.empty())
            facts.paragraph(fmt::format("This collective carries the gradient back through the forward {}.",
                                        compiled.forwardPrimitive));
        if (compiled.recomputed)
            facts.paragraph(
                "This forward collective runs again, because its result was not kept for the backward pass.");
        if (selection.collective)
            addCause(facts, m_analysis.collectives[*selection.collective]);
        else if (selection.at)
            facts
                .paragraph(compiled.parameter
                               ? "No strategy explains this collective. It comes right after the operator below uses "
                                 "its weight, so it is probably part of that operator's own code."
                               : "No strategy explains this collective. It has the scope of the operator below.")
                .code(m_graph.operators[*selection.at].name);
        else
            facts.paragraph("This collective has no place in the forward graph.");
        return facts.value(fmt::format("Line {} of the validate dump", compiled.line), compiled.scope);
    }

private:
    static constexpr std::size_t mostListed = 6;

    Rank rankIn(Index stage) const
    {
        const Rank first = m_graph.firstRank(stage);
        return m_rank >= first && m_rank < first + m_graph.stages[stage] ? m_rank
                                                                         : first + m_rank % m_graph.stages[stage];
    }

    std::string membersText(const Collective& collective) const
    {
        return ranksText(groupOf(m_graph, collective, rankIn(collective.stage)));
    }

    void addPlacement(Facts& facts, OperatorId id) const
    {
        const OperatorPlacement& placement = *m_analysis.operators[id].placement;
        if (m_analysis.operators[id].defaulted)
            facts.paragraph("This operator has no strategy, so MindSpore splits it along the batch.");
        facts.value("Device matrix", m_model.meshText(placement.mesh));
        for (const auto& [role, shardings] :
             {std::pair("Input", &placement.inputs), std::pair("Output", &placement.outputs)}) {
            for (std::size_t index = 0; index < std::min(mostListed, shardings->size()); ++index) {
                const Sharding& sharding = (*shardings)[index];
                const GraphOperator& given = m_model.graph->operators[id];
                const std::string name = shardings != &placement.inputs
                                             ? ""
                                             : fmt::format(" ({}{})", m_model.graph->tensors[given.inputs[index]].name,
                                                           isTransposed(given, index) ? ", used transposed" : "");
                facts.value(fmt::format("{}{}{}: one device holds {}", role,
                                        shardings->size() > 1 ? fmt::format(" {}", index) : "", name,
                                        listText(sharding.largestLocalShape())),
                            listText(sharding.shape()) + " " + fieldsOf(sharding.layout()).split);
            }
            if (shardings->size() > mostListed)
                facts.paragraph(fmt::format("… and {} more.", shardings->size() - mostListed));
        }
        if (std::ranges::count(placement.mesh.axes(), repeatAxis, &MeshAxis::name) > 0
            && m_graph.operators[id].inLayouts.empty())
            facts.paragraph("The strategy does not use all devices. Devices along the repeat axis do the same work.");
    }

    void addCollectives(Facts& facts, const std::function<bool(const Collective&)>& concerns) const
    {
        std::size_t listed = 0;
        for (const Collective& each : m_analysis.collectives) {
            if (!concerns(each) || ++listed > mostListed)
                continue;
            facts
                .heading(fmt::format("{}{}, {}", each.why == Why::Gradient ? "Gradient " : "", primitiveName(each.kind),
                                     bytesText(each.received)))
                .paragraph(asSentence(each.reason));
            if (each.why != Why::Pipeline)
                facts.code("ranks " + membersText(each));
        }
        if (listed > mostListed)
            facts.paragraph(fmt::format("… and {}.", countText(listed - mostListed, "more collective")));
    }

    void addCause(Facts& facts, const Collective& collective) const
    {
        const std::string& user = m_graph.operators[collective.at].name;
        facts.heading("Why");
        if (collective.why != Why::Redistribution) {
            facts.paragraph(asSentence(collective.reason));
            if (collective.why == Why::Forward)
                facts.value("Operator", user);
            return addSource(facts, collective.at);
        }
        const Redistribution& edge = *m_analysis.operators[collective.at].edges[*collective.input];
        facts.value(m_graph.tensors[collective.tensor].name + " has the layout", layoutText(edge.request.from))
            .value("but " + user + " needs", layoutText(edge.request.to))
            .paragraph(asSentence(collective.reason))
            .heading("All steps of this change")
            .paragraph("The busiest device receives, with each planner:")
            .code("MindSpore   " + bytesText(edge.plan.traffic.busiest * collective.dtype.bytes))
            .code("Collective  "
                  + (edge.leastBusiest ? bytesText(*edge.leastBusiest * collective.dtype.bytes) : "no plan"));
        addSource(facts, collective.at);
    }

    void addSource(Facts& facts, OperatorId id) const
    {
        if (!m_graph.operators[id].source.empty())
            facts.value("Source", m_graph.operators[id].source);
    }

    const GraphModel& m_model;
    const Graph& m_graph;
    const Analysis& m_analysis;
    Rank m_rank;
};

} // namespace

Facts graphSummary(const GraphModel& model, Rank rank)
{
    const GraphSource& source = *model.source;
    const Graph& graph = *model.graph;
    Facts facts{source.title, countText(graph.devices(), "device")};
    if (source.devicesGuessed && !graph.devicesTyped && graph.stages == source.graph.stages)
        facts.warning(
            "The dumps do not state the number of devices. This is the smallest number that fits. Set the real one.");
    if (source.isCompiled())
        addCompiledTotals(facts, model);
    // An invalid operator has no collectives, so the totals would be too low.
    if (!graph.operators.empty() && model.analysis.valid())
        addDerivedTotals(facts, model, rank % graph.devices());
    if (source.program) {
        facts.heading("The program").paragraph(programStatus(*source.program) + '.');
        for (const std::string& note : source.program->notes())
            facts.paragraph(note);
        return facts;
    }
    facts.heading("The graph");
    if (model.degrees)
        facts.value("Degrees", model.degrees->degrees.text() + (model.degrees->inferred ? " (inferred)" : ""));
    std::string operators = numberText(std::ssize(graph.operators));
    for (const auto& [status, words] : {std::pair(Status::NotAnalysed, "not analysed"), {Status::Invalid, "invalid"}}) {
        if (const auto count = std::ranges::count(model.analysis.operators, status, &OperatorAnalysis::status))
            operators += fmt::format(", {} {}", numberText(count), words);
    }
    if (!graph.operators.empty())
        facts.value("Operators", operators);
    if (graph.stages.size() > 1)
        facts.value("Devices per stage", listText(graph.stages));
    if (source.partitioning && graph == source.graph && model.knowsGradientsOf(rank % graph.devices())
        && model.analysis.valid()
        && std::ranges::count(model.analysis.findings, "compiler-differs", &Finding::code) == 0)
        facts.paragraph(
            fmt::format("These collectives, gradient groups and weight slices agree with the compiler's in {}.",
                        source.partitioning->path.filename().string()));
    return facts;
}

Facts graphFacts(const GraphModel& model, const Outline* outline, const GraphSelection& selection, Rank rank)
{
    const Explainer explainer(model, rank);
    if (selection.compiled && model.source->program)
        return programCollectiveFacts(model, *selection.compiled, rank);
    if (selection.compiled)
        return explainer.ofCompiled(selection);
    if (selection.collective)
        return explainer.ofCollective(*selection.collective);
    if (selection.tensor)
        return explainer.ofTensor(*selection.tensor);
    if (!selection.at) {
        Facts facts = graphSummary(model, rank);
        if (!model.analysis.findings.empty() && model.source->isCompiled())
            facts.heading("Problems");
        for (Finding finding : model.analysis.findings | std::views::take(model.source->isCompiled() ? 10 : 0)) {
            finding.file.clear();
            facts.paragraph(findingText(finding));
        }
        return facts.paragraph("Select a row or a box to see its explanation.");
    }
    const Outline::Node* node = outline != nullptr && !selection.cell.empty()
                                    ? &outline->nodes[outline->nodeOfOperator[*selection.at]]
                                    : nullptr;
    return node != nullptr && node->kind == Outline::Node::Kind::Cell ? Explainer::ofCell(*node)
                                                                      : explainer.ofOperator(*selection.at);
}

std::string cellTitle(const Outline::Node& node, bool withPath)
{
    const Cells cells = cellsOf(node.scope);
    const std::size_t kept =
        withPath ? cells.size() : std::min<std::size_t>(cells.size(), isNumberedCell(cells.back()) ? 2 : 1);
    return dottedName(std::span(cells).last(kept))
           + (node.repeats > 1 ? fmt::format("…{}", cellName(cellsOf(node.lastScope).back())) : "");
}

std::string bytesOrUnknown(const std::optional<Total>& bytes)
{
    return bytes ? bytesText(*bytes) : "unknown";
}

} // namespace shardscope
