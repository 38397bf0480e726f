#include "tests/support/job.h"
#include "tests/support/shell.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

bool mentions(const Run& run, std::string_view text)
{
    return (run.output + run.messages).find(text) != std::string::npos;
}

/// A run of `devices` ranks in "run", with two steps.
void writeRun(const Scratch& scratch, Index devices = 2)
{
    const std::vector<Entry> entries{{"w", flatLayout({devices}, {0, -1}), {devices * 2, 2}}};
    scratch.write("run/strategy/s.ckpt", strategyProto(entries));
    for (const char* name : {"net-1_8.ckpt", "net-1_9.ckpt"})
        writeRanks(scratch, "run/checkpoint", slicesOf(entries), name);
}

} // namespace

/// No option is ignored silently, and nothing is left behind or overwritten.
class OptionsTest : public QObject {
    Q_OBJECT

private slots:
    void givesTheRightStatus_data()
    {
        QTest::addColumn<QString>("command");
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("says");
        const auto row = [](const char* command, int status, const char* says) {
            QTest::newRow(command) << command << status << says;
        };
        row("check run", 0, "run/strategy/s.ckpt, and the weights in run/checkpoint (epoch 1, step 9; 2 files)");
        row("check run", 0, "rank_0/net-1_8.ckpt");
        row("extract run --step 8 --param w -o w.npy", 0, "step 8");
        row("diff run merged --step 1_8", 0, "step 8");
        row("check run --step last", 2, "--step");
        row("check run/strategy --step 8", 0, "--step does not apply");
        row("check run --fail-on warning", 0, "0 warnings");
        row("check run --step 8 --fail-on Warning", 1, "step-not-newest");
        row("check run --step 8 --fail-on warning --ignore step-not-newest", 0, "Ignored 1 finding");
        row("check run --fail-on always", 2, "error, warning or note");
        row("check run --ignore no-such-code", 2, "no-such-code");
        row("--weights run check run", 2, "after the subcommand");
        row("extract run --param w -o w.safetensors", 2, "only .npy");
        row("extract run --param w -o run/checkpoint/rank_0/net-1_8.ckpt", 1, "output-is-input");
        row("extract run --param w -o damaged_strategy.json", 1, "output-is-input");
        row("extract run/strategy --weights run/checkpoint/rank_1 --param w -o w.npy", 1, "rank-file-missing");
        row("plan run/strategy merged --weights run/checkpoint --param w", 0, "f32[4, 2]");
        row("plan --from x=2(x) --to x=2(None) --latency 5", 0, "--latency does not apply");
        row("plan --from x=2(x) --to x=2(None) --weights run", 0, "--weights does not apply");
        row("render run/strategy merged --weights run/checkpoint --param w --page layout -o p.svg", 0, "");
        row("render run --planner nonsense -o p.svg", 2, "--planner");
        row("render run --planner direct -o p.svg", 0, "--planner does not apply");
        row("render run --rank 2 -o p.svg", 2, "ranks 0 to 1");
        row("render run --theme dark -o p.csv", 0, "--theme does not apply");
    }

    void givesTheRightStatus()
    {
        QFETCH(QString, command);
        QFETCH(int, status);
        QFETCH(QString, says);
        const Scratch scratch;
        writeRun(scratch);
        scratch.write("damaged_strategy.json", "");
        std::vector<std::string> arguments;
        for (const QString& word : command.split(' '))
            arguments.push_back(word.toStdString());
        const Run run = runProgram(arguments, scratch.path());
        QVERIFY2(run.status == status && mentions(run, says.toStdString()), (run.output + run.messages).c_str());
        QCOMPARE(mentions(run, "does not apply"), says.contains("does not apply"));
    }

    void renderTakesTheShapeFromTheWeights()
    {
        const Scratch scratch;
        writeRun(scratch);
        runShell("shardscope render run/strategy merged --weights run/checkpoint --param w -o p.svg", scratch.path());
        QVERIFY(readText(scratch.path("p.svg")).find("f32[4, 2]") != std::string::npos);
    }

    void verifiesMoreFilesThanMayBeOpen()
    {
        const Scratch scratch;
        writeRun(scratch, 150);
        const Run run = runShell(
            "cp -r run/checkpoint copy; ulimit -n 128; shardscope verify run --target run --target-weights copy",
            scratch.path());
        QVERIFY2(run.status == 0 && mentions(run, "1 tensor is equal"), run.output.c_str());
    }

    void signalsRemoveScratchFiles()
    {
        for (const auto& [name, number] : {std::pair("INT", 2), {"TERM", 15}, {"HUP", 1}}) {
            const Scratch scratch;
            // The file is 64 GiB of holes, so the signal comes long before the end.
            const std::string header = jsonText(
                {{"w", {{"dtype", "U8"}, {"shape", {Index{1} << 36}}, {"data_offsets", {0, Index{1} << 36}}}}});
            const Path weights =
                scratch.write("big.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header);
            std::filesystem::resize_file(weights, 8 + header.size() + (Index{1} << 36));
            scratch.write("s.ckpt", strategyProto({{"w", flatLayout({1}, {-1})}}));
            const Run run = runShell(
                fmt::format(
                    "set -m; mkdir out; shardscope extract s.ckpt --weights big.safetensors --param w -o out/w.npy & "
                    "until [ -n \"$(ls -A out)\" ] || ! kill -0 $!; do :; done; kill -{} $!; wait $! || echo $?; ls -A "
                    "out",
                    name),
                scratch.path());
            QCOMPARE(run.output, fmt::format("{}\n", 128 + number));
        }
    }

    void brokenNamesStayOutOfTheOutput()
    {
        const Scratch scratch;
        scratch.write("s.ckpt", strategyProto({{"a\x9b\xef\xbf\xbf\xed\xa0\x80z", flatLayout({2}, {0})}}));
        const Run run =
            runShell("shardscope info s.ckpt; shardscope info s.ckpt --json; shardscope render s.ckpt -o p.csv; "
                     "shardscope render s.ckpt --page layout -o p.svg; cat p.csv p.svg",
                     scratch.path());
        QVERIFY(mentions(run, "a\\x9b\\uffff\\xed\\xa0\\x80z") && mentions(run, "</svg>"));
        for (const char* bytes : {"\x9b", "\xef\xbf\xbf", "\xed\xa0"})
            QVERIFY(!mentions(run, bytes));
    }
};

QTEST_GUILESS_MAIN(OptionsTest)
#include "options_test.moc"
