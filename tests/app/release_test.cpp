#include "tests/support/folders.h"
#include "tests/support/job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// The first place where `actual` breaks the released answer, or nothing. Objects may gain keys, and "…" stands for
/// any sentence.
std::string firstBreak(const Json& released, const Json& actual, const std::string& place)
{
    const bool sameContainer = released.is_structured() && released.type() == actual.type()
                               && (released.is_object() || released.size() == actual.size());
    if (!sameContainer)
        return released == actual || (released == "…" && actual.is_string())
                   ? ""
                   : fmt::format("{} was {}, and is now {}", place, jsonText(released), jsonText(actual));
    for (const auto& [key, value] : released.items()) {
        if (released.is_object() && !actual.contains(key))
            return fmt::format("{}.{} is gone", place, key);
        const Json& own = released.is_object() ? actual[key] : actual[std::stoul(key)];
        if (std::string broken = firstBreak(value, own, fmt::format("{}.{}", place, key)); !broken.empty())
            return broken;
    }
    return {};
}

/// Findings of equal severity come in no promised order.
Json withSortedFindings(Json answer)
{
    if (answer.contains("findings"))
        std::ranges::stable_sort(answer["findings"].get_ref<Json::array_t&>(), {}, [](const Json& finding) {
            return jsonText({finding["code"], finding["parameters"]});
        });
    return answer;
}

std::string replaced(const std::string& text, const std::string& from, const std::string& to)
{
    return QByteArray::fromStdString(text).replace(from.c_str(), to.c_str()).toStdString();
}

} // namespace

/// Programs that were written against a release keep working, and its files open. A pinned answer changes only with
/// an entry in the changelog.
class ReleaseTest : public QObject {
    Q_OBJECT

private slots:
    void givesTheReleasedAnswers_data()
    {
        QTest::addColumn<QString>("answers");
        QTest::newRow("0.1") << "release-0.1/answers.jsonl";
        QTest::newRow("0.2") << "release-0.2/answers.jsonl";
    }

    void givesTheReleasedAnswers()
    {
        QFETCH(const QString, answers);
        const Scratch scratch;
        const std::string output = scratch.path("out");
        std::string breaks;
        for (const Json& record : readJsonLines(dataPath(answers.toStdString()))) {
            std::vector<std::string> arguments = record["args"];
            const std::string command = fmt::format("{}", fmt::join(arguments, " "));
            for (std::string& argument : arguments)
                argument = replaced(argument, "OUTPUT", output);
            const Run run = runProgram(arguments, dataPath(""));
            const std::string text = replaced(run.output, output, "OUTPUT");
            const Json answer = text.empty() ? Json() : parseJson(text);
            for (const std::string& broken :
                 {firstBreak(record["status"], run.status, "status"),
                  firstBreak(withSortedFindings(record["answer"]), withSortedFindings(answer), "answer")})
                breaks += broken.empty() ? "" : fmt::format("{}: {}\n", command, broken);
        }
        QVERIFY2(breaks.empty(), breaks.c_str());
    }

    void opensTheCheckpointsThatAReleaseWrote()
    {
        const Path original = dataPath("qwen3/hf");
        for (const char* name : {"ranks", "ranks-ckpt", "merged", "unified", "unified-ckpt/model.ckpt", "hf"}) {
            const Scratch scratch;
            const Run run = runProgram({"convert", dataPath("release-0.2/outputs") / name, "--config",
                                        original / "config.json", "--target", "hf", "-o", scratch.path("hf")});
            QVERIFY2(run.status == 0, run.output.c_str());
            QCOMPARE(firstDifference(tensorsIn(scratch.path("hf")), tensorsIn(original)), "");
        }
    }

    void noticesABreak()
    {
        const Json released = parseJson(R"({"a": [1, {"b": "…"}]})");
        QCOMPARE(firstBreak(released, parseJson(R"({"a": [1, {"b": "x", "new": 2}]})"), ""), "");
        for (const char* changed : {R"({"a": [2, {"b": "x"}]})", R"({"a": [1, {}]})", R"({"a": [1, {"b": null}]})",
                                    R"({"a": [1, {"b": "x"}, 3]})"})
            QVERIFY2(!firstBreak(released, parseJson(changed), "").empty(), changed);
    }

    /// The values are those that tests/data/runs/record.py gave to MindSpore.
    void readsARealCheckpoint()
    {
        const Scratch scratch;
        for (const auto& [run, name, first, columns] : {std::tuple("runs/train", "up", 1000, 8),
                                                        {"runs/train", "moments.down", 4000, 4},
                                                        {"runs/serve", "up", 1000, 8},
                                                        {"runs/serve", "down", 2000, 4}}) {
            std::vector<float> values;
            for (int row = 0; row < 32 / columns; ++row) {
                for (int column = 0; column < columns; ++column)
                    values.push_back(static_cast<float>(first + 10 * row + column));
            }
            QCOMPARE(runProgram({"extract", dataPath(run), "--param", name, "-o", scratch.path("x.npy")}).status, 0);
            QCOMPARE(readText(scratch.path("x.npy")).substr(128), bytesOf(values));
        }
    }
};

QTEST_GUILESS_MAIN(ReleaseTest)
#include "release_test.moc"
