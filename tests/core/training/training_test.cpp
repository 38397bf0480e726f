#include "core/report/memory_report.h"
#include "core/training/memory_curve.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <cmath>

using namespace shardscope;
using namespace shardscope::test;

namespace {

StepEstimate estimateOf(const TrainedModel& model, const TrainingRequest& request, double memory = 1e9)
{
    return estimateStep(model, setupFor(model, request), {.memory = memory});
}

TrainedModel modelOf(const Json& config)
{
    const Scratch scratch;
    return openTrainedModel({scratch.write("config.json", jsonText(config))});
}

Json orderOf(const Timeline& timeline)
{
    Json order = Json::array();
    for (const std::vector<Action>& actions : timeline.stages) {
        Json& row = order.emplace_back(Json::array());
        for (const Action& action : actions)
            row.push_back(Json::array({std::string{static_cast<char>(action.kind)}, action.chunk, action.microBatch}));
    }
    return order;
}

/// Counts what the formulas claim, and checks that no pass starts before its input exists.
void checkByCounting(const Timeline& timeline)
{
    const Schedule& schedule = timeline.schedule;
    std::map<std::tuple<Action::Kind, Index, Index>, Action> passes;
    for (Index stage = 0; stage < schedule.stages; ++stage) {
        Index alive = 0;
        Index most = 0;
        double free = 0;
        double busy = 0;
        for (const Action& action : timeline.stages[stage]) {
            alive += action.kind == Action::Kind::Forward ? 1 : 0;
            most = std::max(most, alive);
            alive -= action.kind == timeline.freeing() ? 1 : 0;
            require(action.begin >= std::exchange(free, action.end), "two passes overlap");
            busy += action.end - action.begin;
            passes[{action.kind, action.chunk * schedule.stages + stage, action.microBatch}] = action;
        }
        require(alive == 0 && most == schedule.peakAlive(stage), "the peak differs");
        require(timeline.length - busy == real(schedule.idleTime()), "the idle time differs");
    }
    for (const auto& [key, action] : passes) {
        const auto [kind, part, batch] = key;
        if (kind == Action::Kind::Forward && part > 0)
            require(passes.at({kind, part - 1, batch}).end <= action.begin, "a forward pass is early");
        if (kind == Action::Kind::Backward && part + 1 < schedule.stages * schedule.chunks)
            require(passes.at({kind, part + 1, batch}).end <= action.begin, "a backward pass is early");
        // A piece needs the keys of the pieces before it, and the gradients of those after it.
        if (kind != Action::Kind::Weights && (batch + 1) % schedule.pieces != 0)
            require((passes.at({kind, part, batch + 1}).begin > action.begin) == (kind == Action::Kind::Forward),
                    "the pieces are out of order");
        if (kind == Action::Kind::Backward)
            require(passes.at({Action::Kind::Forward, part, batch}).end <= action.begin, "a pass goes back first");
    }
}

} // namespace

class TrainingTest : public QObject {
    Q_OBJECT

private slots:
    void ordersEqualPyTorchs()
    {
        REQUIRE_SHARED();
        const std::map<std::string, ScheduleKind> kinds{{"gpipe", ScheduleKind::GPipe},
                                                        {"1f1b", ScheduleKind::OneForwardOneBackward},
                                                        {"interleaved", ScheduleKind::Interleaved},
                                                        {"zero_bubble", ScheduleKind::ZeroBubble}};
        for (const char* file : {"cases/schedules.jsonl", "cases/schedules-zero-bubble.jsonl"}) {
            for (const Json& record : readJsonLines(sharedPath(file))) {
                const Schedule schedule{kinds.at(record["schedule"]), record["stages"], record["micro_batches"],
                                        record["chunks"]};
                QCOMPARE(jsonText(orderOf(Timeline(schedule))), jsonText(record["order"]));
                QVERIFY(std::abs(schedule.bubble() - record["bubble"].get<double>()) < 1e-6);
                for (Index stage = 0; stage < schedule.stages; ++stage)
                    QVERIFY(record["peak_activations"][stage] == schedule.peakAlive(stage));
            }
        }
    }

    void formulasEqualCounting()
    {
        QCOMPARE(checkProperty(400,
                               [] {
                                   Schedule schedule{static_cast<ScheduleKind>(pick(0, 3)), pick(1, 7), pick(1, 24)};
                                   schedule.chunks = schedule.interleaves() ? pick(1, 4) : 1;
                                   schedule.pieces = pick(0, 2) == 0 ? pick(2, 5) : 1;
                                   if (errorOf([&] { schedule.validate(); }).code == "no error")
                                       checkByCounting(Timeline(schedule));
                               }),
                 "");
    }

