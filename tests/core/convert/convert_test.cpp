#include "core/base/text.h"
#include "core/convert/saving.h"
#include "core/family/config_json.h"
#include "core/formats/weight_file.h"
#include "core/frameworks/frameworks.h"
#include "core/pairing/forms.h"
#include "core/report/convert_report.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <fmt/format.h>

#include <fnmatch.h>
#include <fstream>

using namespace shardscope;
using namespace shardscope::test;
namespace fs = std::filesystem;

namespace {

/// Runs every part on a copy of the source that has only the files which the part's plan lists.
std::string convertInParts(const Path& run, const std::string& to, ConvertOptions options, Index count)
{
    for (Index part = 0; part < count; ++part) {
        options.part = {part, count};
        const Scratch host;
        const ConvertPlan plan = planned({run}, to, options);
        for (const std::vector<FileSize>* files : {&plan.reads, &plan.descriptions}) {
            for (const FileSize& file : *files) {
                if (liesIn(file.file, run))
                    host.write(file.file.lexically_relative(run).string(), readText(file.file));
            }
        }
        if (plan.writes.empty() && !hasErrors(plan.result.findings))
            continue;
        if (const ConvertOutcome outcome = runConversion(planned({host.path()}, to, options)); !outcome.verified)
            return fmt::format("part {}: {}", part, outcome.result.findings.front().message);
    }
    return {};
}

/// A run of two stages with 2 × 2 devices each.
struct TinyRun {
    std::vector<Entry> entries{{"layers.0.w", flatLayout({2, 2}, {0, -1}), {8, 6}},
                               {"adam_m.layers.0.w", flatLayout({2, 2}, {0, -1}), {8, 6}},
                               {"layers.0.norm", flatLayout({2, 2}, {-1}), {6}},
                               {"layers.1.w", flatLayout({2, 2}, {-1, 0}), {6, 8}, 1}};
    std::map<Rank, std::vector<Tensor>> ranks = slicesOf(entries);
    Scratch scratch;
    Path folder = scratch.path("run");
    ConvertOptions options{.folder = scratch.path("out")};

    TinyRun()
    {
        for (auto& [rank, tensors] : ranks)
            tensors.push_back({"global_step", {1}, {7}});
        save();
    }

    void save() const
    {
        scratch.write("run/strategy/merged.json", strategyJson(entries, true));
        writeRanks(scratch, "run/checkpoint", ranks, "net-2_7.safetensors");
    }

    std::string converted(const std::string& target = "dp=1,tp=2,pp=1") const
    {
        return convert({folder}, target, options);
    }
    /// Whether nothing lies beside the run, not even a hidden folder.
    bool wroteNothing() const { return std::distance(fs::directory_iterator(scratch.path()), {}) == 1; }
};

/// A Hugging Face folder for the YAML's model. Each layer has a file of its own, and every element its own value.
Path writeHuggingFace(const Scratch& scratch, const Path& yaml)
{
    const ShardedModel configured = openModel({yaml});
    const ShardedModel listed = openTarget("hf", configured);
    std::map<std::string, std::vector<Tensor>> files;
    Json index;
    float next = 0;
    for (const Parameter& parameter : listed.parameters) {
        Tensor tensor{parameter.name, *parameter.tensor.shape,
                      std::vector<float>(checkedProduct(*parameter.tensor.shape))};
        std::ranges::generate(tensor.values, [&] { return ++next; });
        const std::string file = fmt::format("{}.safetensors", listed.architecture->find(parameter.name)->layer + 1);
        index["weight_map"][parameter.name] = file;
        files[file].push_back(tensor);
    }
    for (const auto& [name, tensors] : files)
        scratch.write("hf/" + name, safetensors(tensors));
    scratch.write("hf/config.json", jobConfigJson(*listed.configuration, *listed.architecture).text);
    return scratch.write("hf/model.safetensors.index.json", jsonText(index)).parent_path();
}

} // namespace

