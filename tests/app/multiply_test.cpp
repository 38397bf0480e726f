#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

Run multiply(const std::string& expression, std::vector<std::string> options)
{
    options.insert(options.begin(), {"multiply", expression});
    return runProgram(options);
}

} // namespace

class MultiplyCommandTest : public QObject {
    Q_OBJECT

private slots:
    void answersInJson()
    {
        const Json answer = multiply("A[I, J_x] * B[J_x, K] -> C[I, K]",
                                     {"--mesh", "x=8", "--sizes", "I=8,J=8,K=8", "--backward", "--json"})
                                .json();
        QVERIFY(answer["verified"] == true && answer["received"] == 112 && answer["steps"][0]["kind"] == "multiply");
        Json reduce = answer["steps"][1];
        reduce.erase("text");
        QCOMPARE(jsonText(reduce), R"({"elements":64,"group_size":8,"kind":"all-reduce","received":112,"tensor":"C"})");
        QVERIFY(answer["backward"].size() == 2 && answer["backward"][1]["received"] == 0);
        QCOMPARE(answer["backward"][0]["expression"].get<std::string>(), "dC[I, K] * B[J_x, K] -> dA[I, J_x]");
    }

    void theCheapestPlanReducesASmallResult()
    {
        const std::string expression = "A[I, J_x] * B[J, K] -> C[I, K]";
        QVERIFY(multiply(expression, {"--mesh", "x=4", "--sizes", "I=8,J=128,K=4", "--json"}).json()["received"]
                == 768);
        QVERIFY(multiply(expression, {"--mesh", "x=4", "--sizes", "I=8,J=128,K=4", "--cheapest", "--json"})
                    .json()["received"]
                == 48);
    }

    void saysWhatItAssumesAndRefusesMistakes()
    {
        const Run run = multiply("A[I_x, J] * B[J, K]", {"--mesh", "x=4"});
        QVERIFY(run.status == 0 && run.output.find("assumed: I=8, J=4, K=4") != std::string::npos);
        const Run misspelt = multiply("A[I_x, J] * B[J, K]", {"--mesh", "x=4", "--sizes", "Q=3"});
        QVERIFY(misspelt.status == 1 && misspelt.messages.find("no index Q") != std::string::npos);
        const Run spare = multiply("A[I_x, J] * B[J, K]", {"--mesh", "x=4", "--sizes", "I=4,J=2,K=2,Q=3"});
        QVERIFY(spare.status == 0 && spare.output.find("no index Q") != std::string::npos);
        QCOMPARE(multiply("A[I_x, J] * B[J, K]", {}).status, 2);
        QCOMPARE(multiply("A[I_y, J] * B[J, K]", {"--mesh", "x=4"}).status, 1);
    }
};

QTEST_GUILESS_MAIN(MultiplyCommandTest)
#include "multiply_test.moc"
