#include "tests/support/job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <QRegularExpression>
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

/// The list of what was not checked may change. An answer that had errors may find further errors.
Json withoutAdditions(Json answer, const Json& released)
{
    if (released.contains("not_checked"))
        answer["not_checked"].get_ref<Json::array_t&>().resize(released["not_checked"].size(), "");
    const auto hasFinding = [&](const char* key, const Json& value) {
        return std::ranges::any_of(released["findings"], [&](const Json& finding) { return finding[key] == value; });
    };
    if (released.contains("findings") && hasFinding("severity", "error"))
        std::erase_if(answer["findings"].get_ref<Json::array_t&>(), [&](const Json& finding) {
            return finding["severity"] == "error" && !hasFinding("code", finding["code"]);
        });
    return answer;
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

/// Programs that were written against a release keep working. The files in tests/data/release-* never change.
class ReleaseTest : public QObject {
    Q_OBJECT

private slots:
    void givesTheReleasedAnswers()
    {
        const Scratch scratch;
        const std::string output = scratch.path("out");
        std::string breaks;
        for (const Json& record : readJsonLines(dataPath("release-0.1/answers.jsonl"))) {
            std::vector<std::string> arguments = record["args"];
            const std::string command = fmt::format("{}", fmt::join(arguments, " "));
            for (std::string& argument : arguments)
                argument = replaced(argument, "OUTPUT", output);
            const Run run = runProgram(arguments, dataPath(""));
            std::string text = replaced(run.output, output, "OUTPUT");
            // The release numbered a file's axes, which now have their names.
            if (jsonText(record["answer"]).find("ax0") != std::string::npos)
                text = QString::fromStdString(text)
                           .replace(QRegularExpression("\\bdp\\b(?!\":)"), "ax1")
                           .replace(QRegularExpression("\\btp\\b(?!\":)"), "ax0")
                           .toStdString();
            const Json answer = text.empty() ? Json() : parseJson(text);
            for (const std::string& broken :
                 {firstBreak(record["status"], run.status, "status"),
                  firstBreak(withSortedFindings(record["answer"]),
                             withSortedFindings(withoutAdditions(answer, record["answer"])), "answer")})
                breaks += broken.empty() ? "" : fmt::format("{}: {}\n", command, broken);
        }
        QVERIFY2(breaks.empty(), breaks.c_str());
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
