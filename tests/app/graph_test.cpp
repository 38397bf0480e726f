#include "tests/support/support.h"

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <regex>
#include <set>
#include <sstream>

using namespace shardscope;
using namespace shardscope::test;

namespace {

namespace fs = std::filesystem;

/// Where the answer lacks something that the compiler was seen to do.
std::string firstDifference(const Json& expected, const Json& actual, const std::string& where)
{
    if (!expected.is_object())
        return expected == actual ? "" : fmt::format("{} is {}, not {}", where, actual.dump(), expected.dump());
    for (const auto& [key, value] : expected.items()) {
        std::string difference =
            firstDifference(value, actual.contains(key) ? actual[key] : Json(), fmt::format("{}.{}", where, key));
        if (!difference.empty())
            return difference;
    }
    return {};
}

void compareWithCompiledGraphs(const Path& cases)
{
    const Scratch scratch;
    std::string differences;
    Index line = 0;
    for (const Json& recorded : readJsonLines(cases)) {
        const Run run = runProgram(
            {"graph", scratch.write("g.json", recorded["graph"].dump()), "--rank", recorded["rank"].dump(), "--json"});
        const std::string difference = firstDifference(recorded["expect"], run.json(), fmt::format("line {}", ++line));
        differences += difference.empty() ? "" : difference + "\n";
        QCOMPARE(run.status, run.json()["valid"] == true ? 0 : 1);
    }
    QVERIFY2(differences.empty(), differences.c_str());
}

Path dumpIn(const Path& folder, std::string_view pass)
{
    for (const auto& entry : fs::directory_iterator(folder)) {
        if (entry.path().filename().string().find(pass) != std::string::npos)
            return entry.path();
    }
    return {};
}

std::string between(const std::string& line, const std::string& before, std::string_view after)
{
    const std::size_t at = line.find(before);
    return at == std::string::npos
               ? ""
               : line.substr(at + before.size(), line.find(after, at + before.size()) - at - before.size());
}

/// What an end dump says, read line by line with none of the program's code.
struct EndFacts {
    std::map<std::string, Shape> localShapes;
    /// "AllReduce 0-1"; a rewritten operator's group has only its size.
    std::multiset<std::string> forward;
};

EndFacts factsOf(const Path& end, Index devices)
{
    EndFacts facts;
    std::vector<Rank> all(devices);
    std::iota(all.begin(), all.end(), 0);
    std::istringstream text(readText(end));
    for (std::string line; std::getline(text, line);) {
        const std::string instance = between(line, "{instance name: ", "}");
        const std::string ranks = between(line, "group_ranks: \"", "\"");
        if (line.starts_with("%para"))
            facts.localShapes[between(line, "_", ":")] = parseJson("[" + between(line, ", (", ")") + "]").get<Shape>();
        else if (instance.starts_with("parallel_optimizer_allgather") && !between(line, "rank_size: I64(", ")").empty())
            facts.localShapes.at(between(line, "mirror_user_id: \"", "\""))[0] *=
                std::stoi(between(line, "rank_size: I64(", ")"));
        else if (instance.starts_with("forward_op") && !ranks.empty())
            facts.forward.insert(between(line, "= ", "(") + " "
                                 + (ranks == "WORLD_GROUP" ? fmt::format("{}", fmt::join(all, "-")) : ranks));
    }
    return facts;
}

std::map<std::string, int> countByOperator(const Json& collectives)
{
    std::map<std::string, int> counts;
    for (const Json& each : collectives)
        ++counts[each["op"]];
    return counts;
}

std::string codesOf(const Json& answer)
{
    std::string codes;
    for (const Json& finding : answer["findings"])
        codes += finding["code"].get<std::string>() + " ";
    return codes;
}

bool says(const std::string& text, std::string_view phrase)
{
    return text.find(phrase) != std::string::npos;
}

const Path blocks = sourcePath("resources/graphs/blocks/rank_5");

} // namespace

class GraphCommandTest : public QObject {
    Q_OBJECT

