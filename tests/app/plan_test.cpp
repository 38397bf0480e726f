#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

Run plan(std::vector<std::string> arguments, const std::vector<std::string>& more = {})
{
    arguments.insert(arguments.begin(), "plan");
    arguments.insert(arguments.end(), more.begin(), more.end());
    return runProgram(arguments);
}

Run fromText(const std::string& from, const std::string& to, const std::vector<std::string>& more = {})
{
    return plan({"--from", from, "--to", to}, more);
}

/// A strategy of one parameter per stage on two devices each: `w0` split by rows, `w1` by columns, and so on.
std::string writeStages(const Scratch& scratch, const std::string& folder, const std::vector<std::vector<int>>& stages)
{
    for (std::size_t stage = 0; stage < stages.size(); ++stage) {
        Json file{{"current_stage", 1}};
        file["parallel_strategy_item"]["MatMul"] = {{"stage", stage}, {"parallel_strategy", {{2, 1}}}};
        for (const int weight : stages[stage])
            file["parallel_layout_item"]["w" + std::to_string(weight)] = {
                {"dev_matrix", {2}}, {"tensor_map", {-(weight % 2), weight % 2 - 1}}, {"tensor_shape", {4, 4}}};
        scratch.write(folder + "/rank_" + std::to_string(2 * stage) + ".json", jsonText(file));
    }
    return scratch.path(folder);
}

std::string member(const Run& run, const char* key)
{
    return jsonText(run.json().at(key));
}

bool has(const std::string& text, std::string_view part)
{
    return text.find(part) != std::string::npos;
}

} // namespace

class PlanTest : public QObject {
    Q_OBJECT

private slots:
    void printsMindSporesFormAsJson()
    {
        const Run run = fromText("dev_matrix=[4] tensor_map=[0,-1]", "dev_matrix=[2,2] tensor_map=[1,0]",
                                 {"--shape", "8,8", "--rank", "1", "--json"});
        QCOMPARE(run.status, 0);
        QCOMPARE(member(run, "planner"), R"("mindspore")");
        QCOMPARE(member(run, "verified"), "true");
        QCOMPARE(member(run, "operators"), R"([["Reshape",[1,2,8]],["AllConcat",[0,1,1]],)"
                                           R"(["StridedSlice",[0,0,4,1,4,8,1,1,1]],["Reshape",[4,4]]])");
        QCOMPARE(member(run, "needed_ranks"), "[0,1]");
        QCOMPARE(member(run, "stack"), "[[1,3],[1,2],[1,1],[0,0],[1,0]]");
        QCOMPARE(member(run, "received") + " " + member(run, "lower_bound") + " " + member(run, "largest_block"),
                 "64 32 32");
        const Json gather = run.json()["steps"][1];
        QCOMPARE(jsonText({gather["kind"], gather["group_size"], gather["received"], gather["block"]}),
                 R"(["all-gather",2,64,32])");
    }

    void meetsTheReportedCases()
    {
        for (const Json& reported : readJsonLines(dataPath("reported_plans.jsonl"))) {
            std::vector<std::string> arguments = reported["args"];
            arguments.emplace_back("--json");
            const Json answer = runProgram(arguments).json();
            const std::string about = reported["about"];
            QVERIFY2(answer["verified"] == true, about.c_str());
            QVERIFY2(answer["lower_bound"] == reported["expect"]["lower_bound"], about.c_str());
            QVERIFY2(answer["received"] <= reported["expect"]["received_at_most"], about.c_str());
        }
    }

    void readsAsText()
    {
        const Run run = fromText("dp=2, tp=4 (tp, None)", "dp=2, tp=4 (dp, tp)",
                                 {"--shape", "8192,4096", "--dtype", "bf16", "--rank", "5", "--host-speed", "100"});
        QVERIFY(has(run.output, "All-gather (AllConcat dim 0): a rank receives 48 MiB, holds 64 MiB"));
        QVERIFY(has(run.output, "[4096:8192, 1024:2048]"));
        QVERIFY(has(run.output, "513 µs")); // 10 µs + 48 MiB at 100 GB/s
        QVERIFY(has(fromText("x=2 (x)", "x=2 (x)").output, "Nothing moves"));
    }

    void inventsNoNumbersWithoutAShape()
    {
        const Run run = fromText("x=4 P('x')", "x=4 P(None, 'x')", {"--json", "--dtype", "f32"});
        for (const char* key : {"operators", "received", "lower_bound", "largest_block", "shape", "score", "time"})
            QCOMPARE(member(run, key), "null");
        QVERIFY(run.json()["steps"][0]["received"].is_null() && run.json()["steps"][0]["block"].is_null());
        QCOMPARE(member(run, "needed_ranks"), "[0,1,2,3]");
        QVERIFY(has(fromText("x=4 P('x')", "x=4 P(None, 'x')").output, "receives 3/4 of the tensor"));
    }

    void countsOverTheTargetsRanks()
    {
        // Ranks 2 and 3 read half of the tensor each, and then every rank slices.
        const Run wider = fromText("x=2 (x)", "y=2, x=2 ((x, y))", {"--shape", "8", "--rank", "3", "--json"});
        QCOMPARE(member(wider, "received") + " " + member(wider, "lower_bound"), "8 4");
        QCOMPARE(member(wider, "needed_ranks"), "[1]");
        const Run merged = fromText("x=4 (x)", "x=1 (None)", {"--shape", "8", "--json"});
        QCOMPARE(member(merged, "received") + " " + member(merged, "lower_bound"), "6 6");
    }