    void memoryEqualsTheMeasurements()
    {
        REQUIRE_SHARED();
        for (const Json& record : readJsonLines(sharedPath("cases/memory.jsonl"))) {
            bool agrees = false;
            if (record["kind"] == "zero") {
                const StepEstimate estimate =
                    estimateOf(namedModel(jsonText(record["parameters"])),
                               {.degrees = "dp=" + jsonText(record["devices"]), .zero = record["stage"].get<Index>()});
                agrees = std::abs(estimate.peak() / 1e9 - record["gb"].get<double>()) <= record["tolerance"];
            } else if (record["kind"] == "parameters") {
                agrees = modelOf(record["config"]).parameters == record["parameters"].get<Index>();
            } else {
                const StepEstimate estimate =
                    estimateOf(modelOf(record["config"]), {.degrees = "tp=" + jsonText(record["tp"]),
                                                           .microBatchSize = record["batch"].get<Index>(),
                                                           .sequence = record["sequence"].get<Index>(),
                                                           .sequenceParallel = record["sequence_parallel"].get<bool>(),
                                                           .recompute = record["recompute"].get<bool>(),
                                                           .plainKernels = true});
                agrees = std::abs(*estimate.layerActivations / record["bytes"].get<double>() - 1) < 0.03;
            }
            QVERIFY2(agrees, jsonText(record).c_str());
        }
    }

    void presetsHaveTheParametersThatTransformersCounts()
    {
        for (const auto& [name, count] : {std::pair<const char*, Index>("Llama-3 8B", 8030261248),
                                          {"llama3-70b", 70553706496},
                                          {"LLAMA3_405B", 405853388800},
                                          {"qwen3-32b", 32762123264},
                                          {"qwen3-30b-a3b", 30532122624}})
            QVERIFY2(namedModel(name).parameters == count, name);
    }

    void theCurveReachesThePeakAndEndsEmpty()
    {
        for (const Preset& preset : presets()) {
            for (const ScheduleKind kind : {ScheduleKind::GPipe, ScheduleKind::ZeroBubble}) {
                TrainingRequest request = preset.example;
                request.schedule = kind;
                request.trainer = kind == ScheduleKind::GPipe ? "fsdp" : "";
                const StepEstimate estimate = estimateOf(namedModel(preset.name), request);
                const Timeline timeline(estimate.setup.schedule);
                const MemoryCurve curve(estimate.stages[0], timeline, 0, timeline.length);
                double most = 0;
                for (const double time : curve.times)
                    most = std::max(most, curve.totalAt(time));
                QVERIFY2(std::abs(most / estimate.stages[0].peak() - 1) < 1e-9, preset.name.c_str());
                QVERIFY(curve.activationsAt(curve.times.back()) < 1);
            }
        }
    }

    void aRunKeepsItsOwnModelStates()
    {
        const TrainedModel model = openTrainedModel({sourcePath("resources/examples/qwen3/run.yaml")});
        const StepEstimate estimate = estimateOf(model, {});
        QVERIFY(estimate.stages.size() > 1 && !estimate.setup.zero);
        for (Index stage = 0; stage < std::ssize(estimate.stages); ++stage)
            QVERIFY(estimate.stages[stage].states.byRole == memoryUseOf(*model.run).perDevice[stage].byRole);
    }

    void whatAStrategyLeavesOutIsNotSaidToFit()
    {
        const TrainedModel model = openTrainedModel({sourcePath("resources/examples/llama/infer.json")});
        QVERIFY(verdictText(estimateOf(model, {})).ends_with("what the strategy does not list"));
        QVERIFY(!estimateOf(model, {}).fits().has_value() && estimateOf(model, {}, 1e-9).fits() == false);
        const StageEstimate stage = estimateOf(model, {.zero = 0}).stages[0];
        QVERIFY(std::abs(stage.states.total() / stage.parameters() - 16) < 1e-6);
    }

    void unknownAmountsGiveNoVerdict()
    {
        const StepEstimate estimate = estimateOf(namedModel("27B"), {.degrees = "tp=8,pp=2"});
        QVERIFY(!estimate.betweenHosts && !estimate.fits().has_value() && !estimate.seconds);
        QVERIFY(estimateOf(namedModel("27B"), {.degrees = "dp=2,tp=8"}).betweenHosts > 0);
    }