    static void compareWithEndDump(const Path& dumps, int devices, int rank)
    {
        const Scratch scratch;
        const Json alone = runProgram({"graph", scratch.write("model.ir", readText(dumpIn(dumps, "begin"))),
                                       "--devices", std::to_string(devices), "--rank", std::to_string(rank), "--json"})
                               .json();
        QCOMPARE(codesOf(alone), std::string("end-dump-missing "));
        const EndFacts facts = factsOf(dumpIn(dumps, "_end"), devices);
        QVERIFY(!alone["slices"].empty());
        for (const auto& [name, slice] : alone["slices"].items()) {
            Shape shape;
            for (const Json& range : slice)
                shape.push_back(range[1].get<Index>() - range[0].get<Index>());
            QVERIFY2(shape == facts.localShapes.at(name), name.c_str());
        }
        // A rewritten Gather's group is only named by its hash. The comparison below covers it.
        std::multiset<std::string> forward;
        for (std::size_t index = 0; index < alone["collectives"].size(); ++index) {
            const Json& each = alone["collectives"][index];
            if (each["why"] == "forward" && !says(alone["collective_details"][index]["operator"], "Gather"))
                forward.insert(
                    fmt::format("{} {}", each["op"].get<std::string>(), fmt::join(each["group"].get<Shape>(), "-")));
        }
        QCOMPARE(fmt::format("{}", fmt::join(forward, ", ")), fmt::format("{}", fmt::join(facts.forward, ", ")));

        const Json whole = runProgram({"graph", dumps, "--json"}).json();
        QCOMPARE(codesOf(whole), std::string(devices == 32 ? "group-members-unknown " : ""));
        QCOMPARE(whole["devices"].get<int>(), devices);
        QCOMPARE(whole["rank"].get<int>(), rank);
    }

private slots:
    void matchesTheCompiler() { compareWithCompiledGraphs(dataPath("graphs.jsonl")); }

    void matchesAllCompiledGraphs()
    {
        REQUIRE_SHARED();
        compareWithCompiledGraphs(sharedPath("cases/graphs.jsonl"));
    }

    void explainsAndTriesStrategies()
    {
        const std::string file = sourcePath("resources/graphs/two-MatMuls.json");
        const Run plain = runProgram({"graph", file, "--rank", "6"});
        QVERIFY2(says(plain.output, "4, 5, 6, 7") && says(plain.output, "6,595,584"), plain.output.c_str());
        const Run tried = runProgram({"graph", file, "--operator", "second", "--strategy", "((2,4),(2,4))"});
        QCOMPARE(tried.status, 1);
        QVERIFY(says(tried.messages, "second (MatMul)") && says(tried.output, "Valid strategies"));
        QCOMPARE(runProgram({"graph", file, "--rank", "16"}).status, 2);
        QCOMPARE(runProgram({"graph", file, "--operator", "third"}).status, 1);
    }

    void savesADumpAsAGraphFile()
    {
        const Scratch scratch;
        const std::string saved = scratch.path("saved.json");
        const Json direct = runProgram({"graph", blocks, "-o", saved, "--json"}).json();
        const Json reopened = runProgram({"graph", saved, "--rank", "5", "--json"}).json();
        for (const char* key : {"operators", "collectives", "slices", "mirror_groups"})
            QCOMPARE(reopened[key].dump(), direct[key].dump());
        QCOMPARE(runProgram({"graph", saved, "-o", saved}).status, 1);
    }

    void derivesTheEndDumpFromBeginAlone_data()
    {
        QTest::addColumn<QString>("folder");
        QTest::addColumn<int>("devices");
        QTest::addColumn<int>("rank");
        QTest::newRow("two MatMuls") << "graphs/two_matmuls" << 16 << 6;
        QTest::newRow("mlp") << "graphs/mlp" << 8 << 3;
        QTest::newRow("mlp from 2.7") << "graphs/mlp_2.7.0" << 8 << 3;
        QTest::newRow("transformer") << "graphs/transformer" << 8 << 5;
        QTest::newRow("layouts") << "graphs/transformer_layout" << 8 << 5;
        QTest::newRow("first stage") << "graphs/transformer_pipeline" << 8 << 1;
        QTest::newRow("last stage") << "graphs/transformer_pipeline" << 8 << 5;
        QTest::newRow("Qwen3") << "mindformers/qwen3/train/ir" << 32 << 0;
    }

