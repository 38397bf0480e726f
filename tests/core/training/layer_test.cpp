#include "core/product/product_plan.h"
#include "core/report/layer_report.h"
#include "tests/support/support.h"

#include <set>

using namespace shardscope;
using namespace shardscope::test;

namespace {

StepEstimate stepOf(const TrainedModel& model, const TrainingRequest& request)
{
    return estimateStep(model, setupFor(model, request));
}

/// The keys of the collectives, in order.
std::string collectivesOf(const char* preset, const TrainingRequest& request, bool backward)
{
    const TrainedModel model = namedModel(preset);
    const StepEstimate step = stepOf(model, request);
    const LayerEstimate layer = estimateLayer(model, step);
    const LayerReport report(model, step, layer, backward);
    std::string keys;
    for (std::size_t at = 0; at < report.pass().steps.size(); ++at)
        keys += report.pass().steps[at].collective ? report.keyOf(at) + ' ' : "";
    return keys;
}

bool isNear(double one, double other, double tolerance = 1e-9)
{
    return std::abs(one - other) <= tolerance * std::abs(other);
}

std::vector<std::pair<const char*, TrainingRequest>> manyJobs()
{
    std::vector<std::pair<const char*, TrainingRequest>> jobs;
    const std::vector<std::pair<const char*, const char*>> degrees{{"llama3-8b", "dp=4, tp=4, cp=2, pp=4"},
                                                                   {"llama3-8b", "dp=8, replicas=2"},
                                                                   {"qwen3-30b-a3b", "dp=4, tp=2, ep=4, pp=3"},
                                                                   {"qwen3-30b-a3b", "dp=2, tp=4, ep=2, etp=2, pp=3"},
                                                                   {"deepseek-v3", "dp=8, tp=2, ep=8"}};
    for (Index turn = 0; const auto& [preset, text] : degrees) {
        for (const Index zero : {0, 1, 2, 3}) {
            for (const bool bySequence : {false, true}) {
                ++turn;
                jobs.emplace_back(preset, TrainingRequest{.degrees = text,
                                                          .zero = zero,
                                                          .microBatches = 4,
                                                          .sequenceParallel = bySequence,
                                                          .trainer = turn % 3 == 0 ? "fsdp" : "megatron",
                                                          .recomputedLayers = turn % 5 < 2 ? 5 : 0,
                                                          .selectiveRecompute = turn % 4 == 1});
            }
        }
    }
    std::erase_if(jobs, [](const auto& job) {
        return errorOf([&] { stepOf(namedModel(job.first), job.second); }).code != "no error";
    });
    return jobs;
}

} // namespace

class LayerTest : public QObject {
    Q_OBJECT

private slots:
    void hasTheCollectivesThatPyTorchRuns()
    {
        const std::vector<Json> recorded = readJsonLines(dataPath("layers.jsonl"));
        QCOMPARE(recorded.size(), 8);
        for (const Json& job : recorded) {
            const Scratch scratch;
            const TrainedModel model = openTrainedModel({scratch.write("config.json", jsonText(job["config"]))});
            const LayerEstimate layer = estimateLayer(model, stepOf(model, requestFromJson(job["training"])));
            for (const bool backward : {false, true}) {
                Json ours = Json::array();
                for (const TimedStep& step : layer.pass(backward).steps) {
                    if (!step.collective)
                        continue;
                    const char* data = step.collective == StepKind::AllReduce ? "replicas" : "shards";
                    const double buffer = std::max(step.before.elements(), step.after.elements()) * step.elementBytes;
                    ours.push_back(
                        {nameOf(*step.collective), step.axis == TrafficAxis::Tp ? "tp" : data, std::llround(buffer)});
                }
                // With sequence parallelism, PyTorch also adds up each norm's gradient. The manual says that those
                // few bytes are not counted.
                const Json ofNorm{"all-reduce", "tp", 4 * job["config"]["hidden_size"].get<Index>()};
                auto theirs = job[backward ? "backward" : "forward"].get<std::vector<Json>>();
                std::erase(theirs, ofNorm);
                // PyTorch computes a layer again only when it needs the first result, so one collective comes earlier.
                if (backward && job["training"]["recompute"] == true)
                    QVERIFY(std::ranges::is_permutation(ours, theirs));
                else
                    QCOMPARE(jsonText(job["training"]) + jsonText(ours), jsonText(job["training"]) + jsonText(theirs));
            }
        }
    }

