#include "core/formats/strategy_file.h"
#include "tests/support/shell.h"

#include <QXmlStreamReader>

#include <protozero/pbf_writer.hpp>

#include <csignal>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// Runs the program with 1 GiB of address space.
Run capped(const std::string& arguments, const Scratch& scratch)
{
    return runShell("ulimit -v 1048576; shardscope " + arguments, scratch.path());
}

/// The code of the first error, where the program reported one properly.
std::string refusal(const Run& run)
{
    if (run.status != 1)
        return "status " + std::to_string(run.status) + ": " + run.messages;
    const std::string line = run.messages.substr(0, run.messages.find('\n'));
    const std::size_t open = line.rfind('[');
    return line.ends_with(']') ? line.substr(open + 1, line.size() - open - 2) : line;
}

std::string strategyJson(const std::string& name, const Json& mesh, const Json& map, const Json& shape)
{
    Json file{{"current_stage", 1}};
    file["parallel_layout_item"][name] = {{"dev_matrix", mesh}, {"tensor_map", map}, {"tensor_shape", shape}};
    return jsonText(file);
}

/// With `staged` it is a merged file, with one parameter in every stage.
std::string strategyProto(Index entries, bool staged = false)
{
    std::string layout;
    protozero::pbf_writer fields(layout);
    protozero::pbf_writer(fields, 1).add_uint32(1, 8);
    protozero::pbf_writer(fields, 2).add_int32(1, 0);
    std::string bytes;
    protozero::pbf_writer file(bytes);
    file.add_uint32(1, 1);
    for (Index entry = 0; entry < entries; ++entry) {
        protozero::pbf_writer item(file, 3);
        item.add_string(1, staged ? std::to_string(entry) + "-w" : "model.layers." + std::to_string(entry) + ".weight");
        item.add_message(2, layout);
    }
    return bytes;
}

bool hasControls(std::string_view text)
{
    return text.find_first_of("\x1b\a\r\b") != std::string_view::npos || text.find("\u009b") != std::string_view::npos;
}

const std::string largeAnswer = "shardscope slices --layout 'dp=512, tp=128 (tp, dp)' --shape 1024,1024 --json";

} // namespace

