#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// Two stages of four devices. `table` is in both, `head` in the second; `bad` names an axis that is not there.
Path writePipeline(const Scratch& scratch)
{
    const auto entry = [](const std::vector<Index>& map) {
        return Json{{"dev_matrix", {2, 2}}, {"tensor_map", map},          {"tensor_shape", {4, 4}},
                    {"field", 0},           {"opt_weight_shard_step", 0}, {"opt_weight_shard_size", 0}};
    };
    for (const int stage : {0, 1}) {
        Json file{{"current_stage", 1}};
        file["parallel_strategy_item"]["MatMul_table"] = {{"stage", stage}, {"parallel_strategy", {{2, 1}, {2, 1}}}};
        file["parallel_layout_item"]["table"] = entry({0, -1});
        file["parallel_layout_item"][stage == 0 ? "bad" : "head"] = entry({stage == 0 ? 5 : -1, 1});
        scratch.write("strategy/rank_" + std::to_string(4 * stage) + ".json", jsonText(file));
    }
    return scratch.path("strategy");
}

Run slices(const std::string& layout, std::vector<std::string> more)
{
    more.insert(more.begin(), {"slices", "--layout", layout});
    return runProgram(more);
}

std::string column(const Run& run, const char* key)
{
    const Json answer = run.json();
    Json values = Json::array();
    for (const Json& rank : answer.at("ranks"))
        values.push_back(rank.at(key));
    return jsonText(values);
}

bool has(const std::string& text, std::string_view part)
{
    return text.find(part) != std::string::npos;
}

} // namespace

class SlicesTest : public QObject {
    Q_OBJECT

private slots:
    void listsTheStoredSlicesWhereTheMeshIsUnknown()
    {
        const Scratch scratch;
        std::filesystem::copy(dataPath("pytorch/dcp"), scratch.path("saved"));
        scratch.write("saved/common.pt", "Megatron's");
        const std::vector<std::string> command{"slices", scratch.path("saved").string(), "--param", "up.weight"};
        const std::string output = runProgram(command).output;
        QVERIFY(output.find("[4:6, 0:3] is in __1_0.distcp") != std::string::npos);
        QVERIFY(runProgram({"info", command[1], "--json"}).json()["memory"].is_null());
        const std::string diff = runProgram({"diff", command[1], "merged"}).output;
        QVERIFY2(diff.find("unknown mesh") != std::string::npos && diff.find("fullest") == std::string::npos,
                 diff.c_str());
        QVERIFY(output.find("The mesh is unknown") != std::string::npos
                && output.find("MindSpore") == std::string::npos);
    }

    void givesRangesAndBlocks()
    {
        const Run run = slices("dp=2, tp=4 (tp, None)", {"--shape", "8,8", "--rank", "5", "--json"});
        QCOMPARE(run.status, 0);
        QCOMPARE(run.messages, "");
        QCOMPARE(column(run, "rank"), "[5]");
        QCOMPARE(column(run, "ranges"), "[[[[2,4]],[[0,8]]]]");
        QCOMPARE(column(run, "blocks"), "[[[1,4],[0,1]]]");
    }

    void givesFractionsWithoutAShape()
    {
        const Run run = slices("tp=2 (tp)", {"--json"});
        QCOMPARE(column(run, "ranges"), "[null,null]");
        QCOMPARE(column(run, "blocks"), "[[[0,2]],[[1,2]]]");
        QVERIFY(has(slices("tp=2 (tp)", {}).output, "[block 1 of 2]"));
    }

    void listsEmptyAndStridedShards()
    {
        const Run uneven = slices("dp=4 [Shard(0)]", {"--shape", "5", "--json"});
        QCOMPARE(column(uneven, "ranges"), "[[[[0,2]]],[[[2,4]]],[[[4,5]]],[[]]]");
        QCOMPARE(column(uneven, "blocks"), "[[null],[null],[null],[null]]");
        QCOMPARE(column(slices("dp=2 Spec(f32[8](_S(0, 2)))", {"--json"}), "ranges"),
                 "[[[[0,2],[4,6]]],[[[2,4],[6,8]]]]");
    }