    void fallsBackOrRefuses()
    {
        const Run direct = fromText("x=6 (x)", "x=4 (x)", {"--shape", "12", "--json"});
        QCOMPARE(direct.status, 0);
        QCOMPARE(member(direct, "planner") + member(direct, "operators") + member(direct, "stack"),
                 R"("direct"nullnull)");
        QVERIFY(has(member(direct, "notes"), "neither number divides"));
        const Run refused = fromText("x=6 (x)", "x=4 (x)", {"--planner", "mindspore", "--json"});
        QCOMPARE(refused.status, 1);
        QCOMPARE(refused.json()["findings"][0]["code"].get<std::string>(), "convert-device-counts");
    }

    void printsAWrongPlanWithItsFault()
    {
        const Run run = fromText("dev_matrix=[2,2,2] tensor_map=[0,1] opt_shard_size=2", "x=8 (x, None)",
                                 {"--shape", "8,8", "--json"});
        QCOMPARE(run.status, 1);
        QCOMPARE(member(run, "verified"), "false");
        QVERIFY(!run.json()["operators"].empty());
        QCOMPARE(run.json()["findings"][0]["code"].get<std::string>(), "convert-axis-order");
    }

    void offersMindSporesOtherForms()
    {
        const auto operators = [](const char* form) {
            return member(fromText("x=2, y=4 (x, None)", "x=2, y=4 (None, x)", {"--shape", "4,4", "--json", form}),
                          "operators");
        };
        QCOMPARE(operators("--all-to-all"), R"([["AlltoAll",[0,4,1,0]]])");
        QCOMPARE(operators("--in-graph"), R"([["AllConcat",[0,4,0]],["StridedSlice",[0,0,4,2,1,1]]])");
        QCOMPARE(member(fromText("x=2, y=2 (x, None)", "x=2, y=2 (None, y)", {"--shape", "4,4", "--json", "--rewrite"}),
                        "operators"),
                 R"([["AllConcat",[0,2,0]],["StridedSlice",[0,0,4,2,1,1]]])");
    }

    void followsParametersAcrossStages()
    {
        const Scratch scratch;
        const std::string source = writeStages(scratch, "source", {{0, 3}, {0, 1}});
        const std::string target = writeStages(scratch, "target", {{1}, {2}, {0}});
        const Run shared = plan({source, target, "--param", "w0", "--json"});
        QCOMPARE(member(shared, "rank") + member(shared, "needed_ranks") + member(shared, "received"), "4[0]0");
        QVERIFY(has(member(shared, "notes"), "between the stages"));
        QCOMPARE(member(plan({source, target, "--param", "w1", "--rank", "1", "--json"}), "needed_ranks"), "[3]");
        QCOMPARE(member(plan({source, "merged", "--param", "w1", "--json"}), "operators"),
                 R"([["AllConcat",[0,1,1]]])");

        const Run elsewhere = plan({source, target, "--param", "w0", "--rank", "1"});
        QCOMPARE(elsewhere.status, 1);
        QVERIFY(has(elsewhere.messages, "ranks 4-5"));
        QCOMPARE(plan({source, target, "--param", "w0", "--rank", "6"}).status, 2);
        for (const char* name : {"w2", "w3", "w9"})
            QCOMPARE(plan({source, target, "--param", name}).status, 1);
    }

    void findsTheAxisOrderBugInARealRun()
    {
        REQUIRE_SHARED();
        const auto convert = [](const char* run) {
            return plan({sharedPath("samples/runs") / run / "strategy", sharedPath("samples/runs/dp2_tp4/strategy"),
                         "--param", "blocks.0.up.weight", "--json"});
        };
        QCOMPARE(convert("grid_opt").json()["findings"][0]["code"].get<std::string>(), "convert-axis-order");
        for (const char* run : {"opt_full", "opt_partial", "nested", "pipeline_opt"})
            QCOMPARE(member(convert(run), "planner") + member(convert(run), "verified"), R"("mindspore"true)");
    }

    void rejectsWrongUsage()
    {
        const std::vector<std::vector<std::string>> wrong{
            {"--planner", "best"},       {"--dtype", "float7"},   {"--rank", "2"},
            {"--to-shape", "4"},         {"--param", "w"},        {"--planner", "direct", "--rewrite"},
            {"--devices-per-host", "0"}, {"--network-speed", "0"}};
        for (std::vector<std::string> more : wrong) {
            more.emplace_back("--json");
            const Run run = fromText("x=2 (x)", "x=2 (None)", more);
            QVERIFY2(run.status == 2 && run.output.empty(), more.front().c_str());
        }
        QCOMPARE(plan({"--from", "x=2 (x)"}).status, 2);
        const Run indivisible = fromText("x=2 (None)", "x=2 (x)", {"--shape", "3"});
        QCOMPARE(indivisible.status, 1);
        QVERIFY(has(indivisible.messages, "--to: 3 elements do not divide"));
    }

    void countsPastSixtyFourBits()
    {
        const Run run = fromText("x=1024 (x)", "x=1024 (None)", {"--shape", "4611686018427387904", "--dtype", "f64"});
        QCOMPARE(run.status, 0);
        QVERIFY(has(run.output, "32736 EiB")); // 1023 copies of 2^65 bytes
    }
};

QTEST_APPLESS_MAIN(PlanTest)
#include "plan_test.moc"
