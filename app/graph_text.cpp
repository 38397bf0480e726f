#include "app/console.h"
#include "app/graph_report.h"
#include "core/base/text.h"
#include "core/graph/collective_rows.h"
#include "core/graph/scopes.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace shardscope {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using Status = OperatorAnalysis::Status;
using Why = Collective::Why;

/// The first row is the heading. A table with no other is left out.
void printSection(std::string_view title, Rows rows, std::size_t mostRows = 40)
{
    const std::size_t count = rows.size() - 1;
    if (count == 0)
        return;
    rows.resize(std::min(count, mostRows) + 1);
    printLine();
    printLine(title);
    for (auto& row : rows)
        row[0].insert(0, "  ");
    printTable(rows);
    if (count > mostRows)
        printLine(fmt::format("  … and {} more; --json lists them all.", numberText(count - mostRows)));
}

std::string bytesOrUnknown(const std::optional<Total>& bytes)
{
    return bytes ? bytesText(*bytes) : "unknown";
}

void printSummary(const GraphReport& report)
{
    const Graph& graph = report.graph;
    const std::string stages = graph.stages.size() == 1 ? "" : " in stages of " + listText(graph.stages);
    const auto skipped = std::ranges::count(report.analysis.operators, Status::NotAnalysed, &OperatorAnalysis::status);
    printLine(fmt::format("{}{} on {}{}, as rank {} sees them", countText(graph.operators.size(), "operator"),
                          skipped == 0 ? "" : fmt::format(" ({} not analysed)", skipped),
                          countText(graph.devices(), "device"), stages, report.rank));
    if (report.source.partitioning && graph == report.source.graph
        && std::ranges::count(report.analysis.findings, "compiler-differs", &Finding::code) == 0)
        printLine(fmt::format("Collectives, gradient groups and parameter slices agree with {}.",
                              report.source.partitioning->path.filename().string()));
}

void printOperators(const GraphReport& report)
{
    Rows rows{{"Name", "Operator", "Strategy", "Device matrix", "Local result"}};
    Rows skipped{{"Name", "Reason"}};
    for (OperatorId id = 0; id < report.graph.operators.size(); ++id) {
        const GraphOperator& node = report.graph.operators[id];
        const OperatorAnalysis& result = report.analysis.operators[id];
        if (result.status == Status::NotAnalysed) {
            skipped.push_back({node.name, result.reason});
        } else if (result.status == Status::Invalid) {
            rows.push_back({node.name, node.type, node.strategy ? strategyText(*node.strategy) : "", "invalid"});
        } else {

            const std::optional<Sharding> held = report.analysis.tensors[report.graph.resultOf(id)].onOwnShape();
            rows.push_back({node.name, node.type,
                            result.placement
                                ? strategyText(result.placement->strategy) + (result.defaulted ? " by default" : "")
                                : "as its neighbours",
                            result.placement ? fieldsOf(Layout(result.placement->mesh, {})).mesh : "",
                            held ? listText(held->largestLocalShape()) : ""});
        }
    }
    printSection("Operators", std::move(rows));
    printSection("Not analysed", std::move(skipped));
}

void printCollectives(const GraphReport& report)
{
    const Index stage = report.graph.stageOf(report.rank);
    Rows rows{{"Collective", "Where", "Why", "Group", "Receives", "Collective planner"}};
    std::map<TensorId, std::string> gradients;
    Total forward = 0;
    Total backward = 0;
    const Collective* previous = nullptr;
    for (const LedgerEntry& entry : derivedLedger(report.graph, report.analysis, report.rank)) {
        const Collective& each = report.analysis.collectives[*entry.derived];
        if (each.stage != stage)
            continue;
        const std::string& group = entry.group;
        (each.why == Why::Gradient ? backward : forward) += each.received;
        if (each.why == Why::Gradient) {
            std::string& text = gradients[each.tensor];
            text += fmt::format("{}{} over {}", text.empty() ? "" : ", then ", primitiveName(each.kind), group);
            continue;
        }
        const Redistribution* edge =
            each.why == Why::Redistribution ? report.analysis.operators[each.at].edges[*each.input].get() : nullptr;
        const bool sameEdge =
            previous && previous->why == each.why && previous->at == each.at && previous->input == each.input;
        rows.push_back({std::string(primitiveName(each.kind)),
                        fmt::format("{} {}", each.input ? "before" : "after", report.graph.operators[each.at].name),
                        std::string(nameOf(each.why)), group, bytesText(each.received),
                        edge && edge->leastBusiest && !sameEdge
                            ? bytesText(*edge->leastBusiest * each.dtype.bytes) + " for the edge"
                            : ""});
        previous = &each;
    }
    printSection("Forward pass", std::move(rows));

    Rows parameters{{"Name", "Shape", "This rank holds", "Gradient"}};
    for (TensorId id = 0; id < report.graph.tensors.size(); ++id) {
        const TensorAnalysis& tensor = report.analysis.tensors[id];
        if (tensor.stored && tensor.stage == stage)
            parameters.push_back({report.graph.tensors[id].name, listText(*tensor.shape),
                                  regionText(*tensor.stored->regionOf(report.rank - report.graph.firstRank(stage))),
                                  gradients.contains(id) ? gradients[id] : "no collective"});
    }
    printSection("Parameters", std::move(parameters));
    if (!report.analysis.valid())
        return;
    const auto unscored = std::ranges::count_if(report.analysis.operators, [](const OperatorAnalysis& each) {
        return each.status != Status::Follows && !each.score;
    });
    printLine();
    printLine(fmt::format("This rank receives {} in the forward pass and {} for the parameters' gradients.",
                          bytesText(forward), bytesText(backward)));
    printLine(fmt::format(
        "MindSpore's score is {:.0f}{}.", report.analysis.score().total(),
        unscored == 0 ? "" : fmt::format(", without {} whose formula is not known", countText(unscored, "operator"))));
}

