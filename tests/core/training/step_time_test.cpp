#include "core/plan/timing.h"
#include "core/report/time_report.h"
#include "tests/support/support.h"

#include <sstream>

using namespace shardscope;
using namespace shardscope::test;

namespace {

const Cluster& h100()
{
    return std::ranges::find(knownDevices(), "h100", &Device::name)->cluster;
}

struct Speed {
    double predicted = 0;
    double measured = 0;
};

/// The Playbook's runs on up to 16 hosts, by model and hosts.
std::map<std::pair<std::string, Index>, std::vector<Speed>> playbookSpeeds(const std::string& trainer)
{
    const Path folder = sharedPath("samples/public/playbook");
    const std::map<std::string, TrainedModel> models{{"1B", openTrainedModel({folder / "1B/config.json"})},
                                                     {"8B", openTrainedModel({folder / "8B/config.json"})}};
    std::string text = readText(folder / "runs.csv");
    std::ranges::replace(text, ',', ' ');
    std::istringstream rows(text.substr(text.find('\n')));
    std::map<std::pair<std::string, Index>, std::vector<Speed>> speeds;
    std::string name;
    for (std::array<double, 9> row{}; rows >> name;) {
        for (double& cell : row)
            rows >> cell;
        const auto [hosts, dp, tp, pp, zero, size, batches, speed, memory] = row;
        Setup setup = setupFor(models.at(name), {.zero = std::llround(zero),
                                                 .microBatches = std::llround(batches),
                                                 .microBatchSize = std::llround(size),
                                                 .sequenceParallel = true,
                                                 .trainer = trainer});
        setup.degrees = {.dp = std::llround(dp), .tp = std::llround(tp), .pp = std::llround(pp)};
        setup.schedule.stages = setup.degrees.pp;
        if (hosts <= 16)
            speeds[{name, std::llround(hosts)}].push_back(
                {*estimateStep(models.at(name), setup, h100()).tokensPerSecond() / (8 * hosts), speed});
    }
    return speeds;
}

} // namespace

class StepTimeTest : public QObject {
    Q_OBJECT

private slots:
    void ranksAndTimesThePlaybooksRuns()
    {
        REQUIRE_SHARED();
        for (const char* trainer : {"megatron", ""}) {
            double reached = 0;
            std::vector<double> errors;
            const auto groups = playbookSpeeds(trainer);
            for (const auto& [key, runs] : groups) {
                const double best = std::ranges::max(runs, {}, &Speed::measured).measured;
                reached += std::ranges::max(runs, {}, &Speed::predicted).measured / best / real(std::ssize(groups));
                for (const Speed& run : runs) {
                    if (run.measured >= best / 2)
                        errors.push_back(std::abs(run.predicted / run.measured - 1));
                }
            }
            std::ranges::sort(errors);
            QCOMPARE(errors.size(), 309U);
            QVERIFY2(reached >= 0.9 && errors[errors.size() / 2] <= 0.2, trainer);
        }
    }

    void aCollectiveTakesAsLongAsInAPlan()
    {
        for (const Index perHost : {8, 1}) {
            const Cluster cluster{.devicesPerHost = perHost};
            const TrainedModel model = namedModel("llama3-8b");
            const StepEstimate estimate = estimateStep(model, setupFor(model, {.degrees = "tp=4"}), cluster);
            const Mesh mesh({{"tp", 4}});
            const Plan gather = makePlan({.from = Layout(mesh, {Cuts{{.axis = mesh.subAxis(0)}}, Cuts()}),
                                          .to = Layout(mesh, std::vector<Cuts>(2)),
                                          .shape = Shape{4096, 4096},
                                          .planner = Planner::Collective});
            // Each of the 32 layers has 4 all-reduces, and each of those is two such steps.
            QCOMPARE(estimate.stages[0].time.onLink[0],
                     32 * 8 * estimateTime(gather, 2, reachedRates(cluster)).seconds);
        }
    }

    void thePartsAddUpToTheStep()
    {
        for (const Preset& preset : presets()) {
            const TrainedModel model = namedModel(preset.name);
            for (TrainingRequest request = preset.example; const Index zero : {1, 3}) {
                request.zero = zero;
                const StepEstimate estimate = estimateStep(model, setupFor(model, request), h100());
                double sum = 0;
                for (const TimePart& part : timeParts(estimate))
                    sum += part.seconds;
                QCOMPARE(sum, *estimate.seconds);
                QVERIFY(estimate.mfu() > 0 && estimate.mfu() < efficiency::products);
            }
        }
    }

    void countsTheUsualOperations()
    {
        // 6 for each weight but the embedding's, and 6 × s × h for causal attention in each layer.
        const TrainedModel model = namedModel("llama3-8b");
        const auto operationsOf = [&](const TrainingRequest& request) {
            return estimateStep(model, setupFor(model, request)).stages[0].time.operations / 4096;
        };
        const double weights = 8030261248.0 - 128256.0 * 4096;
        const double attention = 32.0 * 4096 * 4096;
        QCOMPARE(operationsOf({}), 6 * weights + 6 * attention);
        QCOMPARE(operationsOf({.lora = 8}), 4 * weights + 6 * attention);
        QCOMPARE(operationsOf({.recompute = true}), 8 * weights - 2 * (128256.0 * 4096 + 4096) + 8 * attention);
    }

    void theDefaultClusterIsADevice()
    {
        QVERIFY(deviceOf(Cluster())->cluster == Cluster());
        QCOMPARE(knownDevices().size(), 5U);
    }
};

QTEST_GUILESS_MAIN(StepTimeTest)
#include "step_time_test.moc"
