#include "app/console.h"
#include "app/plan_input.h"
#include "core/base/text.h"
#include "core/notation/notation.h"
#include "core/plan/dependencies.h"
#include "core/plan/mindspore/operators.h"
#include "core/plan/sentences.h"
#include "core/plan/timing.h"
#include "core/report/rank_report.h"

#include <fmt/format.h>

#include "app/cluster_input.h"
#include "app/runs.h"
#include "core/pairing/convert_advice.h"
#include <algorithm>
#include <span>
#include <utility>

namespace shardscope {
namespace {

/// A plan, with what the command says around it.
struct PlanAnswer {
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

Json stepsJson(const PlanAnswer& answer)
{
    const Plan& plan = answer.plan;
    Json steps = Json::array();
    for (const Step& step : plan.steps)
        steps.push_back({{"kind", nameOf(step.kind)},
                         {"group_size", step.groupSize},
                         {"received", elementsJson(plan, step.traffic.received)},
                         {"block", elementsJson(plan, step.traffic.block)},
                         {"seconds", answer.time ? Json(answer.time->stepSeconds[steps.size()]) : Json()},
                         {"name", plainNameOf(step.kind)},
                         {"title", step.title},
                         {"text", step.text}});
    return steps;
}

void printPlanJson(const PlanAnswer& answer)
{
    const auto& [input, plan, cluster, time, rank] = answer;
    std::vector notes = input.notes;
    notes.insert(notes.end(), plan.notes.begin(), plan.notes.end());
    Json head{{"planner", nameOf(plan.planner)},
              {"verified", plan.verified()},
              {"name", input.name.empty() ? Json() : Json(input.name)},
              {"shape", plan.shapeKnown ? Json(plan.source.shape()) : Json()},
              {"to_shape", plan.shapeKnown ? Json(plan.target.shape()) : Json()},
              {"dtype", input.dtype ? Json(input.dtype->name) : Json()},
              {"rank", plan.targetFirstRank + rank},
              {"operators", nullptr},
              {"needed_ranks", answer.inSourceStage(neededRanks(plan, rank))},
              {"enough_ranks", answer.inSourceStage(enoughRanks(plan, rank))},
              {"steps", stepsJson(answer)},
              {"received", elementsJson(plan, plan.traffic.received)},
              {"lower_bound", elementsJson(plan, plan.lowerBound)},
              {"largest_block", elementsJson(plan, plan.traffic.block)},
              {"in_tensors",
               {{"received", shareOfTensor(plan, plan.traffic.received)},
                {"lower_bound", plan.lowerBound ? Json(shareOfTensor(plan, *plan.lowerBound)) : Json()},
                {"largest_block", shareOfTensor(plan, plan.traffic.block)}}},
              {"score", nullptr},
              {"time", nullptr},
              {"notes", notes},
              {"inputs", input.source ? inputsJson(*input.source, input.target.get()) : Json()}};
    if (plan.score && plan.shapeKnown)
        head["score"] = {{"search", scoreJson(plan.score->search)}, {"updated", scoreJson(plan.score->updated)}};
    if (time)
        head["time"] = {{"seconds", time->seconds}, {"sampled", time->sampled}, {"formula", formulaText(cluster)}};
    if (answer.hasOperators() && plan.shapeKnown) {
        head["operators"] = Json::array();
        for (const Operator& op : OperatorLists(plan).of(rank))
            head["operators"].push_back({op.name, op.arguments});
    }
    JsonWriter& json = beginAnswer().members(head).key("stack");
    if (answer.hasOperators()) {
        // The stack can have millions of entries.
        json.beginList();
        for (const StackEntry& entry : operatorStack(plan, rank))
            json.numbers(std::array{entry.rank, entry.position});
        json.end();
    } else {
        json.value(nullptr);
    }
    endAnswer(input.findings);
}

std::string amount(const PlanAnswer& answer, Total elements)
{
    return amountText(answer.plan, answer.input.dtype, elements);
}

std::string sideText(const Layout& layout)
{
    constexpr std::size_t longest = 200;
    const std::string text = layoutText(layout);
    const Rank first = layout.mesh().firstRank();
    return (text.size() <= longest ? text : fmt::format("{:.{}}…", text, longest / 2))
           + (first == 0 ? "" : fmt::format(", from rank {}", first));
}

void printHeading(const PlanAnswer& answer)
{
    const auto& [input, plan, cluster, time, rank] = answer;
    const std::string type = tensorTypeText({input.dtype, input.request.shape, plan.names});
    std::string ofShape;
    if (!plan.shapeKnown)
        ofShape = " of unknown shape";
    else if (plan.target.shape() != plan.source.shape())
        ofShape = ", reshaped to " + listText(plan.target.shape());
    printLine(
        fmt::format("{}{}{}{}", input.name.empty() ? "Tensor" : input.name, type.empty() ? "" : " ", type, ofShape));
    printColumns({{"From", sideText(input.request.from)}, {"To", sideText(input.request.to)}});
    printLine();
    printLine(fmt::format("The {} plan, {}", nameOf(plan.planner),
                          plan.verified() ? "verified: every rank ends with its target" : "NOT verified"));
}

void printSteps(const PlanAnswer& answer)
{
    const Plan& plan = answer.plan;
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
        const Step& step = plan.steps[index];
        const std::string received =
            step.traffic.busiest == 0 ? "" : fmt::format("receives {}, ", amount(answer, step.traffic.busiest));
        printLine(fmt::format("{:>3}  {}: a rank {}holds {}", index + 1, fullNameOf(plan, step), received,
                              amount(answer, step.traffic.block)));
        printLine(fmt::format("     {}.", step.text));
    }
    if (plan.steps.empty())
        printLine(fmt::format("     {}.", emptyPlanText(plan)));
}

void printCosts(const PlanAnswer& answer)
{
    const Plan& plan = answer.plan;
    const Total received = plan.traffic.received;
    std::string bound = plan.lowerBound ? amount(answer, *plan.lowerBound) : "too costly to count";
    if (plan.lowerBound > 0 && received > plan.lowerBound)
        bound += fmt::format("; this plan receives {:.2f} times that",
                             static_cast<double>(received) / static_cast<double>(*plan.lowerBound));
    std::vector<std::vector<std::string>> rows{{"Received by all ranks", amount(answer, received)},
                                               {"Lower bound", bound},
                                               {"Largest block", amount(answer, plan.traffic.block)}};
    if (answer.time) {
        rows.push_back({"Estimated time", secondsText(answer.time->seconds)
                                              + (answer.time->sampled ? ", from a sample of the ranks" : "")});
        rows.push_back({"", formulaText(answer.cluster)});
    }
    if (plan.score && plan.shapeKnown)
        rows.push_back({"MindSpore's cost score", scoreText(plan.score->search)});
    printColumns(rows);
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

void printRank(const PlanAnswer& answer)
{
    const Plan& plan = answer.plan;
    Facts facts = planFacts(plan, answer.input.dtype, answer.rank, neededRanks(plan, answer.rank),
                            enoughRanks(plan, answer.rank));
    if (answer.hasOperators() && plan.shapeKnown) {
        for (const Operator& op : OperatorLists(plan).of(answer.rank))
            facts.value(std::string(op.name), operatorText(op));
    }
    printFacts(facts);
}

void printPlanText(const PlanAnswer& answer)
{
    printHeading(answer);
    printSteps(answer);
    printLine();
    printCosts(answer);
    printLine();
    printRank(answer);
    if (!answer.input.notes.empty() || !answer.time)
        printLine();
    for (const std::string& note : answer.input.notes)
        printLine(note);
    if (!answer.plan.shapeKnown)
        printLine("Pass --shape to see ranges, operators and sizes.");
    else if (!answer.time)
        printLine("Pass --dtype to see bytes and the estimated time.");
    if (answer.input.source)
        printInputs(*answer.input.source, answer.input.target.get());
    flushOutput();
    reportFindings(answer.input.findings);
}

ExitStatus runPlan(const Arguments& arguments)
{
    // A copy reads the cluster's options here, since they count as used only if the time can be estimated.
    PlanAnswer answer{.cluster = clusterArgument(Arguments(arguments))};
    auto& [input, plan, cluster, time, rank] = answer;
    input = readPlanInput(arguments);
    const std::vector<std::string> parameters(input.name.empty() ? 0 : 1, input.name);
    const auto offerRemedies = [&answer](std::span<Finding> findings) {
        if (answer.input.source)
            offerConvert(findings, *answer.input.source, answer.input.target.get());
    };
    try {
        plan = makePlan(input.request, terminalProgress());
    } catch (InputError& error) {
        error.finding.parameters = parameters;
        offerRemedies({&error.finding, 1});
        throw;
    }
    rank = input.rank ? *input.rank - plan.targetFirstRank : plan.target.mesh().ranks().front();
    if (plan.shapeKnown && input.dtype)
        time = estimateTime(plan, input.dtype->bytes, clusterArgument(arguments), terminalProgress());
    if (plan.error)
        input.findings.emplace_back(*plan.error).parameters = parameters;
    offerRemedies(input.findings);

    if (arguments.has(jsonOption))
        printPlanJson(answer);
    else
        printPlanText(answer);
    return statusOf(input.findings);
}

std::vector<Option> planCommandOptions()
{
    std::vector<Option> options = planOptions();
    std::ranges::copy(linkOptions(), std::back_inserter(options));
    options.push_back(jsonOption);
    return options;
}

const bool planRegistered = registerCommand({
    .name = "plan",
    .summary = "Show the steps that turn one layout of a tensor into another, and what they cost",
    .options = planCommandOptions(),
    .run = runPlan,
});

} // namespace
} // namespace shardscope