class ConvertTest : public QObject {
    Q_OBJECT

private slots:
    void givesEveryRankItsSlices()
    {
        QCOMPARE(checkProperty(
                     60,
                     [] {
                         const Scratch scratch;
                         std::array<std::vector<Entry>, 2> sides;
                         for (std::vector<Entry>& entries : sides) {
                             const Index devices = std::array{1, 2, 3, 4, 6, 12}[pick(0, 5)];
                             const Index stages = pick(1, 2);
                             for (const Index dims : {1, 2, 3})
                                 entries.push_back({fmt::format("w{}", dims), pickMindSporeLayout(devices, dims),
                                                    Shape(dims, 12), dims % stages});
                         }
                         scratch.write("run/strategy.ckpt", strategyProto(sides[0], {.merged = true}));
                         writeRanks(scratch, "run/checkpoint", slicesOf(sides[0]));
                         const std::string target = scratch.write("to.ckpt", strategyProto(sides[1], {.merged = true}));
                         ConvertOptions options{scratch.path("out"),
                                                pick(0, 1) == 0 ? Container::Ckpt : Container::Safetensors};
                         std::string fault = convert({scratch.path("run")}, target, options);
                         fault += firstDifference(tensorsIn(options.folder),
                                                  tensorsIn(writeRanks(scratch, "truth", slicesOf(sides[1]))));
                         // The output is a run, whose strategy describes it.
                         fault += verify({options.folder}, scratch.path("run/strategy.ckpt"),
                                         {scratch.path("run/checkpoint")});
                         options.folder = scratch.path("parts");
                         fault += convertInParts(scratch.path("run"), target, options, pick(1, 4));
                         fault += firstDifference(filesIn(options.folder), filesIn(scratch.path("out")));
                         require(fault.empty(), fault);
                     }),
                 "");
    }

    void cutsTensorsOfManyChunks()
    {
        const Scratch scratch;
        const std::vector<Entry> from{{"w", flatLayout({3}, {-1, 0}), {1200, 1200}}};
        const std::vector<Entry> to{{"w", flatLayout({2, 2}, {0, 1}), {1200, 1200}}};
        const OpenRequest run{scratch.write("from.ckpt", strategyProto(from)),
                              writeRanks(scratch, "in", slicesOf(from))};
        QCOMPARE(convert(run, scratch.write("to.ckpt", strategyProto(to)), {scratch.path("out")}), "");
        QCOMPARE(firstDifference(tensorsIn(scratch.path("out")), tensorsIn(writeRanks(scratch, "truth", slicesOf(to)))),
                 "");
    }

    void writesWhatMindSporeSaved()
    {
        const Scratch scratch;
        QCOMPARE(convert({dataPath("runs/train")}, dataPath("runs/serve/strategy"), {scratch.path("out")}), "");
        // The serving run saved no counters.
        QVERIFY(std::ranges::includes(tensorsIn(scratch.path("out")), tensorsIn(dataPath("runs/serve"))));

        const Path saved = dataPath("runs/converted/rank_0/mlp0.ckpt");
        WeightHeader header = *WeightReader().read(saved).header;
        std::ranges::sort(header.tensors, {}, [](const TensorRecord& record) { return record.extents.front(); });
        std::vector<TensorToWrite> tensors;
        tensors.reserve(header.tensors.size());
        for (const TensorRecord& record : header.tensors)
            tensors.push_back({record.name, record.type(), record.shape()});
        const WeightFileLayout layout = layOutWeightFile(Container::Ckpt, tensors, "ms");
        QCOMPARE(layout.size, stampOf(saved).size);
        for (const Frame& frame : layout.frames)
            QCOMPARE(readText(saved).substr(frame.offset, frame.bytes.size()), frame.bytes);
    }

    void laysFilesOutAsLoadersNeedThem()
    {
        const std::vector<TensorToWrite> records{{.name = "a", .dtype = parseDType("bf16"), .shape = {3}},
                                                 {.name = "z", .dtype = parseDType("f32"), .shape = {1 << 27, 2}},
                                                 {.name = "format", .dtype = parseDType("i64")}};
        const std::string header = layOutWeightFile(Container::Safetensors, records, "ms").frames[0].bytes;
        QCOMPARE(header.size() % 8, 0);
        // In the order of the data, with wide types first. No key of the metadata is a tensor's name.
        QVERIFY(header.substr(8).starts_with(
            R"({"__metadata__":{"written_by":"shardscope"},"format":{"dtype":"I64","shape":[],"data_offsets":[0,8]},)"
            R"("z":{"dtype":"F32","shape":[134217728,2],"data_offsets":[8,1073741832]},"a":)"));
        const WeightFileLayout ckpt = layOutWeightFile(Container::Ckpt, records, "ms");
        const std::span<const Range> extents = ckpt.recordOf("z").extents;
        QVERIFY(extents.size() == 2 && extents[0].length() == 512 << 20 && extents[1].length() == 512 << 20);
    }