class AnyFileTest : public QObject {
    Q_OBJECT

private slots:
    void worksAtTheLimits()
    {
        const Scratch scratch;
        Shape shape(16, 2);
        Shape map(16, -1);
        shape[0] = 1024;
        map[0] = 0;
        scratch.write("wide.json", strategyJson("w", {1024, 1024}, map, shape));
        const Run last = capped("slices wide.json --param w --rank 1048575 --json", scratch);
        QCOMPARE(last.messages, "");
        QCOMPARE(jsonText(last.json()["ranks"][0]["ranges"][0]), "[[1023,1024]]");

        scratch.write("long.ckpt", strategyProto(1'000'000));
        const Run run = capped("slices long.ckpt --param model.layers.999999.weight --rank 7 --json", scratch);
        QCOMPARE(run.messages, "");
        QCOMPARE(jsonText(run.json()["ranks"][0]["blocks"]), "[[7,8]]");
        const Run both = capped("check long.ckpt --target long.ckpt --json", scratch);
        QCOMPARE(both.messages, "");
        QCOMPARE(both.status, 0);

        // Every target stage asks for every source stage.
        scratch.write("stages.ckpt", strategyProto(10'000, true));
        const Run staged = capped("needs stages.ckpt stages.ckpt --rank 79999 --json", scratch);
        QCOMPARE(staged.messages, "");
        QCOMPARE(staged.json()["ranks"][0]["mindspore"].size(), 10'000);
    }

    void anErrorHalfwayThroughJsonLeavesOneObject()
    {
        const Scratch scratch;
        // The first stage is answered. The second has a field of more pieces than the limit.
        for (const auto& [name, field] : {std::pair("source.json", 1'000'000), {"target.json", 0}}) {
            Json file = parseJson(strategyJson("0-a", {8}, {0}, {8'000'000}));
            Json& entries = file["parallel_layout_item"];
            entries["1-b"] = entries["0-a"];
            entries["1-b"]["field"] = field;
            scratch.write(name, jsonText(file));
        }
        const Run run = runProgram({"needs", "source.json", "target.json", "--json"}, scratch.path());
        QCOMPARE(run.status, 1);
        QVERIFY2(Json::accept(run.output), run.output.c_str());
        QCOMPARE(run.json()["findings"][0]["code"].get<std::string>(), "limit-exceeded");
    }

    void saysWhenMemoryRunsOut()
    {
        const Scratch scratch;
        std::string row = "[[]";
        std::string rows = R"({"tensors": {}, "comment": [0)";
        for (int count = 0; count < 1000; ++count)
            row += ",[]";
        for (int count = 0; count < 10'000; ++count)
            rows += ',' + row + ']';
        scratch.write("graph.json", rows + "]}");
        QCOMPARE(refusal(runShell("ulimit -v 400000; shardscope graph graph.json", scratch.path())), "out-of-memory");
    }

    void refusesPastTheLimits()
    {
        const Scratch scratch;
        scratch.write("devices.json", strategyJson("w", {1024, 1025}, {-1}, {8}));
        scratch.write("dimensions.json", strategyJson("w", {8}, Shape(65, -1), Shape(65, 1)));
        scratch.write("entries.ckpt", strategyProto(limits::entries + 1));
        scratch.write("nesting.json", "{\"parallel_layout_item\":" + std::string(1'000'000, '['));
        std::filesystem::resize_file(scratch.write("bytes.ckpt", strategyProto(1)), Index{4} << 30);
        std::string entries = R"({"parallel_layout_item": {"w": {})";
        for (Index entry = 0; entry < limits::entries; ++entry)
            entries += R"(, "w": {})";
        scratch.write("entries.json", entries + "}}");
        for (const std::string file :
             {"devices.json", "dimensions.json", "entries.ckpt", "entries.json", "nesting.json", "bytes.ckpt"})
            QCOMPARE(file + " " + refusal(capped("slices --param w " + file, scratch)), file + " limit-exceeded");
        QCOMPARE(refusal(capped("slices --layout '{devices=[4294967296]<=[4294967296]}'", scratch)), "limit-exceeded");
    }

    void refusesAHugePicture()
    {
        const Scratch scratch;
        const Run run = capped("render --layout 'x=2 (x)' --size 100000x100000 -o huge.png", scratch);
        QVERIFY(run.status == 1 || run.status == 2);
        QVERIFY2(run.messages.find("100") != std::string::npos, run.messages.c_str());
        QVERIFY(std::filesystem::is_empty(scratch.path()));
    }

    void namesImpossibleSizes()
    {
        const Scratch scratch;
        const auto fault = [&](const Json& mesh, const Json& shape) {
            scratch.write("sizes.json", strategyJson("w", mesh, {0, -1}, shape));
            return refusal(capped("slices sizes.json --param w", scratch));
        };
        QCOMPARE(fault({2, 0}, {8, 8}), "mesh-invalid");
        QCOMPARE(fault({2, -4}, {8, 8}), "mesh-invalid");
        QCOMPARE(fault({Index{1} << 62, 4}, {8, 8}), "limit-exceeded");
        QCOMPARE(fault({2, 4}, {8, 0}), "shape-invalid");
        QCOMPARE(fault({2, 4}, {-8, 8}), "shape-invalid");
        QCOMPARE(fault({2, 4}, {Index{1} << 32, Index{1} << 32}), "size-overflow");
    }

    void reportsAFullDisk()
    {
        const Scratch scratch;
        QCOMPARE(refusal(runShell(largeAnswer + " >/dev/full", scratch.path())), "output-failed");
        QCOMPARE(refusal(runShell("shardscope slices --layout 'x=2 (x)' >/dev/full", scratch.path())), "output-failed");
    }

    void keepsTheOldFileWhenTheDiskFills_data()
    {
        QTest::addColumn<QString>("file");
        for (const char* file : {"old.png", "old.svg", "old.pdf", "old.gif"})
            QTest::newRow(file) << file;
    }

    void keepsTheOldFileWhenTheDiskFills()
    {
        QFETCH(const QString, file);
        const Scratch scratch;
        const Path picture = scratch.write(file.toStdString(), "the old picture");
        // A limit on the size of files fails writes as a full disk does, and needs no privileges.
        const Run run = runShell("trap '' XFSZ; ulimit -f 1; shardscope render --from 'x=2 (x)' --to 'x=2 (None)' "
                                 "--shape 8 --size 640x360 -o "
                                     + file.toStdString(),
                                 scratch.path());
        QCOMPARE(run.status, 1);
        QVERIFY2(run.messages.find(file.toStdString()) != std::string::npos, run.messages.c_str());
        QCOMPARE(readText(picture), "the old picture");
        QCOMPARE(std::ranges::distance(std::filesystem::directory_iterator(scratch.path())), 1);
    }

    void stopsAtAClosedPipe()
    {
        const Scratch scratch;
        const std::string pipeline = largeAnswer + " | head -c 1; exit ${PIPESTATUS[0]}";
        const Run run = runShell("env --default-signal=PIPE " + pipeline, scratch.path());
        QCOMPARE(run.status, 128 + SIGPIPE);
        QCOMPARE(run.messages, "");
        QCOMPARE(refusal(runShell("trap '' PIPE; " + pipeline, scratch.path())), "output-failed");
    }

    void alignsColumnsAfterAnyName()
    {
        // Each name fills four columns of a terminal, as "abcd" does.
        const auto listing = [](const std::string& name) {
            const Scratch scratch;
            scratch.write("a.json", strategyJson(name, {2}, {0}, {8}));
            const std::string output = runShell("shardscope info a.json", scratch.path()).output;
            const std::size_t at = output.find(name);
            return output.substr(0, at) + output.substr(at + name.size());
        };
        for (const char* name : {"模型", "caf\u00e9", "cafe\u0301"})
            QCOMPARE(listing(name), listing("abcd"));
    }

    void keepsNamesAsText()
    {
        const Scratch scratch;
        const std::string name = "<b>w</b>&amp;\"\x1b[2J\a\r\b\u009b{0}%s.模型";
        scratch.write("a.json", strategyJson(name, {2}, {0}, {8}));
        scratch.write("b.json", strategyJson(name, {2}, {-1}, {8}));
        scratch.write("broken.json", strategyJson(name, {2}, {5}, {8}));
        scratch.write("name", name);
        const std::string param = " --param \"$(<name)\"";
        for (const std::string& arguments : std::vector<std::string>{
                 "info a.json", "slices a.json" + param, "plan a.json b.json" + param, "diff a.json b.json",
                 "check broken.json", "slices broken.json" + param, "info \"$(<name)\""}) {
            const Run run = runShell("shardscope " + arguments + " 2>&1", scratch.path());
            QVERIFY2(run.status == 0 || run.status == 1, arguments.c_str());
            QVERIFY2(!hasControls(run.output), arguments.c_str());
            QVERIFY2(arguments.starts_with("plan") || run.output.find("<b>w</b>&amp;") != std::string::npos,
                     run.output.c_str());
        }
        QCOMPARE(
            runProgram({"info", "a.json", "--json"}, scratch.path()).json()["parameters"][0]["name"].get<std::string>(),
            name);

        QCOMPARE(runShell("shardscope render a.json -o a.svg" + param, scratch.path()).status, 0);
        QXmlStreamReader svg(QByteArray::fromStdString(readText(scratch.path("a.svg"))));
        while (!svg.atEnd())
            QVERIFY(svg.readNext() != QXmlStreamReader::StartElement || svg.name() != u"b");
        QVERIFY2(!svg.hasError(), qUtf8Printable(svg.errorString()));
    }
};

QTEST_GUILESS_MAIN(AnyFileTest)
#include "any_file_test.moc"
