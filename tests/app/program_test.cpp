#include "core/base/text.h"
#include "tests/support/support.h"

#include <map>
#include <set>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Json graphOf(const Path& path, std::vector<std::string> options = {})
{
    options.insert(options.begin(), {"graph", path.string(), "--json"});
    return runProgram(options).json();
}

/// A loop that counts 2, 5 and 8, and gathers the same weight each time.
std::string loopText()
{
    return readText(sourcePath("tests/fuzz/seeds/program/loop"));
}

Json graphOfText(const std::string& text, const std::vector<std::string>& options = {})
{
    const Scratch scratch;
    return graphOf(scratch.write("程序.txt", text), options);
}

/// The first difference from the recorded answer, or nothing.
std::string differenceFrom(const Json& recorded, const Path& path)
{
    std::string mesh;
    for (const auto& [axis, size] : recorded["mesh"].items())
        mesh += axis + '=' + size.dump() + ',';
    const Json answer = graphOf(path, recorded["mesh_in_files"] == true ? std::vector<std::string>()
                                                                        : std::vector<std::string>{"--mesh", mesh});
    std::map<std::string, Json> found;
    std::multiset<Json> waste;
    for (const Json& each : answer["compiled_collectives"]) {
        found[each["name"]] = each;
        for (const Json& own : each["waste"])
            waste.insert(Json::array({own["code"], each["name"], own["operand"], own["kept"]}));
    }
    const std::map<std::string, std::string> keys{{"group", "group_of_0"}, {"axes", "axes"},
                                                  {"runs", "times"},       {"result_bytes", "result_bytes"},
                                                  {"source", "source"},    {"op_name", "op_name"}};
    for (const Json& each : recorded["collectives"]) {
        for (const auto& [ours, theirs] : keys) {
            if (found[each["name"]][ours] != each[theirs])
                return ours + " of " + each.dump();
        }
    }
    std::multiset<Json> expected;
    for (const Json& each : recorded["findings"])
        expected.insert(Json::array({each["rule"], each["collective"], each["operand"], each.value("kept", Json())}));
    if (found.size() != recorded["collectives"].size() || waste != expected)
        return "the number of collectives, or the waste";
    Json arguments = Json::array();
    const Json ofRank = graphOf(path, {"--rank", "1"});
    for (const Json& each : ofRank["arguments"])
        arguments.push_back({{"name", each["name"]}, {"shape", each["shape"]}, {"ranges_of_rank_1", each["slice"]}});
    return arguments == recorded["parameters"] ? "" : arguments.dump();
}

} // namespace

class ProgramTest : public QObject {
    Q_OBJECT

private slots:
    void agreesWithTheRecordedPrograms()
    {
        REQUIRE_SHARED();
        const Path folder = sharedPath("samples/xla");
        const Json recorded = parseJson(readText(folder / "expected.json"));
        for (const Json& program : recorded["programs"]) {
            for (const char* key : {"path", "dump"}) {
                const std::string name = program.value(key, "");
                if (!name.empty())
                    QCOMPARE(name + differenceFrom(program, folder / name), name);
            }
        }
        QCOMPARE(graphOf(folder / "permuted_mesh.dump")["device_order"].dump(), std::string("[0,2,4,6,7,5,3,1]"));
    }

    void countsALoopAndFindsWhatRepeats()
    {
        const Json answer = graphOfText(loopText(), {"--mesh", "dp=2, tp=4", "--rank", "5"});
        Json gather = answer["compiled_collectives"][0];
        QCOMPARE(Json::array({gather["group"], gather["axes"], gather["runs"], gather["received"], gather["pass"],
                              gather["scope"], gather["source"], gather["argument"], gather["change"]["to"]})
                     .dump(),
                 std::string(R"j([[4,5,6,7],["tp"],3,3145728,"backward","层/mlp","a b.py:7","params['w']",)j"
                             R"j("dp=2, tp=4 (None, None)"])j"));
        QCOMPARE(answer["compiled_collectives"][1]["axes"].dump(), std::string(R"(["dp"])"));
        QCOMPARE(answer["findings"].size(), 1U);
        QVERIFY(answer["findings"][0]["code"] == "same-every-iteration");
        QVERIFY(graphOfText(replacedText(loopText(), "direction=LT", "direction=NE"))["compiled_collectives"][0]["runs"]
                    .is_null());
    }

