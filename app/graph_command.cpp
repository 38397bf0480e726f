#include "app/console.h"
#include "app/graph_report.h"
#include "core/base/text.h"
#include "core/graph/graph_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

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

ExitStatus runGraph(const Arguments& arguments)
{
    const GraphOptions options{.devices = arguments.integer("--devices"), .rank = arguments.integer("--rank")};
    if (options.devices && (*options.devices < 1 || *options.devices > limits::devices))
        throw UsageError(fmt::format("--devices takes a number from 1 to {}", numberText(limits::devices)));
    if (arguments.has("--strategy") && !arguments.has("--operator"))
        throw UsageError("--strategy needs --operator, to say whose it is");
    const Progress progress = terminalProgress();
    const GraphSource source = openGraph(arguments.required("PATH"), options, progress);
    Graph graph = source.graph;
    const Rank rank = options.rank.value_or(source.rank);
    if (rank >= graph.devices())
        throw UsageError(
            fmt::format("there is no rank {}: the graph has {}", rank, countText(graph.devices(), "device")));

    std::optional<OperatorId> chosen;
    if (const auto name = arguments.text("--operator"))
        chosen = requireOperator(graph, *name);
    if (const auto text = arguments.text("--strategy"))
        graph.setStrategy(*chosen, parseShardStrategy(*text));
    const Analysis analysis = analyse(source, graph, progress);
    if (const auto output = arguments.text("--output")) {
        refuseOverwriting(*output, source.files);
        writeFile(*output, graphText(graph));
    }

    const GraphReport report{.source = source,
                             .graph = graph,
                             .analysis = analysis,
                             .rank = rank,
                             .chosen = chosen,
                             .choices = chosen ? rankStrategies(graph, analysis, *chosen, progress) : Choices()};
    if (arguments.has("--json")) {
        printGraphJson(report);
    } else {
        printGraphText(report);
        reportFindings(analysis.findings);
    }
    return statusOf(analysis.findings);
}

const bool registered = registerCommand(
    {.name = "graph",
     .summary = "Derive the layouts and collectives of an operator graph or a compiler dump",
     .options = {{"PATH", "", "A graph file (JSON), a compiler dump (.ir), or a rank's folder of dumps"},
                 {"--devices", "N", "The number of devices, instead of what the input says"},
                 {"--rank", "R", "Whose slices and groups to show; by default 0, or the rank that wrote the dumps"},
                 {"--operator", "NAME", "Explain this operator and rank its valid strategies"},
                 {"--strategy", "TUPLES", "Try this strategy for --operator, such as \"((2,1),(1,4))\""},
                 {"-o,--output", "FILE", "Also save the graph as a graph file"},
                 jsonOption},
     .run = runGraph});

} // namespace
} // namespace shardscope
