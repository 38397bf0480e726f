#include "app/runs.h"
#include "app/training_input.h"
#include "core/base/text.h"
#include "core/report/training_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

const Option jobDevicesOption{"--devices", "N", "The number of devices"};
const Option batchOption{"--batch", "SEQUENCES", "The sequences of one step, on all devices together"};

/// Null for an amount that is unknown.
Json amountJson(std::optional<double> bytes)
{
    return bytes ? totalJson(static_cast<Total>(std::round(*bytes))) : Json();
}

Json verdictJson(std::optional<bool> fits)
{
    return fits ? Json(*fits) : Json();
}

/// A setting that is not understood stops the estimate, unless the user lets it pass.
TrainedModel openEstimatedModel(const Arguments& arguments, bool withDevices)
{
    const CodeSet allowed = codesArgument(arguments, allowOption);
    TrainedModel model = openModelArgument(arguments, withDevices);
    allowErrors(model.problems, allowed);
    for (const Finding& problem : model.problems) {
        if (problem.severity == Severity::Error && problem.code == "prediction-incomplete")
            throw InputError(problem);
    }
    return model;
}

Json setupJson(const Setup& setup)
{
    Json degrees = degreesJson(setup.degrees);
    degrees.erase("op");
    return {{"degrees", degrees},
            {"zero", setup.zero ? Json(*setup.zero) : Json()},
            {"micro_batches", setup.schedule.microBatches}};
}

void printStepJson(const TrainedModel& model, const StepEstimate& estimate, double capacity)
{
    const Timeline timeline(estimate.setup.schedule);
    Json answer = setupJson(estimate.setup);
    answer.update({{"parameters", totalJson(model.parameters)},
                   {"bubble", timeline.schedule.bubble()},
                   {"layer_activations", amountJson(estimate.layerActivations)},
                   {"peak", amountJson(estimate.peak())},
                   {"fits", verdictJson(estimate.fits(capacity))},
                   {"between_hosts", amountJson(estimate.betweenHosts)},
                   {"notes", estimateCaveats(model, estimate.setup)}});
    for (Index index = 0; const StageEstimate& stage : estimate.stages) {
        answer["peak_activations"].push_back(timeline.schedule.peakAlive(index));
        answer["memory"].push_back(
            {{"stage", index++},
             {"weights", amountJson(stage.states[Role::Weight])},
             {"gradients", amountJson(stage.states[Role::Gradient])},
             {"state", estimate.countsState ? amountJson(stage.states[Role::OptimizerState]) : Json()},
             {"gathered", amountJson(stage.gathered)},
             {"activations", estimate.layerActivations ? amountJson(stage.activations()) : Json()},
             {"peak", amountJson(stage.peak())}});
    }
    for (std::size_t at = 0; at < trafficAxisNames.size(); ++at) {
        const auto axis = static_cast<TrafficAxis>(at);
        answer["traffic"][trafficAxisNames[at]] =
            model.architecture || axis == TrafficAxis::Dp ? amountJson(estimate.traffic(axis)) : Json();
    }
    // The order can have a million entries.
    JsonWriter& json = beginAnswer().members(answer).key("order").beginList();
    for (const std::vector<Action>& actions : timeline.stages) {
        json.beginList();
        for (const Action& action : actions)
            json.beginList()
                .value(std::string{static_cast<char>(action.kind)})
                .number(action.chunk)
                .number(action.microBatch)
                .end();
        json.end();
    }
    json.end();
    endAnswer(model.problems);
}

void printOrder(const Timeline& timeline)
{
    constexpr std::size_t mostStagesListed = 8;
    constexpr std::size_t mostActionsListed = 24;
    for (std::size_t stage = 0; stage < std::min(mostStagesListed, timeline.stages.size()); ++stage) {
        std::string line = fmt::format("  stage {} ", stage);
        for (const Action& action : timeline.stages[stage] | std::views::take(mostActionsListed))
            line += fmt::format(" {}{}{}", static_cast<char>(action.kind), action.microBatch + 1,
                                timeline.schedule.chunks > 1 ? fmt::format(".{}", action.chunk) : "");
        printLine(line + (timeline.stages[stage].size() > mostActionsListed ? " …" : ""));
    }
    if (timeline.stages.size() > mostStagesListed || timeline.stages.front().size() > mostActionsListed)
        printLine("  --json lists the whole order.");
}

void printStep(const TrainedModel& model, const StepEstimate& estimate, double capacity)
{
    const Schedule& schedule = estimate.setup.schedule;
    printLine(trainingHeadline(model, estimate.setup));
    printLine(setupText(estimate.setup));
    printLine();
    printLine(
        fmt::format("Bubble {} = {}", percentText(schedule.bubble()), bubbleFormula(schedule, schedule.idleTime())));
    printOrder(Timeline(schedule));
    printTable(stageTable(estimate), "Memory of one device");

    std::vector<std::vector<std::string>> rows;
    for (const MemoryPart& part : memoryParts(estimate, estimate.fullestStage()))
        rows.push_back({"  " + part.name, roundedBytes(part.bytes), part.formula});
    printLine();
    printLine(fmt::format("The peak, in stage {}", estimate.fullestStage()));
    printColumns(rows);
    printLine("  " + layerFormula(estimate));
    printLine(fmt::format("  About {} of {}. {}.", roundedBytes(estimate.peak()), roundedBytes(capacity),
                          fitVerdict(estimate, estimate.peak(), capacity)));
    printTable(trafficTable(model, estimate), "Traffic of the busiest device in one step");
    printLine();
    if (estimate.betweenHosts)
        printLine(
            fmt::format("All devices together receive {} from other hosts.", roundedBytes(*estimate.betweenHosts)));
    else
        printLine("The traffic between hosts is unknown, because the model's sizes are unknown.");
}

