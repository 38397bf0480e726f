#include "app/console.h"
#include "app/graph_json.h"
#include "core/base/text.h"
#include "core/graph/graph_file.h"
#include "core/report/graph_facts.h"
#include "core/report/graph_tables.h"

#include <fmt/format.h>

#include "app/product_input.h"
#include "app/program_json.h"
#include "app/runs.h"
#include "core/notation/notation.h"
#include "core/report/program_report.h"
#include <algorithm>

namespace shardscope {
namespace {

const Option operatorOption{"--operator", "NAME", "Explain this operator and rank its valid strategies"};
const Option strategyOption{"--strategy", "TUPLES", "Try this strategy for --operator, such as \"((2,1),(1,4))\""};

OperatorId requireOperator(const Graph& graph, const std::string& name)
{
    if (const auto id = graph.find(name))
        return *id;
    constexpr std::size_t mostShown = 8;
    std::vector<std::string_view> similar;
    for (const GraphOperator& node : graph.operators) {
        if (similar.size() < mostShown && lowerCase(node.name).find(lowerCase(name)) != std::string::npos)
            similar.push_back(node.name);
    }
    throw InputError("operator-not-found", fmt::format("the graph has no operator named {}", name),
                     similar.empty() ? "" : fmt::format("Names that contain it: {}.", fmt::join(similar, ", ")));
}

constexpr Index mostGraphRows = 40;

void printGraph(const GraphModel& model, Rank rank)
{
    printFacts(graphSummary(model, rank));
    if (model.source->program) {
        printTable(compiledTable(model), fmt::format("The collectives, with the groups of rank {}", rank), 100);
        return printTable(argumentTable(model), "Arguments", mostGraphRows);
    }
    printTable(graphOperatorTable(model), "Operators", mostGraphRows);
    printTable(skippedOperatorTable(model), "Not analysed", mostGraphRows);
    printTable(forwardPassTable(model, rank), fmt::format("Forward pass of rank {}", rank), mostGraphRows);
    printTable(graphParameterTable(model, rank), fmt::format("Parameters of rank {}", rank), mostGraphRows);
    printTable(compiledTable(model), fmt::format("What the compiled program runs on rank {}", model.source->rank), 100);
}

void printOperator(const GraphModel& model, OperatorId id, const Choices& choices, Rank rank)
{
    printFacts(graphFacts(model, nullptr, {.at = id}, rank));
    printTable(
        choiceTable(model, id, choices),
        fmt::format("Valid strategies{}, cheapest first. The costs include the changes of layout before and after.",
                    choices.truncated ? " that use the most devices" : ""),
        mostGraphRows);
}

ExitStatus runGraph(const Arguments& arguments)
{
    GraphOptions options{.devices = deviceCountArgument(arguments), .rank = arguments.integer(rankOption)};
    if (const auto mesh = arguments.text(meshOption))
        options.mesh = parseMesh(*mesh);
    const CodeSet allowed = codesArgument(arguments, allowOption);
    if (arguments.has(strategyOption) && !arguments.has(operatorOption))
        throw UsageError("--strategy needs --operator, to say which operator gets the strategy");
    const Progress progress = terminalProgress();
    const auto source =
        std::make_shared<const GraphSource>(openGraph(arguments.required(pathOption), options, progress));
    if (options.mesh && !source->program)
        throw UsageError("--mesh names the axes of a compiled XLA program, but the input is no such program");
    if (source->program && arguments.has(outputOption))
        throw UsageError("a compiled XLA program has no operators, so it cannot be saved as a graph file");
    const auto graph = std::make_shared<Graph>(source->graph);
    const Rank rank = options.rank.value_or(source->rank);
    checkRank(rank, graph->devices(), "the graph");
    std::optional<OperatorId> chosen;
    if (const auto name = arguments.text(operatorOption))
        chosen = requireOperator(*graph, *name);
    if (const auto text = arguments.text(strategyOption))
        graph->setStrategy(*chosen, parseShardStrategy(*text));

    const GraphModel model(source, graph, progress);
    if (arguments.has(outputOption)) {
        const Path output = outputArgument(arguments, ".json");
        refuseOverwriting(output, source->files);
        writeFile(output, graphText(*graph));
    }
    const auto choices =
        chosen ? std::optional(rankStrategies(*graph, model.analysis, *chosen, progress)) : std::nullopt;
    std::vector<Finding> findings = model.analysis.findings;
    allowErrors(findings, allowed);
    if (arguments.has(jsonOption)) {
        beginAnswer().members(source->program ? programJson(model, rank) : graphJson(model, rank, choices));
        endAnswer(findings);
        return statusOf(findings);
    }
    if (chosen)
        printOperator(model, *chosen, *choices, rank);
    else
        printGraph(model, rank);
    reportFindings(findings);
    return statusOf(findings);
}

const bool graphRegistered = registerCommand(
    {.name = "graph",
     .summary = "List the collectives of an operator graph, a compiler dump or a compiled JAX program",
     .options =
         {described(pathOption, "A graph file (JSON), a compiler dump (.ir), compiled HLO text, or a folder of dumps"),
          described(meshOption, "The axes of a compiled XLA program, such as \"dp=2, tp=4\""),
          described(devicesOption, "The number of devices, instead of what the input says"),
          described(rankOption,
                    "The rank whose slices and groups to show. The default is 0, or the rank that wrote the dumps"),
          operatorOption, strategyOption, described(outputOption, "Also save the graph as a graph file"), allowOption,
          jsonOption},
     .run = runGraph});

} // namespace
} // namespace shardscope
