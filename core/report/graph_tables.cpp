#include "core/report/graph_tables.h"

#include "core/base/text.h"
#include "core/graph/scopes.h"
#include "core/notation/notation.h"
#include "core/report/collective_list.h"
#include "core/report/graph_facts.h"
#include "core/report/program_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

using Status = OperatorAnalysis::Status;
using TextRows = std::vector<std::vector<std::string>>;
using Why = Collective::Why;

/// Visits the derived collectives of the rank's stage, each with the ranks of its group as text.
void forEachInStage(const GraphModel& model, Rank rank,
                    const std::function<void(const Collective&, const std::string&)>& visit)
{
    for (const CollectiveRow& row : derivedCollectives(*model.graph, model.analysis, rank, model.degrees)) {
        if (const Collective& each = model.analysis.collectives[*row.derived]; each.stage == model.graph->stageOf(rank))
            visit(each, row.groupText());
    }
}

} // namespace

Table graphOperatorTable(const GraphModel& model)
{
    TextRows rows;
    for (OperatorId id = 0; id < model.graph->operators.size(); ++id) {
        const GraphOperator& node = model.graph->operators[id];
        const OperatorAnalysis& result = model.analysis.operators[id];
        if (result.status == Status::Invalid) {
            rows.push_back({node.name, node.type, node.strategy ? strategyText(*node.strategy) : "", "invalid", ""});
        } else if (result.status != Status::NotAnalysed) {
            const std::optional<Sharding> held = model.analysis.tensors[model.graph->resultOf(id)].onOwnShape();
            rows.push_back({node.name, node.type,
                            result.placement
                                ? strategyText(result.placement->strategy) + (result.defaulted ? " by default" : "")
                                : "from its neighbours",
                            result.placement ? model.meshText(result.placement->mesh) : "",
                            held ? listText(held->largestLocalShape()) : ""});
        }
    }
    return tableOf({"Name", "Operator", "Strategy", "Device matrix", "Local result"}, std::move(rows));
}

Table skippedOperatorTable(const GraphModel& model)
{
    TextRows rows;
    for (OperatorId id = 0; id < model.graph->operators.size(); ++id) {
        if (model.analysis.operators[id].status == Status::NotAnalysed)
            rows.push_back({model.graph->operators[id].name, model.analysis.operators[id].reason});
    }
    return tableOf({"Name", "Reason"}, std::move(rows));
}

Table forwardPassTable(const GraphModel& model, Rank rank)
{
    TextRows rows;
    const Redistribution* previous = nullptr;
    Port previousPort;
    forEachInStage(model, rank, [&](const Collective& each, const std::string& group) {
        if (each.why == Why::Gradient)
            return;
        const Port port{each.at, each.input.value_or(0)};
        const Redistribution* edge =
            each.why == Why::Redistribution ? model.analysis.operators[each.at].edges[port.input].get() : nullptr;
        // The other planner's figure is for the whole change, so only the change's first step shows it.
        const bool firstStep = edge && (edge != previous || port != previousPort);
        rows.push_back({std::string(primitiveName(each.kind)),
                        fmt::format("{} {}", each.input ? "before" : "after", model.graph->operators[each.at].name),
                        std::string(nameOf(each.why)), group, bytesText(each.received),
                        firstStep && edge->leastBusiest
                            ? bytesText(*edge->leastBusiest * each.dtype.bytes) + " for all steps"
                            : ""});
        previous = edge;
        previousPort = port;
    });
    return tableOf({"Collective", "Where", "Why", "Group", "Receives", "Collective planner"}, std::move(rows));
}

Table graphParameterTable(const GraphModel& model, Rank rank)
{
    std::map<TensorId, std::string> gradients;
    forEachInStage(model, rank, [&](const Collective& each, const std::string& group) {
        if (each.why != Why::Gradient)
            return;
        std::string& text = gradients[each.tensor];
        text += fmt::format("{}{} over {}", text.empty() ? "" : ", then ", primitiveName(each.kind), group);
    });
    const Graph& graph = *model.graph;
    TextRows rows;
    for (TensorId id = 0; id < graph.tensors.size(); ++id) {
        const TensorAnalysis& tensor = model.analysis.tensors[id];
        if (!tensor.stored || tensor.stage != graph.stageOf(rank))
            continue;
        const std::string summed = gradients.contains(id) ? gradients[id] : "no collective";
        rows.push_back({graph.tensors[id].name, listText(*tensor.shape),
                        regionText(*tensor.stored->regionOf(rank - graph.firstRank(tensor.stage))),
                        model.knowsGradientsOf(rank) ? summed : "unknown"});
    }
    return tableOf({"Name", "Shape", "This rank holds", "Gradient"}, std::move(rows));
}