    void aTotalNamesWhatItAssumes()
    {
        const Scratch scratch;
        const Path path = scratch.write("open.txt", replacedText(loopText(), "direction=LT", "direction=NE"));
        const std::string output = runProgram({"graph", path.string()}).output;
        QVERIFY2(output.find("receives 7 MiB (if a loop of unknown length runs once)") != std::string::npos,
                 output.c_str());
    }

    void onlyASumGetsTheAdviceToScatter()
    {
        const std::string text = R"(HloModule jit_f, is_scheduled=true, num_partitions=4
join {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}
ENTRY main {
  x = f32[1048576] parameter(0)
  start = f32[1048576] all-reduce-start(x), replica_groups={}, use_global_device_ids=true, to_apply=join
  done = f32[1048576] all-reduce-done(start)
  own = u32[] partition-id()
  ROOT part = f32[262144] dynamic-slice(done, own), dynamic_slice_sizes={262144}
})";
        QVERIFY(graphOfText(text)["findings"][0]["code"] == "sum-then-slice");
        QCOMPARE(graphOfText(replacedText(text, "add(", "maximum("))["findings"].dump(), std::string("[]"));
    }

    void readsEachSpellingOfGroups()
    {
        const std::map<std::string, std::string> groups{
            {"{{0,2,4,6},{1,3,5,7}}", "[0,2,4,6]"},
            {"{{1,0,3,2},{4,7,5,6}}", "[1,0,3,2]"},
            {"{}", "[0,1,2,3,4,5,6,7]"},
            {"[2,4]<=[4,2]T(1,0)", "[0,2,4,6]"},
            {"mesh['a'=2,'b'=4] {'b':(2)2,'a'}", "[0,4,1,5]"},
            {"mesh['a'=4,'b'=2], device_ids=([2,4]T(1,0)) {'a'}", "[0,1,2,3]"}};
        for (const auto& [text, group] : groups) {
            const Json answer = graphOfText(replacedText(loopText(), "[2,4]<=[8]", text));
            QCOMPARE(text + answer["compiled_collectives"][0]["group"].dump(), text + group);
        }
    }

    void readsTextAsPeopleSaveIt()
    {
        const Json clean = graphOfText(loopText())["compiled_collectives"];
        QVERIFY(graphOfText("\xef\xbb\xbf" + replacedText(loopText(), "\n", " \r\n"))["compiled_collectives"] == clean);
        QVERIFY(graphOfText(replacedText(loopText(), "\n", "\r"))["compiled_collectives"] == clean);
        QVERIFY(graphOfText(replacedText(loopText(), "%", ""))["compiled_collectives"] == clean);
    }

    void saysWhatItCannotRead()
    {
        const std::string text = loopText();
        const std::vector<std::pair<std::string, std::string>> cases{
            {text.substr(0, text.find("  %first")), "program-truncated"},
            {replacedText(text, "[2,4]<=[8]", "{{0,1,2,9}}"), "program-invalid"},
            {replacedText(text, "num_partitions=8", "replica_count=8"), "program-unsupported"},
            {replacedText(replacedText(text, "is_scheduled=true, ", ""), "_spmd", ""), "program-not-compiled"},
            {"module @jit_loop attributes {}", "program-not-compiled"},
            {replacedText(text, "collective-permute(", "collective-broadcast("), "collective-not-analysed"},
            {replacedText(text, "{1,0}", "{1,0:T(8,128)S(1)}"), "backend-untried"}};
        for (const auto& [changed, code] : cases)
            QCOMPARE(graphOfText(changed)["findings"][0]["code"].get<std::string>(), code);
        QVERIFY(graphOfText(text, {"--mesh", "dp=4"})["findings"][0]["code"] == "mesh-invalid");
    }

    void aMissingFileIsAnError()
    {
        const Scratch scratch;
        QVERIFY(graphOf(scratch.path("missing.txt"))["findings"][0]["code"] == "file-unreadable");
        QVERIFY(graphOfText("")["findings"][0]["code"] == "file-empty");
    }

    void takesNoAxesFromAnotherProgramOfTheSameName()
    {
        const Scratch scratch;
        const Path program = scratch.write("compiled.txt", loopText());
        scratch.write("lowered.txt", "module @jit_loop {\n  sdy.mesh @mesh = <[\"a\"=2, \"b\"=4]>\n}");
        QVERIFY(graphOf(program)["mesh"] == "a=2, b=4");
        scratch.write("other.txt", loopText());
        QVERIFY(graphOf(program)["mesh"].is_null());
    }
};

QTEST_GUILESS_MAIN(ProgramTest)
#include "program_test.moc"