    void matchesTheReportedCases()
    {
        REQUIRE_SHARED();
        for (const Json& reported : parseJson(readText(sharedPath("cases/reported.json")))) {
            std::vector<std::string> arguments = reported["args"];
            arguments.emplace_back("--json");
            if (arguments[0] == "slices")
                QCOMPARE(column(runProgram(arguments), "ranges"), jsonText(reported["expect"]["ranges"]));
        }
    }

    void givesEveryNotationOrTheReason()
    {
        const std::string text = slices("x=2 [Partial()]", {"--shape", "4"}).output;
        QVERIFY(has(text, "P(None, unreduced={'x'})"));
        QVERIFY(has(text, "cannot express this: MindSpore's layouts have no partial values"));
    }

    void abbreviatesTextButNotJson()
    {
        QVERIFY(slices("dp=1024, tp=1024 (tp, None)", {"--shape", "1024,8"}).output.size() < 5000);
        const Json ranks = slices("dp=64, tp=64 (tp, dp)", {"--shape", "64,64", "--json"}).json()["ranks"];
        QCOMPARE(ranks.size(), 4096U);
        QCOMPARE(jsonText(ranks[4094]["ranges"]), "[[[62,63]],[[63,64]]]");
    }

    void followsPipelineStages()
    {
        const Scratch scratch;
        const std::string folder = writePipeline(scratch);
        QCOMPARE(column(runProgram({"slices", folder, "--param", "table", "--json"}), "rank"), "[0,1,2,3,4,5,6,7]");
        QCOMPARE(column(runProgram({"slices", folder, "--param", "head", "--rank", "6", "--json"}), "ranges"),
                 "[[[[0,4]],[[2,4]]]]");
        const Run elsewhere = runProgram({"slices", folder, "--param", "head", "--rank", "1", "--json"});
        QCOMPARE(elsewhere.status, 0);
        QCOMPARE(column(elsewhere, "rank"), "[]");
        QVERIFY(has(elsewhere.messages, "4, 5, 6, 7"));
        QCOMPARE(runProgram({"slices", folder, "--param", "head", "--rank", "8"}).status, 2);
    }

    void reportsBadInputAsFindings()
    {
        const Scratch scratch;
        const std::string folder = writePipeline(scratch);
        const auto code = [](const Run& run) -> std::string {
            return run.status == 1 ? run.json()["findings"][0]["code"] : "another status";
        };
        QCOMPARE(code(runProgram({"slices", folder, "--param", "bad", "--json"})), "map-out-of-range");
        QCOMPARE(code(runProgram({"slices", folder, "--param", "haed", "--json"})), "parameter-unknown");
        QVERIFY(has(runProgram({"slices", folder, "--param", "head"}).output, "The strategy has 1 error"));
        QCOMPARE(code(slices("tp=4 (mp)", {"--json"})), "text-invalid");
        QCOMPARE(code(slices("tp=4 (tp)", {"--shape", "6", "--json"})), "size-indivisible");
        QCOMPARE(code(slices("tp=4 (tp)", {"--shape", "8,8", "--json"})), "map-length-mismatch");
        QCOMPARE(code(slices("tp=4 f32[8@tp]", {"--shape", "4", "--json"})), "shape-mismatch");
    }

    void printsNothingForWrongUsage()
    {
        for (const Run& run :
             {runProgram({"slices", "--json"}), runProgram({"slices", "a.json", "--json"}),
              slices("tp=4 (tp)", {"a.json", "--json"}), slices("tp=4 (tp)", {"--rank", "4", "--json"}),
              slices("tp=4 (tp)", {"--shape", "8;8", "--json"})}) {
            QCOMPARE(run.status, 2);
            QCOMPARE(run.output, "");
        }
    }
};

QTEST_GUILESS_MAIN(SlicesTest)
#include "slices_test.moc"
