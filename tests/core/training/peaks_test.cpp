#include "core/report/memory_report.h"
#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

StepEstimate estimateOf(const TrainedModel& model, const TrainingRequest& request, const Cluster& cluster = {})
{
    return estimateStep(model, setupFor(model, request), cluster);
}

/// What the manual promises of a real peak.
bool brackets(double peak, double high, double measured)
{
    return peak <= 1.1 * measured && measured <= high && measured >= high * 2 / 3;
}

} // namespace

class PeaksTest : public QObject {
    Q_OBJECT

private slots:
    void theRangeHoldsPyTorchsTrackedPeaks()
    {
        const Scratch scratch;
        for (const Json& record : readJsonLines(sourcePath("tests/data/peaks.jsonl"))) {
            const TrainedModel model = openTrainedModel({scratch.write("config.json", jsonText(record["config"]))});
            const StepEstimate estimate = estimateOf(model, requestFromJson(record["training"]));
            QVERIFY2(brackets(estimate.peak(), estimate.peakHigh(), record["peak"]), jsonText(record).c_str());
            if (estimate.setup.adapters)
                QCOMPARE(estimate.setup.adapters->total(), record["trained"].get<double>());
        }
    }

    void theRangeHoldsThePublishedPeaks()
    {
        REQUIRE_SHARED();
        const Path folder = sharedPath("samples/families");
        for (const Json all = parseJson(readText(folder / "peaks.json")); const Json& record : all["peaks"]) {
            std::vector<std::string> words = record["args"];
            words.front() = words.front().ends_with(".json") ? (folder / words.front()).string() : words.front();
            words.insert(words.begin(), {"step", "--json"});
            const std::string more = record["unexpressed"];
            if (more.find("selected operators") != std::string::npos)
                words.emplace_back("--selective-recompute");
            if (more.starts_with("LoRA"))
                words.insert(words.end(), {"--lora", "16"});
            const auto figuresOf = [&] {
                const Json answer = runProgram(words).json();
                return record.contains("stage") ? answer["memory"][record["stage"].get<std::size_t>()] : answer;
            };
            const double measured = record["measured_gib"].get<double>() * Cluster::gibibyte;
            QVERIFY2(figuresOf()["peak_high"] >= measured, jsonText(record["what"]).c_str());
            words.insert(words.end(), {"--trainer", record.contains("stage") ? "megatron" : "fsdp"});
            const Json figures = figuresOf();
            QVERIFY2(brackets(figures["peak"], figures["peak_high"], measured), jsonText(record["what"]).c_str());
        }
    }

    void withoutATrainerTheUpperFigureCoversThemAll()
    {
        for (const Preset& preset : presets()) {
            const TrainedModel model = namedModel(preset.name);
            for (TrainingRequest request = preset.example; const Index zero : {0, 1, 2, 3}) {
                request.zero = zero;
                request.trainer.clear();
                const StepEstimate unknown = estimateOf(model, request);
                request.degrees = degreesText(model, unknown.setup) + (unknown.setup.degrees.etp > 1 ? "" : ",etp=1");
                for (const Habits& habits : trainerHabits()) {
                    request.trainer = habits.name;
                    const StepEstimate known = estimateOf(model, request);
                    QVERIFY2(known.peak() < known.peakHigh() && known.peakHigh() <= unknown.peakHigh(),
                             preset.name.c_str());
                    double sum = 0;
                    for (const MemoryPart& part : memoryParts(known, 0))
                        sum += part.bytes;
                    QCOMPARE(sum, known.stages[0].peak());
                }
            }
        }
    }

    void thereAreThreeVerdicts()
    {
        const TrainedModel model = namedModel("llama3-8b");
        const TrainingRequest request{.degrees = "dp=8", .trainer = "fsdp"};
        const StepEstimate estimate = estimateOf(model, request);
        const auto verdictAt = [&](double bytes) {
            return estimateOf(model, request, {.memory = bytes / Cluster::gibibyte}).verdict();
        };
        QVERIFY(verdictAt(estimate.peak() - 1) == Verdict::TooLarge && verdictAt(estimate.peak()) == Verdict::Tight);
        QVERIFY(verdictAt(estimate.peakHigh() - 1) == Verdict::Tight
                && verdictAt(estimate.peakHigh()) == Verdict::Fits);
    }

