#include "core/checkpoint/values.h"
#include "core/formats/weight_file.h"
#include "core/frameworks/frameworks.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/layout/digits.h"
#include "core/model/saved_values.h"
#include "tests/support/job.h"
#include "tests/support/property.h"
#include "tests/support/shell.h"

#include <fmt/format.h>

#include <set>

using namespace shardscope;
using namespace shardscope::test;

namespace {

using Names = std::set<std::string>;

Json expected()
{
    return parseJson(readText(sharedPath("samples/expected.json")));
}

std::string sample(const std::string& relative)
{
    return sharedPath("samples/" + relative);
}

/// A path from the record of the run of that name.
std::string partOf(const Json& name, const std::string& key)
{
    const Json all = expected();
    for (const Json& run : all["runs"]) {
        if (run["name"] == name)
            return sample(run[key]);
    }
    return name;
}

Names namedBy(const Json& report, const std::string& severity)
{
    Names names;
    for (const Json& finding : report["findings"]) {
        if (finding["severity"] == severity)
            names.merge(finding["parameters"].get<Names>());
    }
    return names;
}

Names changed(const std::string& source, const std::string& target)
{
    Names names;
    const Json diff = runProgram({"diff", source, target, "--json"}).json();
    for (const Json& group : diff["groups"]) {
        if (group["change"] != "same")
            names.merge(group["parameters"].get<Names>());
    }
    return names;
}

std::string valuesOf(const FileRecord& copy)
{
    std::string bytes(lengthOf(copy.tensor->extents), '\0');
    readExtents(InputFile(copy.file->path), copy.tensor->extents, 0, bytes);
    return bytes;
}

const Names flawedRuns{"pipeline_opt", "frozen", "two_steps", "lost_stage", "integrated"};

} // namespace

class RunsTest : public QObject {
    Q_OBJECT

private slots:
    void reportsOnARunOfItsOwn()
    {
        const Scratch scratch;
        const std::vector<Entry> from{{"w", flatLayout({2, 2}, {0, -1}), {4, 2}}};
        const std::vector<Entry> to{{"w", flatLayout({2}, {-1, 0}), {4, 2}}};
        scratch.write("s.ckpt", strategyProto(from));
        scratch.write("t.json", strategyJson(to));
        writeRanks(scratch, "in", slicesOf(from));
        writeRanks(scratch, "out", slicesOf(to), "net.safetensors");
        const auto run = [&](const std::vector<std::string>& arguments) {
            return runProgram(arguments, scratch.path());
        };

        QVERIFY(run({"info", "s.ckpt", "--json"}).json()["parameters"][0]["shape"].is_null());
        const Json info = run({"info", "s.ckpt", "--weights", "in", "--json"}).json();
        QCOMPARE(jsonText({info["devices"], info["parameters"][0]["shape"], info["parameters"][0]["dtype"],
                           info["parameters"][0]["tensor_map"]}),
                 "[4,[4,2],\"f32\",[0,-1]]");
        QCOMPARE(jsonText(run({"needs", "s.ckpt", "t.json", "--rank", "1", "--json"}).json()["ranks"]),
                 R"([{"enough":[0,1],"mindspore":[0,1],"rank":1}])");
        QCOMPARE(run({"diff", "s.ckpt", "t.json", "--json"}).json()["groups"][0]["change"].get<std::string>(),
                 "other-split");
        QVERIFY(run({"check", "s.ckpt", "--weights", "in", "--target", "t.json"}).output.find("0 errors, 0 warnings")
                != std::string::npos);
        QCOMPARE(run({"verify", "s.ckpt", "--weights", "in", "--target", "t.json", "--target-weights", "out", "--json"})
                     .json()["tensors_equal"]
                     .get<int>(),
                 1);
        QCOMPARE(run({"extract", "s.ckpt", "--weights", "in", "--param", "w", "--target", "t.json", "--rank", "1", "-o",
                      "w.npy"})
                     .status,
                 0);
        QVERIFY(readText(scratch.path("w.npy")).ends_with("\n" + bytesOf(slicesOf(to)[1][0].values)));

        QCOMPARE(run({"needs", "s.ckpt", "t.json", "--rank", "2"}).status, 2);
        QCOMPARE(run({"verify", "s.ckpt", "--target", "t.json", "--target-weights", "out"}).status, 2);
        QCOMPARE(run({"extract", "s.ckpt", "--weights", "in", "--param", "w", "-o", "in/rank_1/net-1_10.ckpt"}).status,
                 1);
        QCOMPARE(run({"extract", "s.ckpt", "--weights", "in", "--param", "v", "-o", "v.npy"}).status, 1);
        QVERIFY(!std::filesystem::exists(scratch.path("v.npy")));
        QCOMPARE(run({"check", "in", "--json"}).json()["findings"][0]["code"].get<std::string>(), "strategy-not-found");
    }

