#include "app/console.h"
#include "app/runs.h"
#include "app/training_input.h"
#include "core/report/layer_report.h"
#include "core/report/training_report.h"

#include <fmt/format.h>

#include <cmath>

namespace shardscope {
namespace {

Json layerShapeJson(const LayerTensor& tensor)
{
    const Index rows = std::llround(tensor.rows);
    return tensor.columns == 1 ? Json::array({rows}) : Json::array({rows, std::llround(tensor.columns)});
}

Json passJson(const LayerReport& report)
{
    Json steps = Json::array();
    for (const TimedStep& step : report.pass().steps) {
        Json json{{"kind", step.collective ? nameOf(*step.collective) : "compute"},
                  {"name", report.nameOf(step)},
                  {"key", report.keyOf(steps.size())},
                  {"shape", layerShapeJson(step.after)},
                  {"recomputed", step.isRepeated},
                  {"begin", step.begin},
                  {"seconds", step.seconds}};
        if (step.collective)
            json.update({{"axis", trafficAxisNames[static_cast<std::size_t>(step.axis)]},
                         {"group_size", step.group.size},
                         {"carries", report.cargoOf(step)},
                         {"received", totalJson(static_cast<Total>(std::round(step.received())))},
                         {"runs", std::llround(step.runs)},
                         {"overlaps", step.overlaps}});
        steps.push_back(std::move(json));
    }
    return steps;
}

ExitStatus runLayer(const Arguments& arguments)
{
    const TrainingRequest request = trainingArguments(arguments);
    const TrainedModel model = openEstimatedModel(arguments, true);
    const StepEstimate step =
        estimateStep(model, setupFor(model, request), clusterArgument(arguments, model.job.memoryLimit));
    const LayerEstimate layer = estimateLayer(model, step, arguments.integer(layerOption));
    const LayerReport forward(model, step, layer, false);
    const LayerReport backward(model, step, layer, true);
    if (arguments.has(jsonOption)) {
        beginAnswer().members({{"layer", layer.layer},
                               {"stage", layer.stage},
                               {"forward", passJson(forward)},
                               {"backward", passJson(backward)},
                               {"forward_seconds", layer.forward.seconds},
                               {"backward_seconds", layer.backward.seconds},
                               {"notes", forward.notes()}});
        endAnswer(model.problems);
        return statusOf(model.problems);
    }
    printLine(trainingHeadline(model, step.setup));
    printLine(setupText(step.setup));
    for (const LayerReport* report : {&forward, &backward}) {
        printTable(report->table(), fmt::format("{}: {}", report->title(), report->timeText()));
        printLine("  " + report->overlapText());
    }
    printLine();
    printLine(forward.ratesText());
    for (const std::string& note : forward.notes())
        printLine(note);
    flushOutput();
    reportFindings(model.problems);
    return statusOf(model.problems);
}

const bool layerRegistered = registerCommand(
    {"layer", "List what one device computes and receives in one layer", optionsWithModel({layerOption}), runLayer});

} // namespace
} // namespace shardscope