void printCompiled(const GraphReport& report)
{
    std::vector<CompiledCollective> compiled = *report.source.compiled;
    std::ranges::stable_sort(compiled, std::greater(), &CompiledCollective::received);
    std::map<std::string, Index> counts;
    Rows rows{{"Collective", "Pass", "Group", "Type", "Passes in", "Receives", "Runs", "Cell"}};
    for (const CompiledCollective& each : compiled) {
        ++counts[each.primitive];
        const std::string cell = dottedName(cellsOf(each.cell));
        rows.push_back({each.primitive, std::string(each.pass()), each.group.text(),
                        std::string(each.dtype.value_or(DType{"unknown"}).name), bytesOrUnknown(each.bytes),
                        bytesOrUnknown(each.received), numberText(each.runs), cell.empty() ? each.scope : cell});
    }
    std::vector<std::string> kinds;
    kinds.reserve(counts.size());
    for (const auto& [primitive, count] : counts)
        kinds.push_back(fmt::format("{} {}", count, primitive));
    printSection(
        fmt::format("What the compiled program runs on rank {}: {}", report.source.rank, fmt::join(kinds, ", ")),
        std::move(rows), 100);
}

void printChosen(const GraphReport& report)
{
    const OperatorId id = *report.chosen;
    const GraphOperator& node = report.graph.operators[id];
    const OperatorAnalysis& result = report.analysis.operators[id];
    printLine();
    printLine(fmt::format("{} is a {}{}{}", node.name, node.type, node.source.empty() ? "" : " at ", node.source));
    if (!result.reason.empty())
        printLine("  " + result.reason);
    Rows tensors{{"Role", "Tensor", "Shape", "Layout", "Local shape"}};
    const auto list = [&](std::string_view role, const std::vector<TensorId>& ids,
                          const std::vector<Sharding>& shardings) {
        for (std::size_t index = 0; index < ids.size(); ++index)
            tensors.push_back({fmt::format("{} {}", role, index), report.graph.tensors[ids[index]].name,
                               listText(shardings[index].shape()), layoutText(shardings[index].layout()),
                               listText(shardings[index].largestLocalShape())});
    };
    if (result.placement) {
        list("input", node.inputs, result.placement->inputs);
        list("output", node.outputs, result.placement->outputs);
    }
    printSection("Tensors", std::move(tensors));
    Rows why{{"Collective", "Receives", "Why"}};
    for (const Collective& each : report.analysis.collectives) {
        if (each.at == id)
            why.push_back({std::string(primitiveName(each.kind)), bytesText(each.received), each.reason});
    }
    printSection("Communication", std::move(why));

    Rows rows{{"Strategy", "out_strategy", "Score", "Forward", "Gradients", "Repeats", ""}};
    for (const Choice& choice : report.choices.ranked) {
        const bool current = result.placement && result.placement->strategy == choice.strategy && node.inLayouts.empty()
                             && node.outStrategy == choice.outStrategy;
        rows.push_back({strategyText(choice.strategy), choice.outStrategy ? strategyText(*choice.outStrategy) : "",
                        choice.score ? fmt::format("{:.0f}", *choice.score) : "unknown", bytesText(choice.forwardBytes),
                        bytesText(choice.gradientBytes), numberText(choice.repeats), current ? "current" : ""});
    }
    printSection(fmt::format("Valid strategies{}, cheapest first, counting the edges in and out",
                             report.choices.truncated ? " that use most devices" : ""),
                 std::move(rows));
}

} // namespace

void printGraphText(const GraphReport& report)
{
    if (!report.graph.operators.empty() || !report.source.compiled)
        printSummary(report);
    if (report.chosen)
        return printChosen(report);
    if (!report.graph.operators.empty()) {
        printOperators(report);
        printCollectives(report);
    }
    if (report.source.compiled)
        printCompiled(report);
}

} // namespace shardscope
