#include "app/runs.h"
#include "app/training_input.h"
#include "app/training_json.h"
#include "core/base/text.h"
#include "core/plan/timing.h"
#include "core/report/fit_report.h"
#include "core/report/memory_report.h"
#include "core/report/time_report.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

const Option jobDevicesOption{"--devices", "N", "The number of devices"};
const Option batchOption{"--batch", "SEQUENCES", "The sequences of one step, on all devices together"};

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

void printPeak(const StepEstimate& estimate)
{
    const Index fullest = estimate.fullestStage();
    const Index highest = std::ranges::max_element(estimate.stages, {}, [](const StageEstimate& stage) {
                              return stage.high.bytes();
                          })->index;
    std::vector<std::vector<std::string>> rows;
    for (const MemoryPart& part : memoryParts(estimate, fullest))
        rows.push_back({"  " + part.name, roundedBytes(part.bytes), part.formula});
    rows.push_back({"  Peak", roundedBytes(estimate.peak()), "the live tensors"});
    rows.push_back({highest == fullest ? "  At most" : fmt::format("  At most, in stage {}", highest),
                    roundedBytes(estimate.peakHigh()), highPeakFormula(estimate, highest)});
    printLine();
    printLine(fmt::format("The peak, in stage {}", fullest));
    printColumns(rows);
    printLine("  " + layerFormula(estimate));
}

void printTime(const StepEstimate& estimate)
{
    std::vector<std::vector<std::string>> rows;
    for (const TimePart& part : timeParts(estimate))
        rows.push_back({"  " + part.name, secondsText(part.seconds), part.formula});
    if (rows.empty())
        return;
    printLine();
    printLine("The time of a step");
    printColumns(rows);
}

void printSummary(const TrainedModel& model, const StepEstimate& estimate, std::string_view indent)
{
    printLine(fmt::format("{}{}", indent, trainingHeadline(model, estimate.setup)));
    printLine(fmt::format("{}{}", indent, setupText(estimate.setup)));
    const bool isJobsLimit = model.job.memoryLimit && real(*model.job.memoryLimit) == estimate.cluster.capacity();
    printLine(fmt::format("{}Memory: {} of {}{}. {}.", indent, peakRangeText(estimate.peak(), estimate.peakHigh()),
                          isJobsLimit ? "the job's limit of " : "", roundedBytes(estimate.cluster.capacity()),
                          verdictText(estimate)));
    printLine(fmt::format("{}{}{}.", indent,
                          estimate.seconds ? fmt::format("Time: {} a step · ", secondsText(*estimate.seconds)) : "",
                          speedText(estimate)));
}

void printStep(const TrainedModel& model, const StepEstimate& estimate)
{
    const Schedule& schedule = estimate.setup.schedule;
    printSummary(model, estimate, "");
    printLine();
    printLine(
        fmt::format("Bubble {} = {}", percentText(schedule.bubble()), bubbleFormula(schedule, schedule.idleTime())));
    printOrder(Timeline(schedule));
    printTable(stageTable(estimate), "Memory of one device");
    printPeak(estimate);
    printTime(estimate);
    printTable(trafficTable(model, estimate), "Traffic of the busiest device in one step");
    printLine();
    if (estimate.betweenHosts)
        printLine(
            fmt::format("All devices together receive {} from other hosts.", roundedBytes(*estimate.betweenHosts)));
    else
        printLine("The traffic between hosts is unknown, because the model's sizes are unknown.");
}

ExitStatus endText(const TrainedModel& model, const StepEstimate& estimate)
{
    for (const std::string& caveat : estimateCaveats(model, estimate))
        printLine(caveat);
    flushOutput();
    reportFindings(model.problems);
    return statusOf(model.problems);
}

ExitStatus runStep(const Arguments& arguments)
{
    const TrainingRequest request = trainingArguments(arguments);
    const TrainedModel model = openEstimatedModel(arguments, true);
    const StepEstimate estimate =
        estimateStep(model, setupFor(model, request), clusterArgument(arguments, model.job.memoryLimit));
    if (arguments.has(jsonOption)) {
        printStepJson(model, estimate);
        return statusOf(model.problems);
    }
    printStep(model, estimate);
    return endText(model, estimate);
}

ExitStatus runFit(const Arguments& arguments)
{
    constexpr Index mostRows = 40;
    const TrainingRequest asked = trainingArguments(arguments);
    const Index devices = arguments.integer(jobDevicesOption).value_or(0);
    const Index batch = arguments.integer(batchOption).value_or(0);
    if (devices < 1 || batch < 1)
        throw UsageError("give --devices and --batch, each at least 1");
    if (devices > limits::devices)
        throw InputError("limit-exceeded", fmt::format("{} devices are more than the limit of {}", numberText(devices),
                                                       numberText(limits::devices)));
    const TrainedModel model = openEstimatedModel(arguments, false);
    const Setup setup = setupFor(model, asked);
    const FitRequest request{setup,
                             devices,
                             batch,
                             clusterArgument(arguments, model.job.memoryLimit),
                             {.zero = !asked.zero && !setup.followsJob,
                              .recomputation = !asked.recompute && !asked.recomputedLayers && !asked.selectiveRecompute,
                              .microBatchSize = !asked.microBatchSize && !asked.microBatches},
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

    const StepEstimate first = estimateStep(model, candidates.front().setup, request.cluster);
    if (arguments.has(jsonOption)) {
        printFitJson(model, candidates, request.cluster, estimateCaveats(model, first));
        return statusOf(model.problems);
    }
    const auto countOf = [&](Verdict verdict) {
        return numberText(std::ranges::count(candidates, verdict, &Candidate::verdict));
    };
    const std::string all = fmt::format("{} valid degrees", numberText(std::ssize(candidates)));
    if (first.verdict() == Verdict::Unknown)
        printLine(fmt::format("The estimate is incomplete, so it cannot say which of the {} fit. The first is:", all));
    else
        printLine(fmt::format("Of {}, {} fit and {} are tight. The first is:", all, countOf(Verdict::Fits),
                              countOf(Verdict::Tight)));
    printSummary(model, first, "  ");
    printTable(candidateTable(candidates), {}, mostRows);
    printLine();
    printLine(rankingText);
    return endText(model, first);
}

const bool stepRegistered = registerCommand(
    {"step", "Estimate the memory, the time and the traffic of a training step", optionsWithModel({}), runStep});
const bool fitRegistered =
    registerCommand({"fit", "List the degrees that some devices can have, the fastest that fit first",
                     optionsWithModel({jobDevicesOption, batchOption}), runFit});

} // namespace
} // namespace shardscope