    void theCommandLineProgramNeedsNoQt()
    {
        const std::string command = " verify runs/train --target runs/serve --target-weights runs/converted --json";
        const Run run = runShell("shardscope-cli" + command, dataPath(""));
        QCOMPARE(run.json()["tensors_equal"].get<int>(), 5);
        QCOMPARE(run.output, runShell("shardscope" + command, dataPath("")).output);
        const auto librariesOf = [](const std::string& program) {
            return runShell("ldd $(which " + program + ")", {}).output;
        };
        QVERIFY(librariesOf("shardscope").find("libQt") != std::string::npos);
        QVERIFY(librariesOf("shardscope-cli").find("libQt") == std::string::npos);
        for (const char* refused : {"shardscope-cli", "shardscope-cli render runs/train -o x.png"})
            QCOMPARE(runShell(refused, dataPath("")).status, 2);
    }

    void everyRecordedRunOpens()
    {
        REQUIRE_SHARED();
        const Json all = expected();
        for (const Json& run : all["runs"]) {
            for (const char* key : {"strategy", "strategy_file"}) {
                const Json info = runProgram({"info", sample(run[key]), "--json"}).json();
                QCOMPARE(jsonText({info["devices"], info["stages"], info["findings"]}),
                         jsonText({run["devices"], run["stages"], Json::array()}));
            }
            const Json report =
                runProgram({"check", sample(run["strategy"]), "--weights", sample(run["weights"]), "--crc", "--json"})
                    .json();
            const auto loud = std::ranges::count_if(report["findings"],
                                                    [](const Json& finding) { return finding["severity"] != "note"; });
            QCOMPARE(loud, flawedRuns.contains(run["name"]) ? 1 : 0);
        }
    }

    void slicesAndExtractsAreWhatMindSporeSaved()
    {
        REQUIRE_SHARED();
        const Json all = expected();
        const Scratch scratch;
        for (const Json& run : all["runs"]) {
            if (flawedRuns.contains(run["name"]))
                continue;
            const ShardedModel model = openModel({sample(run["strategy"]), sample(run["weights"])});
            const RankFiles wholes(sample(run["whole"]), {});
            for (const Parameter& parameter : model.parameters) {
                const FileRecord whole = wholes.recordsOf(parameter.name).at(0);
                const std::string values = valuesOf(whole);
                QCOMPARE(parameter.tensor.shape, whole.tensor->shape());
                const Sharding sharding(*parameter.stages[0].layout, whole.tensor->shape());
                for (const FileRecord& copy :
                     dynamic_cast<const RankFiles&>(*model.checkpoint).recordsOf(parameter.name)) {
                    std::string slice;
                    for (const Index element : elementsOf(*sharding.regionOf(copy.file->rank), sharding.shape()))
                        slice += values.substr(4 * element, 4);
                    QVERIFY2(valuesOf(copy) == slice, parameter.name.c_str());
                }
                extractRegion(locateTensor(model, parameter.name), wholeRegion(sharding.shape()),
                              scratch.path("x.npy"));
                QVERIFY2(readText(scratch.path("x.npy")).substr(128) == values, parameter.name.c_str());
            }
        }
    }

