#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

class RepairCommandTest : public QObject {
    Q_OBJECT

private slots:
    void writesOnlyWhenNoErrorRemains()
    {
        const Scratch scratch;
        const std::string broken = sourcePath("resources/examples/broken/strategy.json");
        const std::string output = scratch.path("fixed.ckpt");
        std::vector<std::string> command{
            "repair", broken, "-o", output, "--json", "--set", "block.down.weight=(None, ax0)"};
        const Run partly = runProgram(command);
        QCOMPARE(partly.status, 1);
        QVERIFY(partly.json()["written"].is_null() && !std::filesystem::exists(output));

        // A listed fix can be typed back.
        const Json faults = partly.json()["faults"];
        for (const Json& fault : faults)
            command.insert(command.end(), {"--set", fault["fixes"][0]["parameter"].get<std::string>() + '='
                                                        + fault["fixes"][0]["layout"].get<std::string>()});
        const Run whole = runProgram(command);
        QCOMPARE(whole.status, 0);
        QCOMPARE(whole.json()["changes"].size(), 3);
        QCOMPARE(runProgram({"check", output, "--fail-on", "warning"}).status, 0);
        QCOMPARE(runProgram(command).status, 1);
    }

    void refusesWhatIsNoStrategy()
    {
        QCOMPARE(runProgram({"repair", dataPath("pytorch/dcp")}).status, 1);
        QCOMPARE(runProgram({"repair", dataPath("runs/train"), "-o", "fixed.txt"}).status, 2);
        QCOMPARE(runProgram({"repair", dataPath("runs/train"), "--set", "w"}).status, 2);
    }
};

QTEST_APPLESS_MAIN(RepairCommandTest)
#include "repair_test.moc"
