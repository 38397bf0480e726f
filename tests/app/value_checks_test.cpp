#include "tests/support/job.h"

#include <cmath>
#include <limits>

using namespace shardscope;
using namespace shardscope::test;

namespace {

std::string fileOf(const Scratch& scratch, const std::string& folder, const std::vector<float>& values)
{
    return scratch.write(folder + "/model.safetensors", safetensors({{"same", {2}, {1, 2}}, {"w", {2, 2}, values}}))
        .string();
}

} // namespace

class ValueChecksTest : public QObject {
    Q_OBJECT

private slots:
    void verifySaysHowMuchValuesDiffer()
    {
        const Scratch scratch;
        const auto verified = [&](const std::vector<float>& values, const std::string& tolerance) {
            std::vector<std::string> command{
                "verify",           fileOf(scratch, "source", {1, 2, 3, 4}), "--devices", "1", "--target", "merged",
                "--target-weights", fileOf(scratch, "output", values),       "--json"};
            if (!tolerance.empty())
                command.insert(command.end(), {"--tolerance", tolerance});
            return runProgram(command);
        };
        const Run strict = verified({1, 2.25, 3, 3.5}, "");
        QCOMPARE(strict.status, 1);
        QCOMPARE(jsonText(strict.json()["differences"]),
                 R"([{"differing":2,"elements":4,"largest":0.5,"name":"w","tolerated":false}])");
        QCOMPARE(verified({1, 2.25, 3, 3.5}, "0.4").status, 1);
        const Run tolerant = verified({1, 2.25, 3, 3.5}, "0.5");
        QCOMPARE(tolerant.status, 0);
        QCOMPARE(tolerant.json()["tensors_equal"].get<int>(), 1);
        QCOMPARE(verified({1, std::nanf(""), 3, 4}, "1e30").status, 1);
        QCOMPARE(verified({1, 2, 3, 4}, "nan").status, 2);
    }

    void checkFindsWeightsThatAreNotFinite()
    {
        const Scratch scratch;
        const auto checked = [&](const std::vector<float>& values) {
            return runProgram({"check", fileOf(scratch, "source", values), "--devices", "1", "--crc"});
        };
        QVERIFY(checked({1, 2, 3, 4}).output.find("weights-not-finite") == std::string::npos);
        const Run run = checked({1, 2, std::nanf(""), -std::numeric_limits<float>::infinity()});
        QCOMPARE(run.status, 0);
        QVERIFY2(run.output.find("1 NaN and 1 infinite value. The first is at [1, 0]") != std::string::npos,
                 run.output.c_str());
    }
};

QTEST_GUILESS_MAIN(ValueChecksTest)
#include "value_checks_test.moc"
