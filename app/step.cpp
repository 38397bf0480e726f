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

Json bytesJson(double bytes)
{
    return totalJson(static_cast<Total>(std::round(bytes)));
}

/// What is wrong with a run also makes its estimate doubtful.
std::vector<Finding> problemsOfRun(const TrainedModel& model)
{
    std::vector<Finding> findings = model.run ? model.run->findings : std::vector<Finding>();
    std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::Note; });
    return findings;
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
                   {"layer_activations", estimate.layerActivations ? bytesJson(*estimate.layerActivations) : Json()},
                   {"peak", bytesJson(estimate.peak())},
                   {"fits", estimate.peak() <= capacity},
                   {"between_hosts", bytesJson(estimate.betweenHosts)},
                   {"notes", estimateCaveats(model, estimate.setup)}});
    for (Index index = 0; const StageEstimate& stage : estimate.stages) {
        answer["peak_activations"].push_back(timeline.schedule.peakAlive(index));
        answer["memory"].push_back(
            {{"stage", index++},
             {"weights", bytesJson(stage.states[Role::Weight])},
             {"gradients", bytesJson(stage.states[Role::Gradient])},
             {"state", bytesJson(stage.states[Role::OptimizerState])},
             {"gathered", bytesJson(stage.gathered)},
             {"activations", estimate.layerActivations ? bytesJson(stage.activations()) : Json()},
             {"peak", bytesJson(stage.peak())}});
    }
    for (std::size_t at = 0; at < trafficAxisNames.size(); ++at) {
        const auto axis = static_cast<TrafficAxis>(at);
        answer["traffic"][trafficAxisNames[at]] =
            model.architecture || axis == TrafficAxis::Dp ? bytesJson(estimate.traffic(axis)) : Json();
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
    endAnswer(problemsOfRun(model));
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
    printLine(fmt::format("All devices together receive {} from other hosts.", roundedBytes(estimate.betweenHosts)));
}

ExitStatus endText(const TrainedModel& model, const Setup& setup)
{
    for (const std::string& caveat : estimateCaveats(model, setup))
        printLine(caveat);
    flushOutput();
    reportFindings(problemsOfRun(model));
    return statusOf(problemsOfRun(model));
}

ExitStatus runStep(const Arguments& arguments)
{
    const TrainingRequest request = trainingArguments(arguments);
    const Cluster cluster = devicesArgument(arguments);
    const TrainedModel model = openModelArgument(arguments);
    const StepEstimate estimate =
        estimateStep(model, setupFor(model, request), cluster.devicesPerHost, terminalProgress());
    if (arguments.has(jsonOption)) {
        printStepJson(model, estimate, cluster.memory * Cluster::gibibyte);
        return statusOf(problemsOfRun(model));
    }
    printStep(model, estimate, cluster.memory * Cluster::gibibyte);
    return endText(model, estimate.setup);
}

ExitStatus runFit(const Arguments& arguments)
{
    constexpr Index mostRows = 40;
    const TrainingRequest asked = trainingArguments(arguments);
    const Cluster cluster = devicesArgument(arguments);
    const Index devices = arguments.integer(jobDevicesOption).value_or(0);
    const Index batch = arguments.integer(batchOption).value_or(0);
    if (devices < 1 || batch < 1)
        throw UsageError("give --devices and --batch, each at least 1");
    if (devices > limits::devices)
        throw InputError("limit-exceeded", fmt::format("{} devices are more than the limit of {}", numberText(devices),
                                                       numberText(limits::devices)));
    const TrainedModel model = openModelArgument(arguments);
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
                .update({{"peak", bytesJson(candidate.peak)},
                         {"fits", candidate.fits},
                         {"bubble", candidate.bubble},
                         {"between_hosts", bytesJson(candidate.betweenHosts)}});
        beginAnswer().members({{"choices", list},
                               {"parameters", totalJson(model.parameters)},
                               {"ranking", rankingText()},
                               {"notes", estimateCaveats(model, candidates.front().setup)}});
        endAnswer(problemsOfRun(model));
        return statusOf(problemsOfRun(model));
    }
    printLine(fmt::format("{} of {} valid degrees should fit into {}. The first is:",
                          numberText(std::ranges::count(candidates, true, &Candidate::fits)),
                          numberText(std::ssize(candidates)), roundedBytes(request.memory)));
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
    own.insert(own.end(), {weightsOption, stepOption, configOption, jsonOption});
    return own;
}

const bool stepRegistered = registerCommand(
    {"step", "Estimate the schedule, the memory and the traffic of a training step", optionsWithModel({}), runStep});
const bool fitRegistered =
    registerCommand({"fit", "List the degrees that are valid for some devices, and say which fit",
                     optionsWithModel({jobDevicesOption, batchOption}), runFit});

} // namespace
} // namespace shardscope