Table compiledTable(const GraphModel& model)
{
    if (model.source->program)
        return programTable(model);
    std::vector<std::size_t> order(model.compiled.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return model.compiled[at].received; });
    TextRows rows;
    for (const std::size_t at : order) {
        const CompiledCollective& each = (*model.source->compiled)[at];
        const std::string cell = dottedName(cellsOf(each.cell));
        rows.push_back({each.primitive, std::string(each.pass()), model.compiled[at].groupText(),
                        std::string(each.dtype.value_or(DType{"unknown"}).name), bytesOrUnknown(each.bytes),
                        bytesOrUnknown(each.received), numberText(each.runs), cell.empty() ? each.scope : cell});
    }
    return tableOf({"Collective", "Pass", "Group", "Type", "Passes in", "Receives", "Runs", "Cell"}, std::move(rows));
}

bool isCurrentChoice(const GraphModel& model, OperatorId id, const Choice& choice)
{
    const GraphOperator& node = model.graph->operators[id];
    const std::optional<OperatorPlacement>& placement = model.analysis.operators[id].placement;
    return placement && node.inLayouts.empty() && choice.strategy == placement->strategy
           && choice.outStrategy == node.outStrategy;
}

Table choiceTable(const GraphModel& model, OperatorId id, const Choices& choices)
{
    TextRows rows;
    for (const Choice& choice : choices.ranked)
        rows.push_back({strategyText(choice.strategy), choice.outStrategy ? strategyText(*choice.outStrategy) : "",
                        choice.score ? numberText(static_cast<Total>(std::round(*choice.score))) : "unknown",
                        bytesText(choice.forwardBytes), bytesText(choice.gradientBytes), numberText(choice.repeats),
                        isCurrentChoice(model, id, choice) ? "current" : ""});
    return tableOf({"Strategy", "out_strategy", "Score", "Forward", "Gradients", "Repeats", ""}, std::move(rows));
}

Table collectiveTable(const CollectiveRows& rows)
{
    const auto at = [rows](Index row) -> const CollectiveRow& { return (*rows)[row]; };
    const auto received = [at](Index row) { return receivedText(at(row)); };
    return {.count = std::ssize(*rows),
            .columns = {{"Collective", 19, [=](Index row) { return at(row).primitive; }},
                        {"Receives", 19, received,
                         [=](Index row) { return static_cast<double>(at(row).received.value_or(-1) * at(row).runs); }},
                        {"Pass", 17, [=](Index row) { return std::string(at(row).pass); }},
                        {"Group", 15, [=](Index row) { return at(row).axis.empty() ? at(row).group : at(row).axis; }},
                        {"Place", 30, [=](Index row) { return at(row).place; }}}};
}

Table fullCollectiveTable(const CollectiveRows& rows)
{
    const auto at = [rows](Index row) -> const CollectiveRow& { return (*rows)[row]; };
    return {.count = std::ssize(*rows),
            .columns = {{"collective", 1, [=](Index row) { return at(row).primitive; }},
                        {"bytes received", 1,
                         [=](Index row) { return at(row).received ? fmt::format("{}", *at(row).received) : ""; }},
                        {"runs", 1, [=](Index row) { return at(row).runsKnown ? std::to_string(at(row).runs) : ""; }},
                        {"pass", 1, [=](Index row) { return std::string(at(row).pass); }},
                        {"group", 1, [=](Index row) { return at(row).group; }},
                        {"group size", 1, [=](Index row) { return std::to_string(at(row).groupSize); }},
                        {"dtype", 1, [=](Index row) { return std::string(at(row).dtype.value_or(DType()).name); }},
                        {"place", 1, [=](Index row) { return at(row).place; }},
                        {"layer", 1, [=](Index row) { return at(row).layer; }},
                        {"axis", 1, [=](Index row) { return at(row).axis; }},
                        {"source", 1, [=](Index row) { return at(row).source; }}}};
}

} // namespace shardscope
