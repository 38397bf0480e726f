#include "core/training/fit.h"
#include "tests/support/support.h"

#include <set>

using namespace shardscope;
using namespace shardscope::test;

namespace {

constexpr FitChoices everything{true, true, true};

/// Whether the grouped tensors give the bytes that a whole layout of the run has.
bool storesAsLaidOut(const TrainedModel& model, const Setup& setup)
{
    const StepEstimate estimate = estimateStep(model, setup);
    const MemoryUse laidOut = memoryUseOf(*laidOutModel(model, setup));
    return std::ranges::all_of(estimate.stages, [&](const StageEstimate& stage) {
        return std::ranges::all_of(std::array{Role::Weight, Role::OptimizerState}, [&](Role role) {
            return std::abs(stage.states[role] - laidOut.perDevice[stage.index][role]) <= 1e-9 * stage.states[role];
        });
    });
}

} // namespace

class FitTest : public QObject {
    Q_OBJECT

private slots:
    void listsEveryValidDegreeInTheStatedOrder()
    {
        const TrainedModel model = namedModel("qwen3-30b-a3b");
        const Setup setup = setupFor(model, {.zero = 1, .sequence = 4096});
        const std::vector<Candidate> found = findCandidates(model, {setup, 32, 48, {.memory = 56}});
        std::set<std::string> expected;
        // The model has 4 KV heads, 48 layers and 128 experts.
        for (const Index tp : {1, 2, 4}) {
            for (Index pp = 1; tp * pp <= 32; pp *= 2) {
                const Index dp = 32 / tp / pp;
                for (Index ep = 1; ep <= dp * tp && 48 % dp == 0; ep *= 2)
                    expected.insert(Degrees{dp, 1, tp, pp, ep}.text());
            }
        }
        std::set<std::string> listed;
        for (const Candidate& candidate : found) {
            listed.insert(candidate.setup.degrees.text());
            QCOMPARE(candidate.setup.batch(), 48);
        }
        QVERIFY(listed == expected);
        QVERIFY(found.front().verdict == Verdict::Fits && found.back().verdict == Verdict::TooLarge);
        QVERIFY(std::ranges::is_sorted(found, {}, [](const Candidate& each) {
            return std::pair(each.verdict, each.verdict == Verdict::TooLarge ? each.peak : *each.seconds);
        }));
    }

    void findsSettingsThatFitWheneverThereAreAny()
    {
        const TrainedModel model = namedModel("llama3-70b");
        for (const char* trainer : {"", "fsdp", "megatron"}) {
            const Setup setup = setupFor(model, {.sequence = 8192, .sequenceParallel = true, .trainer = trainer});
            for (const Candidate& candidate : findCandidates(model, {setup, 32, 64, {}, everything})) {
                Verdict best = Verdict::TooLarge;
                Setup other = candidate.setup;
                other.schedule.microBatches *= std::exchange(other.microBatchSize, 1);
                for (other.zero = setup.habits->usualZero; other.zero <= 3; ++*other.zero) {
                    for (const auto& [whole, selective] : {std::pair(false, false), {false, true}, {true, false}}) {
                        std::tie(other.recompute, other.selective) = std::pair(whole, selective);
                        best = std::min(best, estimateStep(model, other).verdict());
                    }
                }
                QVERIFY2(candidate.verdict <= best, candidate.setup.degrees.text().c_str());
            }
        }
    }

    void recomputesAndEnlargesOnlyWhereThatHelps()
    {
        const TrainedModel model = namedModel("llama3-8b");
        const auto bestOf = [&](Index sequence, Index tp) {
            const Setup setup = setupFor(model, {.sequence = sequence, .sequenceParallel = true, .trainer = "fsdp"});
            return findCandidates(model, {setup, 8, 64, {.memory = 80}, everything, {.cp = 1, .tp = tp, .pp = 1}})
                .front()
                .setup;
        };
        QVERIFY(!bestOf(2048, 1).recompute && !bestOf(2048, 1).selective);
        QVERIFY(bestOf(20480, 1).recompute);
        QVERIFY(bestOf(512, 8).microBatchSize > 1 && bestOf(512, 8).batch() == 64);
    }

    void aChoiceBecomesARequestThatGivesIt()
    {
        for (const TrainedModel& model :
             {namedModel("qwen3-30b-a3b"), openTrainedModel({sourcePath("resources/examples/qwen3/run.yaml")})}) {
            const TrainingRequest request{.trainer = model.run ? "" : "megatron"};
            const Cluster cluster{.memory = model.run ? 8.0 : 40.0};
            const FitChoices tries{!model.run, true, true};
            for (const Candidate& chosen : findCandidates(model, {setupFor(model, request), 32, 64, cluster, tries})) {
                const StepEstimate again =
                    estimateStep(model, setupFor(model, requestFor(model, chosen, request)), cluster);
                QVERIFY2(again.peak() == chosen.peak && again.seconds == chosen.seconds,
                         chosen.setup.degrees.text().c_str());
            }
        }
    }

    void aRunStoresWhatItsLayoutWould()
    {
        std::vector<Path> runs{sourcePath("resources/examples/qwen3/run.yaml"),
                               sourcePath("tests/data/built/llama-shared-experts/run.yaml"),
                               sourcePath("tests/data/models/telechat3-moe/run.yaml"),
                               sourcePath("resources/examples/llama/train.json")};
        for (const Path& run : runs) {
            const TrainedModel model = openTrainedModel({run});
            Index compared = 0;
            for (const Index devices : {8, 12}) {
                for (const Candidate& candidate : findCandidates(model, {setupFor(model, {}), devices, 24})) {
                    QVERIFY2(storesAsLaidOut(model, candidate.setup),
                             (run.string() + candidate.setup.degrees.text()).c_str());
                    ++compared;
                }
            }
            QVERIFY2(compared > 2, run.c_str());
        }
    }
};

QTEST_GUILESS_MAIN(FitTest)
#include "fit_test.moc"