ExitStatus endText(const TrainedModel& model, const Setup& setup)
{
    for (const std::string& caveat : estimateCaveats(model, setup))
        printLine(caveat);
    flushOutput();
    reportFindings(model.problems);
    return statusOf(model.problems);
}

ExitStatus runStep(const Arguments& arguments)
{
    const TrainingRequest request = trainingArguments(arguments);
    const Cluster cluster = clusterArgument(arguments);
    const TrainedModel model = openEstimatedModel(arguments, true);
    const StepEstimate estimate =
        estimateStep(model, setupFor(model, request), cluster.devicesPerHost, terminalProgress());
    if (arguments.has(jsonOption)) {
        printStepJson(model, estimate, cluster.memory * Cluster::gibibyte);
        return statusOf(model.problems);
    }
    printStep(model, estimate, cluster.memory * Cluster::gibibyte);
    return endText(model, estimate.setup);
}

ExitStatus runFit(const Arguments& arguments)
{
    constexpr Index mostRows = 40;
    const TrainingRequest asked = trainingArguments(arguments);
    const Cluster cluster = clusterArgument(arguments);
    const Index devices = arguments.integer(jobDevicesOption).value_or(0);
    const Index batch = arguments.integer(batchOption).value_or(0);
    if (devices < 1 || batch < 1)
        throw UsageError("give --devices and --batch, each at least 1");
    if (devices > limits::devices)
        throw InputError("limit-exceeded", fmt::format("{} devices are more than the limit of {}", numberText(devices),
                                                       numberText(limits::devices)));
    const TrainedModel model = openEstimatedModel(arguments, false);
    const FitRequest request{setupFor(model, asked),
                             devices,
                             batch,
                             cluster.memory * Cluster::gibibyte,
                             cluster.devicesPerHost,
                             !asked.zero && !model.run,
                             parseDegrees(asked.degrees)};
    std::vector<Candidate> candidates = findCandidates(model, request, terminalProgress());
    std::erase_if(candidates, [&](const Candidate& candidate) {
        return asked.microBatches && asked.microBatches != candidate.setup.schedule.microBatches;
    });
    if (candidates.empty())
        throw InputError("degrees-invalid",
                         fmt::format("no degrees divide this model and {} among {}", countText(batch, "sequence"),
                                     countText(devices, "device")),
                         fmt::format("dp × the size of a micro-batch must divide the batch, into at most {} "
                                     "micro-batches. tp must divide the heads, and every chunk needs a layer.",
                                     numberText(limits::microBatches)));

    if (arguments.has(jsonOption)) {
        Json list = Json::array();
        for (const Candidate& candidate : candidates)
            list.emplace_back(setupJson(candidate.setup))
                .update({{"peak", amountJson(candidate.peak)},
                         {"fits", verdictJson(candidate.fits)},
                         {"bubble", candidate.bubble},
                         {"between_hosts", amountJson(candidate.betweenHosts)}});
        beginAnswer().members({{"choices", list},
                               {"parameters", totalJson(model.parameters)},
                               {"ranking", rankingText()},
                               {"notes", estimateCaveats(model, candidates.front().setup)}});
        endAnswer(model.problems);
        return statusOf(model.problems);
    }
    const bool decided = candidates.front().fits.has_value();
    if (!decided)
        printLine("The estimate is incomplete, so it cannot say which degrees fit.");
    printLine(fmt::format("{} of {} valid degrees {} {}. The first is:",
                          numberText(std::ranges::count(candidates, true, &Candidate::withinMemory)),
                          numberText(std::ssize(candidates)),
                          decided ? "should fit into" : "have an estimate of at most", roundedBytes(request.memory)));
    printLine("  " + trainingHeadline(model, candidates.front().setup));
    printLine("  " + setupText(candidates.front().setup));
    printTable(candidateTable(candidates), {}, mostRows);
    printLine();
    printLine(rankingText());
    return endText(model, candidates.front().setup);
}

std::vector<Option> optionsWithModel(std::vector<Option> own)
{
    own.insert(own.begin(), modelArgument);
    std::ranges::copy(trainingOptions(), std::back_inserter(own));
    own.insert(own.end(), {allowOption, jsonOption});
    return withSourceOptions(own);
}

const bool stepRegistered = registerCommand(
    {"step", "Estimate the schedule, the memory and the traffic of a training step", optionsWithModel({}), runStep});
const bool fitRegistered =
    registerCommand({"fit", "List the degrees that are valid for some devices, and say which fit",
                     optionsWithModel({jobDevicesOption, batchOption}), runFit});

} // namespace
} // namespace shardscope