    void conversionsAreJudgedAsTheyTurnedOut()
    {
        REQUIRE_SHARED();
        const Json all = expected();
        for (const Json& conversion : all["conversions"]) {
            const std::string label = jsonText({conversion["source"], conversion["target"]});
            const std::string source = partOf(conversion["source"], "strategy");
            const std::string weights = partOf(conversion["source"], "weights");
            const std::string target = partOf(conversion["target"], "strategy");
            const Names wrong = conversion["wrong_parameters"];

            Json asked = Json::array();
            const Json needs = runProgram({"needs", source, target, "--json"}).json();
            for (const Json& rank : needs["ranks"])
                asked.push_back(rank["mindspore"]);
            QCOMPARE(jsonText(asked[0].is_null() ? Json() : asked), jsonText(conversion["needs"]));

            const Run check = runProgram({"check", source, "--weights", weights, "--target", target, "--json"});
            // Only the values show that a strided slice was scrambled on its way into safetensors.
            const bool hidden =
                conversion["mindspore"] == "silently wrong" && conversion["output_format"] == "safetensors";
            QVERIFY2(check.status == (conversion["mindspore"] == "correct" || hidden ? 0 : 1), label.c_str());
            if (conversion["weights"].is_null())
                continue;
            QVERIFY2(namedBy(check.json(), "error") == (hidden ? Names() : wrong), label.c_str());
            const Run verify = runProgram({"verify", source, "--weights", weights, "--target", target,
                                           "--target-weights", sample(conversion["weights"]), "--json"});
            QVERIFY2(verify.status == (wrong.empty() ? 0 : 1) && namedBy(verify.json(), "error") == wrong,
                     label.c_str());
        }
        QCOMPARE(runProgram({"verify", sample("runs/deduplicated"), "--target", "merged", "--target-weights",
                             sample("runs/deduplicated/unified")})
                     .status,
                 0);
    }

    void mindFormersFilesAreHealthyAndAgree()
    {
        REQUIRE_SHARED();
        const std::string qwen = sample("mindformers/qwen3/");
        for (const auto& [path, devices, stages] : {std::tuple(sample("mindformers/strategy_4_npus.ckpt"), 4, 2),
                                                    {sample("mindformers/strategy_8_npus.ckpt"), 8, 2},
                                                    {qwen + "train", 32, 2},
                                                    {qwen + "train/metadata.json", 32, 2},
                                                    {qwen + "tp4/strategy_json", 4, 1},
                                                    {qwen + "infer", 4, 1}}) {
            const Json info = runProgram({"info", path, "--json"}).json();
            QCOMPARE(jsonText({info["devices"], info["stages"]}), jsonText({devices, stages}));
            QCOMPARE(jsonText(runProgram({"check", path, "--json"}).json()["findings"]), "[]");
        }
        QCOMPARE(changed(qwen + "train/strategy", qwen + "train/merged_ckpt_strategy.json"), Names());
        const Names differing = changed(qwen + "train/strategy", qwen + "train/metadata.json");
        QVERIFY(!differing.empty() && std::ranges::all_of(differing, [](const std::string& name) {
            return name.starts_with("accu_grads.");
        }));
        const Json findings =
            runProgram({"check", qwen + "train", "--target", qwen + "infer", "--json"}).json()["findings"];
        QCOMPARE(findings.size(), 2);
        QCOMPARE(findings[0]["code"].get<std::string>(), "row-order-differs");
        QCOMPARE(
            jsonText(runProgram({"needs", qwen + "train", qwen + "infer", "--json"}).json()["ranks"][1]["mindspore"]),
            "[1,5,9,13,17,21,25,29]");
    }

    void aGuessGivesTheCompiledLayouts()
    {
        REQUIRE_SHARED();
        const auto guessesRight = [](const std::string& from, const std::string& degrees, const std::string& to) {
            const ShardedModel guess = openTarget(degrees, openModel({sample(from)}));
            const ShardedModel compiled = openModel({sample(to)});
            return guess.findings.empty() && std::ranges::all_of(compiled.parameters, [&](const Parameter& parameter) {
                       const Parameter* guessed = guess.find(parameter.name);
                       return guessed ? sameOwners(*guessed->stages[0].layout, *parameter.stages[0].layout)
                                      : parameter.role == Role::Gradient;
                   });
        };
        for (const char* from : {"strategy", "strategy_json", "metadata.json"})
            QVERIFY2(
                guessesRight(std::string("mindformers/qwen3/train/") + from, "dp=1,tp=4,pp=1", "mindformers/qwen3/tp4"),
                from);
        QVERIFY(guessesRight("mindformers/qwen3/tp4/strategy_json", "dp=4,tp=4,pp=2,op=4", "mindformers/qwen3/train"));
        QVERIFY(guessesRight("runs/dp2_tp4/strategy", "dp=2,tp=2,pp=2", "runs/pipeline/strategy"));
    }
};

QTEST_GUILESS_MAIN(RunsTest)
#include "runs_test.moc"
