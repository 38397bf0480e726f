#include "app/console.h"
#include "app/plan_input.h"
#include "core/base/text.h"
#include "core/notation/notation.h"
#include "core/plan/dependencies.h"
#include "core/plan/mindspore/operators.h"
#include "core/plan/sentences.h"
#include "core/plan/timing.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

namespace shardscope {
namespace {

/// A plan, with what the command says around it.
struct Report {
    PlanInput input;
    Plan plan;
    Cluster cluster;
    std::optional<TimeEstimate> time;
    /// From the start of the target's stage.
    Rank rank = 0;

    bool hasOperators() const { return plan.planner == Planner::MindSpore; }

    std::vector<Rank> inSourceStage(std::vector<Rank> ranks) const
    {
        for (Rank& source : ranks)
            source += plan.sourceFirstRank;
        return ranks;
    }
};

Cluster clusterArgument(const Arguments& arguments)
{
    const Cluster usual;
    const Cluster cluster{.devicesPerHost = arguments.integer("--devices-per-host").value_or(usual.devicesPerHost),
                          .hostSpeed = arguments.real("--host-speed").value_or(usual.hostSpeed),
                          .networkSpeed = arguments.real("--network-speed").value_or(usual.networkSpeed),
                          .latency = arguments.real("--latency").value_or(usual.latency)};
    if (cluster.devicesPerHost < 1 || std::min(cluster.hostSpeed, cluster.networkSpeed) < 1e-6)
        throw UsageError("--devices-per-host must be at least 1, and the speeds at least 0.000001");
    return cluster;
}

Json elementsJson(const Plan& plan, std::optional<Total> elements)
{
    return plan.shapeKnown && elements ? totalJson(*elements) : Json();
}

double shareOfTensor(const Plan& plan, Total elements)
{
    return static_cast<double>(elements) / static_cast<double>(plan.source.elements());
}

Json scoreJson(const CostScore& score)
{
    return {{"forward", score.forward},
            {"backward", score.backward},
            {"computation", score.computation},
            {"memory", score.memory}};
}

Json stepsJson(const Report& report)
{
    const Plan& plan = report.plan;
    Json steps = Json::array();
    for (const Step& step : plan.steps)
        steps.push_back({{"kind", nameOf(step.kind)},
                         {"group_size", step.groupSize},
                         {"received", elementsJson(plan, step.traffic.received)},
                         {"block", elementsJson(plan, step.traffic.block)},
                         {"seconds", report.time ? Json(report.time->stepSeconds[steps.size()]) : Json()},
                         {"title", step.title},
                         {"text", step.text}});
    return steps;
}

void printPlanJson(const Report& report)
{
    const auto& [input, plan, cluster, time, rank] = report;
    Json head{{"planner", nameOf(plan.planner)},
              {"verified", plan.verified()},
              {"name", input.name.empty() ? Json() : Json(input.name)},
              {"shape", plan.shapeKnown ? Json(plan.source.shape()) : Json()},
              {"to_shape", plan.shapeKnown ? Json(plan.target.shape()) : Json()},
              {"dtype", input.dtype ? Json(input.dtype->name) : Json()},
              {"rank", plan.targetFirstRank + rank},
              {"operators", nullptr},
              {"needed_ranks", report.inSourceStage(neededRanks(plan, rank))},
              {"enough_ranks", report.inSourceStage(enoughRanks(plan, rank))},
              {"steps", stepsJson(report)},
              {"received", elementsJson(plan, plan.traffic.received)},
              {"lower_bound", elementsJson(plan, plan.lowerBound)},
              {"largest_block", elementsJson(plan, plan.traffic.block)},
              {"in_tensors",
               {{"received", shareOfTensor(plan, plan.traffic.received)},
                {"lower_bound", plan.lowerBound ? Json(shareOfTensor(plan, *plan.lowerBound)) : Json()},
                {"largest_block", shareOfTensor(plan, plan.traffic.block)}}},
              {"score", nullptr},
              {"time", nullptr},
              {"notes", input.notes},
              {"findings", findingsJson(input.findings)}};
    if (plan.score && plan.shapeKnown)
        head["score"] = {{"search", scoreJson(plan.score->search)}, {"updated", scoreJson(plan.score->updated)}};
    if (time)
        head["time"] = {{"seconds", time->seconds}, {"sampled", time->sampled}, {"formula", formulaText(cluster)}};
    if (report.hasOperators() && plan.shapeKnown) {
        head["operators"] = Json::array();
        for (const Operator& op : OperatorLists(plan).of(rank))
            head["operators"].push_back({op.name, op.arguments});
    }
    // The stack can have millions of entries, so it is written after the rest of the object.
    std::string json = jsonText(head);
    json.back() = ',';
    printRaw(json);
    if (!report.hasOperators())
        return printRaw("\"stack\":null}\n");
    printRaw("\"stack\":[");
    std::string_view separator;
    for (const StackEntry& entry : operatorStack(plan, rank))
        printRaw(fmt::format("{}[{},{}]", std::exchange(separator, ","), entry.rank, entry.position));
    printRaw("]}\n");
}

std::string amount(const Report& report, Total elements)
{
    return amountText(report.plan, report.input.dtype, elements);
}

std::string sideText(const Layout& layout)
{
    constexpr std::size_t longest = 200;
    const std::string text = layoutText(layout);
    const Rank first = layout.mesh().firstRank();
    return (text.size() <= longest ? text : fmt::format("{:.{}}…", text, longest / 2))
           + (first == 0 ? "" : fmt::format(", from rank {}", first));
}

void printHeading(const Report& report)
{
    const auto& [input, plan, cluster, time, rank] = report;
    const std::string type = tensorTypeText({input.dtype, input.request.shape});
    printLine(fmt::format("{}{}{}{}", input.name.empty() ? "Tensor" : input.name, type.empty() ? "" : " ", type,
                          !plan.shapeKnown ? " of unknown shape"
                          : plan.target.shape() == plan.source.shape()
                              ? ""
                              : ", reshaped to " + listText(plan.target.shape())));
    printTable({{"From", sideText(input.request.from)}, {"To", sideText(input.request.to)}});
    printLine();
    printLine(fmt::format("The {} plan, {}", nameOf(plan.planner),
                          plan.verified() ? "verified: every rank ends with its target" : "NOT verified"));
}

void printSteps(const Report& report)
{
    const Plan& plan = report.plan;
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
        const Step& step = plan.steps[index];
        const std::string received =
            step.traffic.busiest == 0 ? "" : fmt::format("receives {}, ", amount(report, step.traffic.busiest));
        printLine(fmt::format("{:>3}  {}: a rank {}holds {}", index + 1, step.title, received,
                              amount(report, step.traffic.block)));
        printLine(fmt::format("     {}.", step.text));
    }
    if (plan.steps.empty())
        printLine(fmt::format("     {}.", emptyPlanText(plan)));
}

void printCosts(const Report& report)
{
    const Plan& plan = report.plan;
    const Total received = plan.traffic.received;
    std::string bound = plan.lowerBound ? amount(report, *plan.lowerBound) : "too costly to count";
    if (plan.lowerBound > 0 && received > plan.lowerBound)
        bound += fmt::format("; this plan receives {:.2f} times that",
                             static_cast<double>(received) / static_cast<double>(*plan.lowerBound));
    std::vector<std::vector<std::string>> rows{{"Received by all ranks", amount(report, received)},
                                               {"Lower bound", bound},
                                               {"Largest block", amount(report, plan.traffic.block)}};
    if (report.time) {
        rows.push_back({"Estimated time", secondsText(report.time->seconds)
                                              + (report.time->sampled ? ", from a sample of the ranks" : "")});
        rows.push_back({"", formulaText(report.cluster)});
    }
    if (plan.score && plan.shapeKnown)
        rows.push_back({"MindSpore's cost score", scoreText(plan.score->search)});
    printTable(rows);
}

std::string operatorText(const Operator& op)
{
    const std::span arguments(op.arguments);
    if (op.name == operatorName(StepKind::AllGather))
        return fmt::format("dim {}, ranks {}", arguments.back(), ranksText(arguments.first(arguments.size() - 1)));
    if (op.name == operatorName(StepKind::AllToAll))
        return fmt::format("split dim {}, concat dim {}, ranks {}", arguments.rbegin()[1], arguments.back(),
                           ranksText(arguments.first(arguments.size() - 2)));
    if (op.name == operatorName(StepKind::Reshape))
        return listText(arguments);
    Region kept(arguments.size() / 3);
    for (std::size_t dim = 0; dim < kept.size(); ++dim)
        kept[dim] = {{arguments[dim], arguments[kept.size() + dim]}};
    return regionText(kept);
}

void printRank(const Report& report)
{
    const Plan& plan = report.plan;
    std::vector<std::vector<std::string>> rows;
    if (plan.shapeKnown) {
        const auto held = plan.source.regionOf(report.rank);
        rows.push_back({"  starts with", held ? regionText(*held) : "nothing"});
        rows.push_back({"  ends with", regionText(*plan.target.regionOf(report.rank))
                                           + (plan.verified() ? "" : ", if the plan were right")});
    }
    rows.push_back({"  reads source ranks", ranksText(report.inSourceStage(neededRanks(plan, report.rank)))});
    rows.push_back({"  enough would be", ranksText(report.inSourceStage(enoughRanks(plan, report.rank)))});
    if (rows.back()[1] == rows.rbegin()[1][1])
        rows.pop_back();
    if (report.hasOperators() && plan.shapeKnown) {
        for (const Operator& op : OperatorLists(plan).of(report.rank))
            rows.push_back({fmt::format("  {}", op.name), operatorText(op)});
    }
    printLine(fmt::format("Target rank {}", plan.targetFirstRank + report.rank));
    printTable(rows);
}

void printPlanText(const Report& report)
{
    printHeading(report);
    printSteps(report);
    printLine();
    printCosts(report);
    printLine();
    printRank(report);
    if (!report.input.notes.empty() || !report.plan.shapeKnown)
        printLine();
    for (const std::string& note : report.input.notes)
        printLine(note);
    if (!report.plan.shapeKnown)
        printLine("Give --shape for ranges, operators and sizes.");
    flushOutput();
    reportFindings(report.input.findings);
}

ExitStatus runPlan(const Arguments& arguments)
{
    Report report{.cluster = clusterArgument(arguments)};
    auto& [input, plan, cluster, time, rank] = report;
    input = readPlanInput(arguments);
    const std::vector<std::string> parameters(input.name.empty() ? 0 : 1, input.name);
    try {
        plan = makePlan(input.request, terminalProgress());
    } catch (InputError& error) {
        error.finding.parameters = parameters;
        throw;
    }
    rank = input.rank ? *input.rank - plan.targetFirstRank : plan.target.mesh().ranks().front();
    if (plan.shapeKnown && input.dtype)
        time = estimateTime(plan, input.dtype->bytes, cluster, terminalProgress());
    input.notes.insert(input.notes.end(), plan.notes.begin(), plan.notes.end());
    if (plan.fault)
        input.findings.emplace_back(*plan.fault).parameters = parameters;

    if (arguments.has(jsonOption.name))
        printPlanJson(report);
    else
        printPlanText(report);
    return statusOf(input.findings);
}

std::vector<Option> allOptions()
{
    const Cluster usual;
    std::vector<Option> options = planOptions();
    options.insert(
        options.end(),
        {{"--devices-per-host", "N", fmt::format("For the time estimate; by default {}", usual.devicesPerHost)},
         {"--host-speed", "GB/s", fmt::format("Between devices of one host; by default {}", usual.hostSpeed)},
         {"--network-speed", "GB/s", fmt::format("Between hosts, per device; by default {}", usual.networkSpeed)},
         {"--latency", "µs", fmt::format("Per step that sends; by default {}", usual.latency)},
         jsonOption});
    return options;
}

const bool registered = registerCommand({
    .name = "plan",
    .summary = "Show the steps that turn one layout of a tensor into another, and what they cost",
    .options = allOptions(),
    .run = runPlan,
});

} // namespace
} // namespace shardscope
