#include "tests/support/job.h"
#include "tests/support/support.h"
#include <algorithm>

using namespace shardscope;
using namespace shardscope::test;

namespace {

std::string job(const std::string& path)
{
    return dataPath("models/" + path).string();
}

bool has(const std::string& text, const std::string& part)
{
    return text.find(part) != std::string::npos;
}

} // namespace

class ModelsTest : public QObject {
    Q_OBJECT

private slots:
    void infoSaysWhereTheDegreesAreFrom()
    {
        const Json configured = runProgram({"info", job("deepseek-prediction"), "--json"}).json();
        QCOMPARE(jsonText(configured["degrees"]), "{\"cp\":1,\"dp\":2,\"ep\":2,\"op\":2,\"pp\":2,\"tp\":2}");
        QCOMPARE(configured["degrees_from"].get<std::string>(), "config");
        const Json alone = runProgram({"info", job("deepseek-prediction/compiled.ckpt"), "--json"}).json();
        QVERIFY(alone["degrees"] == configured["degrees"] && alone["degrees_from"] == "inferred"
                && alone["memory"].is_null());
        const Scratch scratch;
        QVERIFY(runProgram({"info", scratch.write("s.json", strategyJson({{"w", flatLayout({2, 2}, {1, 0}), {8, 8}}})),
                            "--json"})
                    .json()["degrees"]
                    .is_null());
    }

    void infoFoldsLayersAndShowsTheExceptions()
    {
        const Run run = runProgram({"info", job("deepseek-prediction")});
        QVERIFY2(run.output.starts_with("DeepSeek-V3 · ") && has(run.output, "8 devices = dp 2 × tp 2 × pp 2, ep 2\n")
                     && has(run.output, "layers.{0,1} ×2") && has(run.output, "linear_fc1.weight (0)")
                     && has(run.output, "rows ÷2 by ep"),
                 run.output.c_str());
        QVERIFY(std::ranges::count(run.output, '\n') < 80);
        QVERIFY(has(runProgram({"info", job("deepseek-prediction"), "--all"}).output,
                    "adam_v.decoder.layers.1.mlp.experts.weight2"));
    }

    void dtypeReplacesOnlyWhatNoTensorGives()
    {
        const auto weights = [](std::vector<std::string> more) {
            more.insert(more.begin(), {"info", job("llama-pipeline"), "--json"});
            return runProgram(more).json()["memory"][0]["weights"].get<Index>();
        };
        QCOMPARE(2 * weights({"--dtype", "bf16"}), weights({}));
        QVERIFY(has(runProgram({"info", dataPath("runs/train"), "--dtype", "bf16"}).messages, "[option-unused]"));
    }

    void infoWritesAStrategyUnlessItHasErrors()
    {
        const Scratch scratch;
        const std::string output = scratch.path("target.ckpt");
        QCOMPARE(runProgram({"info", job("qwen3-biases"), "dp=1,tp=4", "-o", output}).status, 1);
        QVERIFY(!std::filesystem::exists(output));
        QCOMPARE(runProgram({"info", job("qwen3-biases"), "dp=2,tp=2", "-o", output}).status, 0);
        QCOMPARE(runProgram({"info", output, "--json"}).json()["devices"].get<Index>(), 4);
        QCOMPARE(runProgram({"check", job("qwen3-biases"), "--target", output}).status, 0);
        QVERIFY(has(runProgram({"info", job("qwen3-biases"), "-o", output}).messages, "[output-is-input]"));
        QCOMPARE(runProgram({"info", job("qwen3-biases"), "-o", scratch.path("target.txt")}).status, 2);
    }

    void diffPairsHuggingFaceWithTraining()
    {
        const Path config = sourcePath("tests/fuzz/seeds/config_json/moe.json");
        const Run run = runProgram({"diff", config, "tp=2,ep=2"});
        QVERIFY2(has(run.output, "Rearranged") && !has(run.output, "Only in the source"), run.output.c_str());
        QCOMPARE(runProgram({"check", config, "--target", "tp=2,ep=2"}).status, 0);
    }

    void slicesNameAxesAndHeads()
    {
        const Run run = runProgram(
            {"slices", job("llama-pipeline"), "--param", "model.layers.0.attention.wk.weight", "--rank", "1"});
        QVERIFY2(has(run.output, "Rank 1 holds key head 1") && has(run.output, "P(('tp', 'dp'), None)"),
                 run.output.c_str());
        QCOMPARE(runProgram({"slices", "--layout", "dp=2, tp=4 (ax0, None)", "--json"}).output,
                 runProgram({"slices", "--layout", "dp=2, tp=4 (tp, None)", "--json"}).output);
    }

    void speaksOfFusedWeightsOnlyWhereTheOrderIsUnknown()
    {
        const Scratch scratch;
        QVERIFY(
            !has(runProgram({"check", dataPath("runs/train"), "--target", dataPath("runs/serve")}).output, "fused"));
        QVERIFY(!has(runProgram({"check", job("qwen3-biases"), "--target", "tp=1"}).output, "fused"));
        QVERIFY(has(runProgram({"check",
                                scratch.write("s.json", strategyJson({{"h.0.qkv", flatLayout({2}, {0, -1}), {12, 4}}})),
                                "--target", "tp=4"})
                        .output,
                    "fused weights, such as h.0.qkv"));
    }

    void aLoneWeightFileIsNotTakenForWhole()
    {
        const Scratch scratch;
        const std::string bytes = safetensors({{"w", {2, 2}, {1, 2, 3, 4}}});
        QVERIFY(has(runProgram({"info", scratch.write("some.safetensors", bytes)}).messages, "[shape-unconfirmed]"));
        QCOMPARE(runProgram({"info", scratch.write("rank_1/net-1_10.safetensors", bytes)}).status, 1);
        scratch.write("hf/model.safetensors", bytes);
        scratch.write("hf/config.json", "{\"model_type\": \"other\"}");
        const Run unknown = runProgram({"info", scratch.path("hf")});
        QVERIFY(unknown.status == 0 && unknown.output.starts_with("other · 4 parameters · whole tensors")
                && has(unknown.messages, "[family-unknown]"));
    }

    void graphAddsUpTrafficByAxis()
    {
        const Json answer = runProgram({"graph", sourcePath("resources/graphs/blocks"), "--json"}).json();
        std::map<std::string, Index> listed;
        for (const Json& total : answer["compiled_traffic"])
            listed[total["axis"]] += total["received"].get<Index>();
        // These are the groups of rank 5 in dp 2 × tp 4.
        std::map<std::string, Index> expected;
        const std::map<Json, std::string> axes{
            {{4, 5, 6, 7}, "tp"}, {{1, 5}, "dp"}, {{0, 1, 2, 3, 4, 5, 6, 7}, "dp_tp"}};
        for (const Json& each : answer["compiled_collectives"])
            expected[axes.at(each["group"])] += each["received"].get<Index>() * each["runs"].get<Index>();
        QCOMPARE(listed, expected);
    }
};

QTEST_GUILESS_MAIN(ModelsTest)
#include "models_test.moc"
