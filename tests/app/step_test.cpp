#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

class StepCommandTest : public QObject {
    Q_OBJECT

private slots:
    void aParameterCountGivesTheStatesOfTheZeroPaper()
    {
        const Json answer = runProgram({"step", "7.5B", "--degrees", "dp=64", "--zero", "1", "--json"}).json();
        const Json& memory = answer["memory"][0];
        QVERIFY(memory["weights"] == 15000000000 && memory["gradients"] == 15000000000);
        QVERIFY(memory["state"] == 1406250000 && memory["activations"].is_null());
        QCOMPARE(jsonText(answer["order"]), R"([[["F",0,0],["B",0,0]]])");
    }

    void theTextHasFormulasAndSaysWhatIsLeftOut()
    {
        const Run run = runProgram({"step", "qwen3-32b", "--degrees", "dp=2,tp=8,pp=4", "--micro-batches", "8"});
        QCOMPARE(run.status, 0);
        for (const char* words :
             {"Bubble 27%", "= 3 / 11", "× 12 bytes", "They leave out", "TFLOP ÷ (50% of 313 TFLOP/s)", "only on H100"})
            QVERIFY2(run.output.find(words) != std::string::npos, words);
    }

    void fitAgreesWithStep()
    {
        const Json first =
            runProgram({"fit", "llama3-70b", "--devices", "64", "--memory", "64GiB", "--batch", "128", "--json"})
                .json()["choices"][0];
        std::string degrees;
        for (const auto& entry : first["degrees"].items())
            degrees += (degrees.empty() ? "" : ",") + entry.key() + "=" + jsonText(entry.value());
        std::vector<std::string> words{"step",
                                       "llama3-70b",
                                       "--degrees",
                                       degrees,
                                       "--zero",
                                       jsonText(first["zero"]),
                                       "--micro-batches",
                                       jsonText(first["micro_batches"]),
                                       "--micro-batch-size",
                                       jsonText(first["micro_batch_size"]),
                                       "--json"};
        if (first["recompute"] != "none")
            words.emplace_back(first["recompute"] == "full" ? "--recompute" : "--selective-recompute");
        const Json step = runProgram(words).json();
        QVERIFY(first["fits"] == true);
        for (const char* key : {"peak", "peak_high", "seconds", "bubble", "between_hosts"})
            QCOMPARE(jsonText(first[key]), jsonText(step[key]));
    }

    void typedRatesReplaceTheDevices()
    {
        const auto answerOf = [](std::vector<std::string> words) {
            words.insert(words.begin(), {"step", "llama3-8b", "--json", "--device", "H100"});
            return runProgram(words).json();
        };
        const Json own = answerOf({});
        const Json typed = answerOf({"--compute", "494.5"});
        QVERIFY(own["device"] == "h100" && own["capacity"] == Index{80} << 30 && typed["device"].is_null());
        QCOMPARE(typed["time"][0]["seconds"].get<double>(), 2 * own["time"][0]["seconds"].get<double>());
    }

    void mistakesHaveTheirExitStatus()
    {
        QCOMPARE(runProgram({"step", "no-such-model"}).status, 1);
        QCOMPARE(runProgram({"step", "toy", "--degrees", "tp=3"}).status, 1);
        QCOMPARE(runProgram({"step", "toy", "--schedule", "fast"}).status, 2);
        QCOMPARE(runProgram({"fit", "toy", "--devices", "8"}).status, 2);
        QCOMPARE(runProgram({"step", "toy", "--trainer", "nemo"}).status, 2);
        QCOMPARE(runProgram({"step", "toy", "--compute", "0"}).status, 2);
        QCOMPARE(runProgram({"step", "7B", "--lora", "8"}).status, 1);
    }
};

QTEST_GUILESS_MAIN(StepCommandTest)
#include "step_test.moc"