    void replicasCopyTheShards()
    {
        const StepEstimate estimate = estimateOf(namedModel("8B"), {.degrees = "dp=32,replicas=4", .zero = 3});
        QCOMPARE(estimate.peak(), 16 * 8e9 / 8);
        // Two gathers and a reduce-scatter within the host, and an all-reduce of one shard between the hosts.
        QCOMPARE(estimate.traffic(TrafficAxis::Dp), 3 * 16e9 * 7 / 8 + 2 * 2e9 * 3 / 4);
        QCOMPARE(*estimate.betweenHosts, 32 * 2 * 2e9 * 3 / 4);
    }

    void aTrainerHasItsOwnRuleForExperts()
    {
        const TrainedModel model = namedModel("qwen3-30b-a3b");
        const auto etpOf = [&](const char* trainer, const char* degrees) {
            return estimateOf(model, {.degrees = degrees, .trainer = trainer}).setup.degrees.etp;
        };
        QVERIFY(etpOf("megatron", "dp=4,tp=2,ep=4") == 2 && etpOf("fsdp", "dp=4,tp=2,ep=4") == 1);
        QCOMPARE(errorOf([&] { etpOf("deepspeed", "dp=4,tp=2,etp=2"); }).code, "degrees-invalid");
    }

    void theEndsCountAsLayersWhereThatIsEven()
    {
        const auto layersOf = [](const char* name, const TrainingRequest& request) {
            Shape counts;
            for (const StageEstimate& stage : estimateOf(namedModel(name), request).stages)
                counts.push_back(stage.layerCount);
            return counts;
        };
        Shape llama(16, 8);
        llama.front() = llama.back() = 7;
        QCOMPARE(layersOf("llama3-405b", {.degrees = "pp=16", .chunks = 8}), llama);
        QCOMPARE(layersOf("llama3-8b", {.degrees = "pp=4"}), Shape(4, 8));
        QCOMPARE(layersOf("llama3-8b", {.degrees = "pp=4", .endsAreLayers = true}), (Shape{8, 8, 9, 7}));
    }

    void aJobBringsItsLoraAndItsMemoryLimit()
    {
        const Scratch scratch;
        const Path yaml = scratch.write(
            "run.yaml", "context: {max_device_memory: 30GB}\nmodel: {model_config: {type: LlamaConfig, num_layers: 32,"
                        " hidden_size: 4096, num_heads: 32, vocab_size: 32000, multiple_of: 256,"
                        " pet_config: {pet_type: lora, lora_rank: 16, target_modules: '.*wq|.*wv'}}}\n");
        const Json answer = runProgram({"step", yaml.string(), "--json"}).json();
        QVERIFY(answer["adapter_parameters"] == 32 * 2 * 16 * (4096 + 4096));
        QVERIFY(answer["memory"][0]["state"] == 8 * answer["adapter_parameters"].get<Index>());
        QVERIFY(answer["capacity"] == Index{30} << 30 && answer["findings"].empty());
        QVERIFY(runProgram({"step", yaml.string(), "--memory", "1GiB", "--json"}).json()["capacity"] == 1 << 30);
    }

    void mostPublicJobsGetASize()
    {
        REQUIRE_SHARED();
        Index sized = 0;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(sharedPath("samples/public"))) {
            if (!isYamlName(entry.path()))
                continue;
            errorOf([&] {
                const TrainedModel model = openTrainedModel({entry.path()});
                const bool clean = std::ranges::all_of(
                    model.problems, [](const Finding& problem) { return problem.severity == Severity::Note; });
                sized += clean && estimateOf(model, {}).verdict() != Verdict::Unknown ? 1 : 0;
            });
        }
        QCOMPARE(sized, 93);
    }
};

QTEST_GUILESS_MAIN(PeaksTest)
#include "peaks_test.moc"