    void aStepsTrafficIsTheSumOfItsLayers()
    {
        const auto jobs = manyJobs();
        QVERIFY(jobs.size() > 30);
        for (const auto& [preset, request] : jobs) {
            const TrainedModel model = namedModel(preset);
            const StepEstimate step = stepOf(model, request);
            const StageEstimate& stage = step.stages[step.stages.size() / 2];
            std::map<TrafficAxis, double> sums;
            for (Index index = stage.layers.front().begin; index < stage.layers.front().end; ++index) {
                const LayerEstimate layer = estimateLayer(model, step, index);
                for (const bool backward : {false, true}) {
                    for (const TimedStep& each : layer.pass(backward).steps)
                        sums[each.axis] += each.runs * each.received();
                }
            }
            // Without a pipeline, dp also carries the embedding and the head.
            for (const TrafficAxis axis : {TrafficAxis::Tp, TrafficAxis::Cp, TrafficAxis::Ep, TrafficAxis::Dp}) {
                if (axis != TrafficAxis::Dp || stage.inEnds.total() == 0)
                    QVERIFY2(isNear(sums[axis], stage.traffic[axis].bytes), jsonText(requestJson(request)).c_str());
            }
        }
    }

    void theOtherPagesCountTheSameBytes()
    {
        for (const auto& [preset, request] : manyJobs()) {
            const TrainedModel model = namedModel(preset);
            const StepEstimate step = stepOf(model, request);
            const LayerEstimate layer = estimateLayer(model, step);
            for (const bool backward : {false, true}) {
                const LayerReport report(model, step, layer, backward);
                std::set<std::string> keys;
                for (const TimedStep& each : report.pass().steps) {
                    QVERIFY(keys.insert(report.keyOf(keys.size())).second);
                    if (each.weight)
                        QVERIFY(report.weightOf(each).isEven());
                    if (const auto product = report.productOf(each); product && request.zero == 0)
                        QVERIFY(planProduct(parseProduct(*product).products.front(), false).verified());
                    if (!each.collective)
                        continue;
                    const Plan plan = makePlan(report.changeOf(each));
                    QCOMPARE(plan.steps.size(), 1);
                    QCOMPARE(nameOf(plan.steps[0].kind), nameOf(*each.collective));
                    QVERIFY(
                        isNear(static_cast<double>(plan.traffic.busiest) * each.elementBytes, each.received(), 1e-4));
                }
            }
        }
    }

    void itsTimeIsAStepsTime()
    {
        for (const char* preset : {"llama3-8b", "qwen3-30b-a3b"}) {
            const TrainedModel model = namedModel(preset);
            const StepEstimate step =
                stepOf(model, {.degrees = "tp=2, pp=4", .microBatches = 1, .sequenceParallel = true});
            const StageEstimate& stage = step.stages[1];
            const LayerEstimate layer = estimateLayer(model, step, stage.layers.front().begin);
            const double layers = real(stage.layerCount);
            QVERIFY(isNear(layers * (layer.forward.computing + layer.backward.computing),
                           stage.time.products + stage.time.otherKernels, 0.01));
            QVERIFY(isNear(layers * (layer.forward.waiting() + layer.backward.waiting()), stage.time.exposed[0], 1e-6));
        }
    }

    void eachMethodHasItsTextbookCollectives()
    {
        QCOMPARE(collectivesOf("llama3-8b", {.degrees = "dp=4", .zero = 3}, true),
                 "weights/all-gather weights/reduce-scatter ");
        QCOMPARE(collectivesOf("llama3-8b", {.degrees = "dp=4", .zero = 1}, false), "");
        QCOMPARE(collectivesOf("llama3-8b", {.degrees = "cp=4"}, true),
                 "attention/all-gather attention/reduce-scatter weights/all-reduce ");
        const TrainingRequest experts{
            .degrees = "dp=2, tp=2, ep=2, etp=2", .sequenceParallel = true, .trainer = "megatron"};
        QCOMPARE(collectivesOf("qwen3-30b-a3b", experts, false),
                 "attention/all-gather attention/reduce-scatter experts/dispatch experts/all-gather "
                 "experts/reduce-scatter experts/return ");
    }

    void refusesALayerThatItCannotDescribe()
    {
        const TrainedModel counted = namedModel("7B");
        QCOMPARE(errorOf([&] { estimateLayer(counted, stepOf(counted, {})); }).code, "step-invalid");
        const TrainedModel model = namedModel("llama3-8b");
        QCOMPARE(errorOf([&] { estimateLayer(model, stepOf(model, {}), 32); }).code, "step-invalid");
    }
};

QTEST_GUILESS_MAIN(LayerTest)
#include "layer_test.moc"