    void followsEverySettingOfAJob()
    {
        const Scratch scratch;
        const auto estimated = [&](const std::string& lines) {
            scratch.write("base.yaml",
                          "use_legacy: False\nparallel: {enable_parallel_optimizer: True}\n"
                          "parallel_config: {data_parallel: 2, model_parallel: 2, pipeline_stage: 2, "
                          "micro_batch_num: 4}\nmodel: {model_config: {model_type: qwen3, num_layers: 8}}\n");
            return estimateOf(openTrainedModel({scratch.write("run.yaml", "base_config: base.yaml\n" + lines)}), {});
        };
        const StageEstimate plain = estimated("").stages[0];
        const StageEstimate all = estimated("recompute_config: {recompute: True}").stages[0];
        const StepEstimate some = estimated("recompute_config: {recompute: [1, 4]}");
        QCOMPARE(some.stages[0].chunkActivations, (3 * plain.chunkActivations + all.chunkActivations) / 4);
        QCOMPARE(some.stages[1].chunkActivations, all.chunkActivations);
        const auto recomputed = [&](const std::string& key) {
            return estimated("recompute_config: {recompute: True, " + key + "}").stages[0];
        };
        QCOMPARE(recomputed("recompute_slice_activation: True").chunkActivations, all.chunkActivations / 2);
        // MindFormers 2.0 does not pass these two on to this model's layers.
        QCOMPARE(recomputed("mp_comm_recompute: False").peak(), all.peak());
        QCOMPARE(recomputed("parallel_optimizer_comm_recompute: True").peak(), all.peak());
        // 3 of the 4 layers drop the product, which has 2 bytes for each of a device's units.
        const double units = real(openTrainedModel({scratch.path("run.yaml")})[Setting::MlpWidth]) / 2;
        for (const char* chosen : {"[3, 0]", R"({'mlp\.mul': [3, 0], 'mlp\.reshape': True})"})
            QCOMPARE(estimated(std::string("recompute_config: {select_recompute: ") + chosen + "}")
                         .stages[0]
                         .chunkActivations,
                     plain.chunkActivations - 3 * 2 * units * 4096);
        QCOMPARE(
            estimated("recompute_config: {recompute: [1, 0], select_recompute: [3, 0]}").stages[0].chunkActivations,
            some.stages[0].chunkActivations - 2 * 2 * units * 4096);
        QCOMPARE(estimated("model: {model_config: {compute_dtype: float32}}").stages[0].chunkActivations,
                 2 * plain.chunkActivations);
        QCOMPARE(estimated("optimizer: {swap: True}").stages[0].states[Role::OptimizerState], 0);
        // 4 layers keep 5 bytes for each pair of 4,096 tokens, in 16 of the 32 heads.
        QCOMPARE(estimated("model: {model_config: {use_flash_attention: False}}").stages[0].chunkActivations,
                 plain.chunkActivations + 4.0 * 5 * 4096 * 4096 * 16);
        QCOMPARE(estimated("parallel: {pipeline_config: {pipeline_scheduler: gpipe}}").stages[0].alive, 4);
        // The first stage holds a whole sequence and one piece more, and 4 × 4 pieces fill the pipeline.
        const StepEstimate pieces = estimated("parallel_config: {seq_split_num: 4}");
        QVERIFY(pieces.stages[0].alive == 5 && pieces.bubble == 1.0 / 17 && pieces.fits() == true);
        QVERIFY(!estimated("swap_config: {swap: True}").fits().has_value());

        const StageEstimate single = estimated("parallel_config: {pipeline_stage: 1}").stages[0];
        QVERIFY(single.states[Role::Gradient] > 1.9 * single.states[Role::Weight]);
    }

    void refusesWithTheFigures()
    {
        const auto refusal = [](const TrainingRequest& request) {
            return errorOf([&] { estimateOf(namedModel("llama3-70b"), request); }).message;
        };
        QCOMPARE(refusal({.degrees = "tp=16"}), "tp=16 does not divide the 8 KV heads");
        QCOMPARE(refusal({.degrees = "pp=128"}), "pp=128 with 1 chunk needs 128 layers, but the model has 80");
        QCOMPARE(refusal({.degrees = "pp=1000"}), "1,000 stages are more than the limit of 256");
        QCOMPARE(refusal({.microBatches = 5000}), "5,000 micro-batches are more than the limit of 4,096");
        QCOMPARE(refusal({.degrees = "dp=6, replicas=4"}), "replicas=4 does not divide dp=6");
        QVERIFY(refusal({.degrees = "dp=2, ep=2"}).starts_with("ep=2 needs experts"));
        QVERIFY(
            refusal({.degrees = "pp=4", .microBatches = 9, .chunks = 2}).starts_with("9 micro-batches on 4 stages"));
        QCOMPARE(errorOf([] { parseBytes("80"); }).code, "step-invalid");
        QVERIFY(parseBytes(" 80 gb") == 80e9 && parseParameterCount("7.5 b") == 7500000000);
    }
};

QTEST_GUILESS_MAIN(TrainingTest)
#include "training_test.moc"