    void packsHuggingFaceFilesOfAtMostFiveGigabytes()
    {
        const ShardedModel target = openTarget("hf", openModel({sourcePath("resources/examples/qwen3/run.yaml")}));
        Output output;
        for (const Index gigabytes : {2, 2, 2, 6, 1})
            output.tensors.push_back(
                {fmt::format("w{}", output.tensors.size()),
                 std::make_shared<const OutputKind>(OutputKind{parseDType("u8"), {gigabytes * 1'000'000'000}})});
        arrangeOutput(output, target, {}, {0, 0});
        const Json index = parseJson(output.smallFiles[0].text);
        QCOMPARE(index["metadata"]["total_size"].get<Index>(), 13'000'000'000);
        for (const auto& [name, file] : {std::pair("w0", 1), {"w1", 1}, {"w2", 2}, {"w3", 3}, {"w4", 4}})
            QCOMPARE(index["weight_map"][name].get<std::string>(),
                     fmt::format("model-0000{}-of-00004.safetensors", file));
    }

    void carriesCountersOverAndListsWhatIsLeftOut()
    {
        TinyRun run;
        QCOMPARE(run.converted(), "");
        QCOMPARE(tensorsIn(run.options.folder).at("rank_1/global_step"), "f32[1]" + bytesOf({7}));
        QVERIFY(parseJson(readText(run.options.folder / "checkpoint/rank_1/meta.json"))
                == Json({{"last_epoch", 2}, {"last_step", 7}, {"last_ckpt_file", "model_rank_1-2_7.safetensors"}}));

        run.options = {.folder = run.scratch.path("whole")};
        QCOMPARE(run.converted("unified"), "");
        QCOMPARE(tensorsIn(run.options.folder / "hyper_param.safetensors").size(), 1);

        run.options = {.folder = run.scratch.path("few"), .filter = {{"*.norm"}, true}};
        QCOMPARE(someOf(planned({run.folder}, "merged", run.options).leftOut),
                 "adam_m.layers.0.w, global_step, layers.0.norm");
        QCOMPARE(run.converted("merged"), "");
        QCOMPARE(verify({run.folder}, "merged", run.options), "");
        QCOMPARE(tensorsIn(run.options.folder).size(), 2);
    }

    void refusesWeightsThatOnlyOneSideHas()
    {
        TinyRun run;
        const Scratch other;
        const MindSporeLayout whole = flatLayout({2}, {-1, -1});
        const std::string target = other.write("to.json", strategyJson({{"layers.0.w", whole, {8, 6}},
                                                                        {"layers.1.w", whole, {6, 8}},
                                                                        {"new", whole, {2, 2}},
                                                                        {"adam_v.layers.0.w", whole, {8, 6}}}));
        QCOMPARE(run.converted(target), "only-in-target only-in-source");
        QVERIFY(run.wroteNothing());
        run.options.filter.globs = {"new", "layers.0.norm"};
        QCOMPARE(someOf(planned({run.folder}, target, run.options).leftOut), "adam_m.layers.0.w, layers.0.norm, new");
        QCOMPARE(run.converted(target), "");
    }

    void castsOnlyWeights()
    {
        TinyRun run;
        run.options.dtype = parseDType("bf16");
        QCOMPARE(run.converted("merged"), "");
        QCOMPARE(verify({run.folder}, "merged", run.options), "");
        const auto tensors = tensorsIn(run.options.folder);
        QVERIFY(tensors.at("/layers.0.w").starts_with("bf16[8, 6]")
                && tensors.at("/adam_m.layers.0.w").starts_with("f32")
                && tensors.at("/global_step").starts_with("f32"));
        QVERIFY(verify({run.folder}, "merged", {run.options.folder}).starts_with("type-differs"));
        run.options = {.folder = run.scratch.path("half"), .dtype = parseDType("f16")};
        QCOMPARE(run.converted("merged"), "cast-overflow");
        QVERIFY(!fs::exists(run.options.folder));
    }

    void passesOnlyTheErrorsThatAreAllowed()
    {
        TinyRun run;
        run.options.dtype = parseDType("f16");
        run.options.allowed = {"replicas-differ"};
        QVERIFY(!runConversion(planned({run.folder}, "merged", run.options)).written);
        run.options.allowed = {"cast-overflow", "output-exists"};
        const ConvertOutcome outcome = runConversion(planned({run.folder}, "merged", run.options));
        QVERIFY(outcome.verified && allowedCodesIn(outcome.result.findings) == CodeSet{"cast-overflow"});
        QVERIFY(!runConversion(planned({run.folder}, "merged", run.options)).written);
    }

    void writesNothingFromDamagedData()
    {
        TinyRun run;
        run.ranks[3][0].values[5] += 1;
        run.save();
        QVERIFY(run.converted().starts_with("replicas-differ"));
        QVERIFY(run.wroteNothing());
        fs::remove_all(run.folder / "checkpoint/rank_3");
        QCOMPARE(run.converted(), "rank-file-missing");

        const Scratch scratch;
        scratch.write("in/model-00001-of-00001.safetensors", safetensors({{"w", {2}, {1, 2}}}, {{"crc_num", "1"}}));
        QCOMPARE(convert({scratch.path("in")}, "merged", {scratch.path("out")}), "checksum-wrong");
        QVERIFY(!fs::exists(scratch.path("out")));
    }

    void noticesDamageOnTheWayToTheDisk()
    {
        const TinyRun run;
        bool damaged = false;
        const auto damage = [&](std::string_view what, double) {
            if (!what.starts_with("Verifying") || std::exchange(damaged, true))
                return;
            for (const auto& entry : fs::recursive_directory_iterator(run.scratch.path())) {
                if (entry.path().filename() == "model_rank_1-2_7.safetensors")
                    std::fstream(entry.path(), std::ios::in | std::ios::out).seekp(-20, std::ios::end).put('x');
            }
        };
        QCOMPARE(problemsOf(runConversion(planned({run.folder}, "dp=1,tp=2,pp=1", run.options), {damage}).result),
                 "values-differ");
        QVERIFY(run.wroteNothing());
    }

    void leavesNothingWhereverItIsCancelled()
    {
        const TinyRun run;
        const ConvertPlan plan = planned({run.folder}, "dp=1,tp=2,pp=2", run.options);
        int cancelled = 0;
        for (bool done = false; !done;) {
            int reports = 0;
            try {
                done = runConversion(plan, {[&](std::string_view, double) {
                                         if (reports++ == cancelled)
                                             throw Cancelled();
                                     }})
                           .verified;
            } catch (const Cancelled&) {
                ++cancelled;
                QVERIFY(run.wroteNothing());
            }
        }
        QVERIFY(cancelled > 8);
    }

    void neverWritesIntoAnInputOrOverFiles()
    {
        TinyRun run;
        const auto before = filesIn(run.folder);
        fs::create_directory_symlink(run.folder / "checkpoint", run.scratch.path("link"));
        for (const Path& folder : {run.folder, run.folder / "new/out", run.scratch.path("link/out")}) {
            for (const std::optional<OutputPart> part : {std::optional<OutputPart>(), {{0, 2}}})
                QCOMPARE(convert({run.folder}, "merged", {.folder = folder, .part = part}), "output-is-input");
        }
        QVERIFY(filesIn(run.folder) == before);

        run.scratch.write("out/.notes", "mine");
        QCOMPARE(run.converted(), "output-exists");
        fs::remove(run.scratch.path("out/.notes"));
        QCOMPARE(run.converted(), "");
        QCOMPARE(run.converted(), "output-exists");

        // Parts replace only their own files.
        run.options.part = {0, 2};
        QCOMPARE(run.converted("dp=1,tp=1,pp=1"), "output-exists");
        run.options.dtype = parseDType("bf16");
        QCOMPARE(run.converted(), "output-exists");
        run.options.dtype.reset();
        auto written = filesIn(run.options.folder);
        for (const char* rank : {"0", "1"})
            run.scratch.write(fmt::format("out/checkpoint/rank_{0}/model_rank_{0}-2_7.safetensors", rank), "damaged");
        written["checkpoint/rank_1/model_rank_1-2_7.safetensors"] = "damaged";
        QCOMPARE(run.converted(), "");
        QCOMPARE(firstDifference(filesIn(run.options.folder), written), "");
    }

    void checksTheFreeSpaceFirst()
    {
        // A sparse file of 1 TiB, copied to 4,096 ranks.
        const Scratch scratch;
        const WeightFileLayout layout = layOutWeightFile(
            Container::Safetensors, {{.name = "w", .dtype = parseDType("u8"), .shape = {Index{1} << 40}}}, "ms");
        fs::resize_file(scratch.write("in/part0.safetensors", layout.frames[0].bytes), layout.size);
        scratch.write("in/param_name_map.json", R"({"w": "part0.safetensors"})");
        const Path target = scratch.write("to.ckpt", strategyProto({{"w", flatLayout({4096}, {-1}), {}}}));
        QCOMPARE(problemsOf(planned({scratch.path("in")}, target, {scratch.path("out")}).result), "disk-full");
    }

    void partsNeedOnlyTheirOwnFiles()
    {
        TinyRun run;
        for (auto& [rank, tensors] : run.ranks)
            tensors.push_back({"loss", {1}, {static_cast<float>(rank)}});
        run.save();
        for (const char* target : {"dp=2,tp=2,pp=2", "dp=1,tp=1,pp=2", "dp=3,tp=2,pp=1", "merged"}) {
            const Scratch out;
            QCOMPARE(convert({run.folder}, target, {out.path("single")}), "replicas-differ");
            QCOMPARE(convertInParts(run.folder, target, {out.path("parts")}, 5), "");
            QCOMPARE(firstDifference(filesIn(out.path("parts")), filesIn(out.path("single"))), "");
        }
        // Target rank 7 holds what source ranks 5 and 7 hold.
        run.options.part = {7, 8};
        const ConvertPlan plan = planned({run.folder}, "dp=2,tp=2,pp=2", run.options);
        QCOMPARE(plan.reads.size(), 1);
        QCOMPARE(plan.reads[0].file.parent_path().filename().string(), "rank_5");
        run.scratch.write("run/checkpoint/rank_0/net-2_7.safetensors", "damaged");
        QVERIFY(runConversion(planned({run.folder}, "dp=2,tp=2,pp=2", run.options)).verified);
        for (const char* rank : {"rank_5", "rank_7"})
            fs::remove_all(run.folder / "checkpoint" / rank);
        QCOMPARE(run.converted("dp=2,tp=2,pp=2"), "slice-missing");
    }

    void goesRoundAllFormsOfEveryFamily()
    {
        for (const char* job : {"llama-pipeline", "qwen3-zero-bubble", "deepseek-prediction", "deepseek-full-query"}) {
            const Scratch scratch;
            const Path yaml = dataPath("models") / job / "run.yaml";
            const Path start = writeHuggingFace(scratch, yaml);
            QCOMPARE(convert({start}, yaml, {scratch.path("ranks")}), "");
            QCOMPARE(convertInParts(start, yaml, {scratch.path("parts")}, 3), "");
            QCOMPARE(firstDifference(filesIn(scratch.path("parts")), filesIn(scratch.path("ranks"))), "");
            const auto configured = [&](const char* folder) {
                return OpenRequest{.path = scratch.path(folder), .config = yaml};
            };
            QCOMPARE(convert(configured("ranks"), "unified", {scratch.path("unified")}), "");
            QCOMPARE(convert(configured("unified"), "hf", {scratch.path("back")}), "");
            QCOMPARE(firstDifference(tensorsIn(scratch.path("back")), tensorsIn(start)), "");
            QCOMPARE(verify(configured("ranks"), "hf", {start}), "");
        }
    }

    void namesEveryFileThatIsStillMissing()
    {
        const Scratch scratch;
        const Path folder = writeHuggingFace(scratch, dataPath("models/llama-pipeline/run.yaml"));
        for (const char* file : {"1.safetensors", "2.safetensors"})
            fs::remove(folder / file);
        QVERIFY(problemsOf(checkModel(openModel({folder}))).starts_with("file-unreadable file-unreadable"));
        QVERIFY(convert({folder}, "unified", {scratch.path("out")}).starts_with("file-unreadable"));
    }

    void givesTheBytesOfEverySampleRun()
    {
        REQUIRE_SHARED();
        const Path samples = sharedPath("samples");
        const Json expected = parseJson(readText(samples / "expected.json"));
        const auto pathOf = [&](const Json& name, const char* key) {
            return samples
                   / (*std::ranges::find(expected["runs"], name, [](const Json& run) { return run["name"]; }))[key]
                         .get<std::string>();
        };
        for (const Json& conversion : expected["conversions"]) {
            const Scratch scratch;
            const Json& from = conversion["source"];
            const Json& to = conversion["target"];
            const std::string problems =
                convert({pathOf(from, "strategy"), pathOf(from, "weights")},
                        to == "merged" ? "merged" : pathOf(to, "strategy"), {scratch.path("out")});
            if (from == "frozen" || from == "lost_stage") {
                QVERIFY(!problems.empty() && fs::is_empty(scratch.path()));
                continue;
            }
            auto truth = tensorsIn(to == "merged" ? pathOf(from, "whole") : pathOf(to, "weights"));
            auto written = tensorsIn(scratch.path("out"));
            // Only pipelines save gradients, and the whole tensors have no counters.
            if (!from.get<std::string>().starts_with("pipeline"))
                std::erase_if(truth,
                              [](const auto& tensor) { return tensor.first.find("accu_grads") != std::string::npos; });
            for (const char* counter : {"/global_step", "/learning_rate"}) {
                truth.erase(counter);
                written.erase(counter);
            }
            QCOMPARE(jsonText(from) + problems + firstDifference(written, truth), jsonText(from));
        }
    }

    void givesTheBytesOfEverySampleModel()
    {
        REQUIRE_SHARED();
        const Path models = sharedPath("samples/models");
        const Json expected = parseJson(readText(models / "expected.json"));
        Index equal = 0;
        for (const Json& conversion : expected["conversions"]) {
            const Scratch scratch;
            const std::string from = conversion["source"];
            const Json& to = *std::ranges::find(expected["folders"], conversion["must_equal"],
                                                [](const Json& folder) { return folder["path"]; });
            const std::string target = to.contains("yaml") ? (models / to["yaml"].get<std::string>()).string()
                                       : to["kind"] == "hugging_face" ? "hf"
                                                                      : "unified";
            const std::string problems =
                convert({.path = models / from, .config = models / to["config"].get<std::string>()}, target,
                        {.folder = scratch.path("out"),
                         .filter = {std::vector<std::string>(from.ends_with("whole") ? 1 : 0, "mtp.*")}});
            if (target.find("/infer") != std::string::npos) {
                QCOMPARE(problems, "target-unwritable");
                continue;
            }
            if (problems == "row-order-differs" && from.find("/infer") != std::string::npos)
                continue;
            std::vector<std::string> skipped = expected["not_compared"];
            if (conversion["compare"] == "weights")
                skipped.insert(skipped.end(), {"adam_*", "global_step"});
            std::array sides{tensorsIn(scratch.path("out")), tensorsIn(models / to["path"].get<std::string>())};
            for (auto& tensors : sides)
                std::erase_if(tensors, [&](const auto& tensor) {
                    return std::ranges::any_of(skipped, [&](const std::string& glob) {
                        return ::fnmatch(("*/" + glob).c_str(), tensor.first.c_str(), 0) == 0;
                    });
                });
            QCOMPARE(from + problems + firstDifference(sides[0], sides[1]), from);
            ++equal;
        }
        QCOMPARE(equal, 52);
    }
};

QTEST_APPLESS_MAIN(ConvertTest)
#include "convert_test.moc"
