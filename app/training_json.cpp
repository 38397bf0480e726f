#include "app/training_json.h"

#include "app/console.h"
#include "core/report/fit_report.h"
#include "core/report/time_report.h"

#include <cmath>

namespace shardscope {
namespace {

/// Null for an amount that is unknown.
Json amountJson(std::optional<double> bytes)
{
    return bytes ? totalJson(static_cast<Total>(std::round(*bytes))) : Json();
}

Json candidateJson(const Candidate& candidate)
{
    const Setup& setup = candidate.setup;
    Json degrees = degreesJson(setup.degrees);
    degrees.erase("op");
    // A trainer's own etp need not be 1.
    if (setup.habits->cutsExpertsWithTp && setup.degrees.ep > 1)
        degrees["etp"] = setup.degrees.etp;
    if (setup.replicas > 0)
        degrees["replicas"] = setup.replicas;
    const std::string_view recomputation = recomputationText(setup);
    // A list in braces would be copied, which is slow for thousands of candidates.
    Json json;
    json["degrees"] = std::move(degrees);
    json["zero"] = orNull(setup.zero);
    json["micro_batches"] = setup.schedule.microBatches;
    json["micro_batch_size"] = setup.microBatchSize;
    json["recompute"] = recomputation.empty() ? "none" : recomputation;
    json["peak"] = amountJson(candidate.peak);
    json["peak_high"] = amountJson(candidate.peakHigh);
    json["fits"] = orNull(fitsBy(candidate.verdict));
    json["verdict"] = verdictNames[static_cast<std::size_t>(candidate.verdict)];
    json["seconds"] = orNull(candidate.seconds);
    json["tokens_per_second"] = orNull(candidate.tokensPerSecond);
    json["mfu"] = orNull(candidate.mfu);
    json["bubble"] = candidate.bubble;
    json["between_hosts"] = amountJson(candidate.betweenHosts);
    return json;
}

Json jobJson(const TrainedModel& model, const Setup& setup, const Cluster& cluster,
             const std::vector<std::string>& notes)
{
    const Device* device = deviceOf(cluster);
    const std::string_view trainer = setup.followsJob ? "mindformers" : setup.habits->name;
    return {{"parameters", totalJson(model.parameters)},
            {"adapter_parameters", setup.adapters ? amountJson(setup.adapters->total()) : Json()},
            {"trainer", trainer.empty() ? Json() : Json(trainer)},
            {"device", device ? Json(device->name) : Json()},
            {"capacity", amountJson(cluster.capacity())},
            {"notes", notes}};
}

Json stageJson(const StepEstimate& estimate, const StageEstimate& stage)
{
    return {{"stage", stage.index},
            {"layers", stage.layerCount},
            {"weights", amountJson(stage.states[Role::Weight])},
            {"gradients", amountJson(stage.states[Role::Gradient])},
            {"state", estimate.countsState ? amountJson(stage.states[Role::OptimizerState]) : Json()},
            {"gathered", amountJson(stage.gathered())},
            {"activations", estimate.layerActivations ? amountJson(stage.activations()) : Json()},
            {"reduce_buffers", amountJson(stage.reduceBuffers)},
            {"peak", amountJson(stage.peak())},
            {"peak_high", amountJson(stage.high.bytes())}};
}

} // namespace

void printStepJson(const TrainedModel& model, const StepEstimate& estimate)
{
    Json answer = candidateJson(Candidate(estimate));
    answer.update(jobJson(model, estimate.setup, estimate.cluster, estimateCaveats(model, estimate)));
    answer.update({{"layer_activations", amountJson(estimate.layerActivations)}, {"time", Json::array()}});
    for (const StageEstimate& stage : estimate.stages) {
        answer["peak_activations"].push_back(estimate.setup.schedule.peakAlive(stage.index));
        answer["memory"].push_back(stageJson(estimate, stage));
    }
    for (std::size_t at = 0; const TrafficAxis axis : trafficAxes)
        answer["traffic"][trafficAxisNames[at++]] =
            model.architecture || axis == TrafficAxis::Dp ? amountJson(estimate.traffic(axis)) : Json();
    for (const TimePart& part : timeParts(estimate))
        answer["time"].push_back({{"part", part.key}, {"seconds", part.seconds}, {"formula", part.formula}});
    // The order can have a million entries.
    JsonWriter& json = beginAnswer().members(answer).key("order").beginList();
    for (const Timeline timeline(estimate.setup.schedule); const std::vector<Action>& actions : timeline.stages) {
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

void printFitJson(const TrainedModel& model, const std::vector<Candidate>& candidates, const Cluster& cluster,
                  const std::vector<std::string>& notes)
{
    Json answer = jobJson(model, candidates.front().setup, cluster, notes);
    answer["ranking"] = rankingText;
    beginAnswer().members(answer).list("choices", candidates, candidateJson);
    endAnswer(model.problems);
}

} // namespace shardscope