    void derivesTheEndDumpFromBeginAlone()
    {
        REQUIRE_SHARED();
        QFETCH(QString, folder);
        QFETCH(int, devices);
        QFETCH(int, rank);
        compareWithEndDump(sharedPath("samples") / folder.toStdString() / fmt::format("rank_{}", rank), devices, rank);
    }

    void derivesTheBundledEndDump() { compareWithEndDump(blocks, 8, 5); }

    void listsWhatQwen3Runs()
    {
        REQUIRE_SHARED();
        const Json answer = runProgram({"graph", sharedPath("samples/mindformers/qwen3/train/ir"), "--json"}).json();
        const std::map<std::string, int> expected{{"AllGather", 23}, {"AllReduce", 11}, {"ReduceScatter", 20}};
        QVERIFY(countByOperator(answer["compiled_collectives"]) == expected);
        const Json first =
            parseJson(R"({"group": [0, 4, 8, 12], "dtype": "f16", "pass": "forward", "bytes": 16384000, "runs": 1})");
        QCOMPARE(firstDifference(first, answer["compiled_collectives"][0], "first"), std::string());
        QCOMPARE(firstDifference({{"pass", "backward"}, {"runs", 2}}, answer["compiled_collectives"].back(), "last"),
                 std::string());
        QCOMPARE(answer["not_analysed"].size(), 3U); // ArgMaxWithValue, and Outer in both stages
    }

    void saysWhyACompileFailed()
    {
        const Run run = runProgram({"graph", dataPath("dumps/broken"), "--devices", "8"});
        QCOMPARE(run.status, 1);
        for (const char* phrase : {"blocks.1.MatMul_2", "record.py:", "self.narrow(hidden, self.down)",
                                   "((2, 4), (2, 1))", "must be cut alike"})
            QVERIFY2(says(run.messages, phrase), run.messages.c_str());
        QVERIFY(says(runProgram({"graph", dataPath("dumps/broken")}).messages, "is a guess"));
    }

    void reportsWhereTheCompilerDiffers()
    {
        const Scratch scratch;
        scratch.write("rank_5/step_parallel_begin_1.ir", readText(dumpIn(blocks, "begin")));
        std::string end = readText(dumpIn(blocks, "_end"));
        end.replace(end.find("4-5-6-7", end.find("= AllReduce(")), 7, "1-3-5-7");
        scratch.write("rank_5/step_parallel_end_2.ir", end);
        const Run run = runProgram({"graph", scratch.path("rank_5")});
        QCOMPARE(run.status, 1);
        QVERIFY2(says(run.messages, "the compiler inserted AllReduce over ranks 1, 3, 5, 7")
                     && says(run.messages, "Shardscope's rules predict AllReduce over ranks 4, 5, 6, 7"),
                 run.messages.c_str());
    }

    void doesNotPassAGuess()
    {
        const Scratch scratch;
        const std::string alone = scratch.write("model.ir", readText(dumpIn(blocks, "begin")));
        QCOMPARE(runProgram({"graph", alone}).status, 1);
        const Run told = runProgram({"graph", alone, "--devices", "8", "--json"});
        QVERIFY(told.status == 0 && told.json()["gradients_known"] == false);
    }

    void leavesDynamicSizesUnknown()
    {
        const Scratch scratch;
        const std::string text = readText(dumpIn(blocks, "validate"));
        const Json fixed = runProgram({"graph", scratch.write("a.ir", text), "--json"}).json()["compiled_collectives"];
        const std::string dynamic = std::regex_replace(text, std::regex(R"(\(4, 64\))"), "(-1, 64)");
        const Json open =
            runProgram({"graph", scratch.write("a.ir", dynamic), "--json"}).json()["compiled_collectives"];
        QCOMPARE(fixed[0]["bytes"].dump(), std::string("1024"));
        QVERIFY(open[0]["bytes"].is_null() && open[0]["group"] == fixed[0]["group"] && open.size() == fixed.size());
    }

    void leavesDynamicOperatorsNotAnalysed()
    {
        const Scratch scratch;
        const std::string dynamic =
            std::regex_replace(readText(dumpIn(blocks, "begin")), std::regex(R"(\(32, )"), "(-1, ");
        const std::string saved = scratch.path("saved.json");
        const Run run = runProgram({"graph", scratch.write("a.ir", dynamic), "--devices", "8", "-o", saved, "--json"});
        QCOMPARE(run.status, 0);
        QCOMPARE(run.json()["not_analysed"].size(), 13U);
        QCOMPARE(runProgram({"graph", saved, "--json"}).json()["not_analysed"].dump(),
                 run.json()["not_analysed"].dump());
    }

