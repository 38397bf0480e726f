#include "tests/support/folders.h"
#include "tests/support/job.h"
#include "tests/support/shell.h"
#include "tests/support/support.h"

#include <QStandardPaths>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// A run in a folder with an awkward name, which MindSpore refuses to convert to 3 devices.
struct Job {
    Scratch scratch;

    Job()
    {
        const std::vector<Entry> entries{{"w", flatLayout({4}, {-1, 0}), {96, 96}}};
        scratch.write("Zoë's run/strategy.json", strategyJson(entries));
        writeRanks(scratch, "Zoë's run/checkpoint", slicesOf(entries));
        scratch.write("to.json", strategyJson({{"w", flatLayout({3}, {0, -1}), {96, 96}}}));
    }

    Run convert(std::vector<std::string> options) const
    {
        options.insert(options.begin(), {"convert", "Zoë's run", "--target", "to.json"});
        return runProgram(options, scratch.path());
    }

    Index entries() const { return std::distance(std::filesystem::directory_iterator(scratch.path()), {}); }
};

} // namespace

class ConvertCommandTest : public QObject {
    Q_OBJECT

private slots:
    void aDryRunListsWhatTheRunWrites()
    {
        const Job job;
        const Json dry = job.convert({"-o", "out/", "--dry-run", "--json"}).json();
        QCOMPARE(job.entries(), 2);
        const Json real = job.convert({"-o", "out/", "--json"}).json();
        QVERIFY(dry["verified"] == false && real["verified"] == true && dry["writes"] == real["writes"]
                && real["reads"].size() == 4);
        QCOMPARE(real["writes"].size(), filesIn(job.scratch.path("out")).size());
        for (const Json& file : real["writes"])
            QCOMPARE(stampOf(job.scratch.path(file["file"].get<std::string>())).size, file["bytes"].get<Index>());
        QVERIFY(job.convert({"-o", "fast", "--no-verify"}).output.ends_with("The values are NOT verified.\n"));
    }

    void refusesWrongUsage()
    {
        const Job job;
        for (const auto& [option, value] : {std::pair("--part", "2/2"),
                                            {"--part", "1"},
                                            {"--part", "-1/2"},
                                            {"--part", "0/0"},
                                            {"--dtype", "i8"},
                                            {"--format", "npy"}})
            QCOMPARE(job.convert({"-o", "out", option, value}).status, 2);
        QCOMPARE(job.convert({}).status, 2);
        QCOMPARE(job.entries(), 2);
    }

    void theRemedyCanBePasted()
    {
        const Job job;
        // From inside the run, the output must go beside it.
        for (const auto& [folder, source, target] :
             {std::tuple("", "Zoë's run", "to.json"), {"Zoë's run", ".", "../to.json"}}) {
            const Json finding = runProgram({"check", source, "--target", target, "--json"}, job.scratch.path(folder))
                                     .json()["findings"][0];
            QCOMPARE(finding["code"].get<std::string>(), "convert-device-counts");
            QCOMPARE(runShell(finding["remedy"], job.scratch.path(folder)).status, 0);
        }
        QCOMPARE(tensorsIn(job.scratch.path("converted")).size(), 3);
        QCOMPARE(tensorsIn(job.scratch.path("converted-2")).size(), 3);
    }

    void aFullDiskLeavesNothing()
    {
        const Job job;
        const Run run = runShell("ulimit -f 8; shardscope convert Zo* --target to.json -o out", job.scratch.path());
        QCOMPARE(run.status, 1);
        QVERIFY(run.output.find(".safetensors: cannot be written") != std::string::npos);
        QCOMPARE(job.entries(), 2);
    }

    void aSignalLeavesNothing()
    {
        const Job job;
        job.scratch.write("to.json", strategyJson({{"w", flatLayout({4096}, {-1, -1}), {96, 96}}}));
        const Run run =
            runShell("shardscope convert Zo* --target to.json -o out & "
                     "until compgen -G '.shardscope-*/checkpoint' || ! kill -0 $!; do :; done; kill $!; wait $!",
                     job.scratch.path());
        QCOMPARE(run.status, 143);
        QCOMPARE(job.entries(), 2);
    }

    void worksWithFewOpenFiles()
    {
        const Job job;
        job.scratch.write("to.json", strategyJson({{"w", flatLayout({96}, {-1, 0}), {96, 96}}}));
        QCOMPARE(runShell("ulimit -n 32; shardscope convert Zo* --target to.json -o out", job.scratch.path()).status,
                 0);
    }

    void partsInParallelEqualASingleRun()
    {
        if (QStandardPaths::findExecutable("parallel").isEmpty())
            QSKIP("GNU parallel is not installed");
        const Job job;
        QCOMPARE(job.convert({"-o", "single"}).status, 0);
        QCOMPARE(job.convert({"-o", "parts", "--part", "0/4"}).status, 0);
        const Run unfinished = runProgram({"check", "parts"}, job.scratch.path());
        QVERIFY(unfinished.status == 1
                && unfinished.output.find("has no weights for ranks 1, 2 of 3") != std::string::npos);
        QCOMPARE(runShell("parallel -q -j4 --halt soon,fail=1 shardscope convert Zo* --target to.json -o parts --part "
                          "{}/4 ::: $(seq 0 3)",
                          job.scratch.path())
                     .status,
                 0);
        QCOMPARE(firstDifference(filesIn(job.scratch.path("parts")), filesIn(job.scratch.path("single"))), "");
    }
};

QTEST_GUILESS_MAIN(ConvertCommandTest)
#include "convert_test.moc"