    void namesTheLineOfACutOrForeignDump()
    {
        const Scratch scratch;
        const std::string text = readText(dumpIn(blocks, "begin"));
        for (std::size_t length = 0; length < text.rfind('}'); length += text.size() / 23) {
            const Run run = runProgram({"graph", scratch.write("cut.ir", text.substr(0, length))});
            QCOMPARE(run.status, 1);
            QVERIFY2(says(run.messages, "cut.ir") && says(run.messages, "line "), run.messages.c_str());
        }
        const Run foreign = runProgram({"graph", scratch.write("llvm.ir", "\n; ModuleID = 'a.c'\n"), "--json"});
        QCOMPARE(codesOf(foreign.json()), std::string("dump-foreign "));
        QVERIFY(says(foreign.output, "line 2"));
    }

    void readsNodesOverSeveralLinesAndSymbolicShapes()
    {
        const Scratch scratch;
        const auto answer = [&](const std::string& text) {
            Json json = runProgram({"graph", scratch.write("a.ir", text), "--devices", "8", "--json"}).json();
            for (Json& collective : json["compiled_collectives"])
                collective.erase("line");
            return json.dump();
        };
        for (const char* pass : {"begin", "validate"}) {
            const std::string text = readText(dumpIn(blocks, pass));
            const std::string broken = std::regex_replace(text, std::regex("(primitive_attrs:)"), "$1\n  ");
            QVERIFY(broken != text);
            QCOMPARE(answer(std::regex_replace(broken, std::regex("\n +# (Scope|Fullname)"),
                                               "\n  : (S:[s1, 8]) -> (S:[s1])$&")),
                     answer(text));
        }
    }

    void keepsTheRestOfADumpWithADamagedNode()
    {
        const Scratch scratch;
        std::string text = readText(dumpIn(blocks, "begin"));
        const auto answer = [&] {
            return runProgram({"graph", scratch.write("a.ir", text), "--devices", "8", "--json"}).json();
        };
        const Json sound = answer();
        text.insert(text.find('(', text.rfind("= PrimFunc_MatMul", text.rfind("in_strategy"))), "(((");
        const Json damaged = answer();
        QVERIFY(codesOf(damaged).find("dump-invalid") != std::string::npos);
        QCOMPARE(damaged["operators"].size(), sound["operators"].size() - 1);
        QCOMPARE(damaged["not_analysed"].size(), sound["not_analysed"].size() + 1);
    }

    void readsTheDumpOfAMixtureOfExperts()
    {
        REQUIRE_SHARED();
        const Run run = runProgram({"graph", sharedPath("samples/models/qwen3_moe/train_dp2_tp2_ep4/ir")});
        QVERIFY2(run.status == 0 && !says(run.messages, "warning:") && says(run.output, "10 AlltoAllV     unknown"),
                 run.messages.c_str());
    }

    void saysWhatADumpDoesNotCover()
    {
        REQUIRE_SHARED();
        const Path dumps = sharedPath("samples/mindformers/qwen3/train/ir");
        const Run run = runProgram({"graph", dumps, "--rank", "16"});
        QVERIFY(says(run.output, "are unknown") && !says(run.output, "no collective")
                && !says(run.output, "agree with"));
        const Json compiled = runProgram({"graph", dumps, "--json"}).json()["compiled_collectives"];
        QCOMPARE(std::ranges::count_if(
                     compiled, [](const Json& each) { return each["group"].size() == 32 && each["group_size"] == 4; }),
                 2);
    }

    void readsADumpSavedOnWindows()
    {
        const Scratch scratch;
        const std::string text = readText(dumpIn(blocks, "begin"));
        const auto answer = [&](const std::string& bytes) {
            return runProgram({"graph", scratch.write("模型.ir", bytes), "--devices", "8", "--json"}).output;
        };
        QCOMPARE(answer("\xef\xbb\xbf" + std::regex_replace(text, std::regex("\n"), "\r\n")), answer(text));
    }
};

QTEST_GUILESS_MAIN(GraphCommandTest)
#include "graph_test.moc"
