#include "core/base/dtype.h"
#include "core/base/json_reader.h"
#include "core/base/json_writer.h"
#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <csignal>
#include <fcntl.h>
#include <thread>
#include <unistd.h>

using namespace shardscope;
using namespace shardscope::test;

class BaseTest : public QObject {
    Q_OBJECT

private slots:
    void writesJsonPieceByPiece()
    {
        std::string text;
        JsonWriter json([&](std::string_view piece) { text += piece; });
        json.beginObject()
            .members({{"a\n", "x["}})
            .key("b")
            .beginList()
            .numbers(Shape{1, -2})
            .numbers({})
            .value(":")
            .end();
        json.list("c", std::array{1, 2}, [](int number) { return Json{{"n", number}}; }).end();
        // NOLINTNEXTLINE(modernize-raw-string-literal): moc cannot read this text as a raw string.
        QCOMPARE(text, "{\"a\\n\":\"x[\",\"b\":[[1,-2],[],\":\"],\"c\":[{\"n\":1},{\"n\":2}]}");
    }

    void recoversToOneObject()
    {
        // A short answer has not been sent yet, and is dropped. A long one can only be finished.
        for (const Index count : {3, 100'000}) {
            std::string text;
            JsonWriter json([&](std::string_view piece) { text += piece; });
            json.beginObject().key("ranks").beginList().numbers(Shape(count, 7)).beginObject().key("half");
            json.recover().key("findings").number(1).end();
            const Json answer = parseJson(text);
            QCOMPARE(answer["findings"].get<int>(), 1);
            QCOMPARE(answer.contains("ranks"), count > 3);
        }
    }

    void keepsPythonsNumbersInJson()
    {
        const std::string text = "{\n  \"a\": [\n    -Infinity,\n    NaN\n  ],\n  \"b\": \"\\\" Infinity\"\n}\n";
        QCOMPARE(pythonJsonText(parsePythonJson(text)), text);
        QVERIFY(parsePythonJson(text)["b"] == "\" Infinity");
    }

    void waitsForAFileUnderALease()
    {
        const Scratch scratch;
        const Path path = scratch.write("leased", "bytes");
        const int holder = ::open(path.c_str(), O_RDWR);
        std::signal(SIGIO, SIG_IGN);
        if (::fcntl(holder, F_SETLEASE, F_WRLCK) != 0)
            QSKIP("this disk has no leases");
        const std::jthread server([holder](const std::stop_token& stop) {
            while (!stop.stop_requested() && ::fcntl(holder, F_GETLEASE) == F_WRLCK)
                std::this_thread::yield();
            ::close(holder);
        });
        QCOMPARE(InputFile(path).readAll(10), "bytes");
    }

    void aFolderThatCannotBeFlushedIsAnError()
    {
        QCOMPARE(errorOf([] { flushFolder(Scratch().path("gone")); }).code, "file-unwritable");
    }

    void writesFiguresForPeople()
    {
        QCOMPARE(numberText(1048576), "1,048,576");
        QCOMPARE(numberText(-100), "-100");
        QCOMPARE(bytesText(1536), "1.5 KiB");
        QCOMPARE(bytesText(1000), "1000 B");
        QCOMPARE(fractionText(6, 16), "3/8");
        QCOMPARE(fractionText(0, 16), "0");
        QCOMPARE(ranksText(Shape{4, 5, 6, 7, 8}), "4-8");
    }

    void escapesControlCharactersOnly() { QCOMPARE(printable("a\x1b[2J\n\xc2\x9b权重"), "a\\x1b[2J\\x0a\\x9b权重"); }

    void knowsTypesInAnyCase()
    {
        QCOMPARE(parseDType("BFloat16").bytes, 2);
        QCOMPARE(errorOf([] { parseDType(""); }).code, "dtype-unknown");
    }

    void namesWhatIsWrongWithAFile()
    {
        const Scratch scratch;
        QCOMPARE(errorOf([&] { readText(scratch.path("none")); }).message, "cannot be read: No such file or directory");
        QCOMPARE(errorOf([&] { readText(scratch.path()); }).message, "is a folder, not a file");
        const InputFile file(scratch.write("shrinks", "12345678"));
        std::filesystem::resize_file(file.path(), 3);
        QCOMPARE(errorOf([&] { file.readAll(100); }).code, "file-truncated");
        QCOMPARE(errorOf([&] { file.readAll(7); }).code, "limit-exceeded");
    }

    void leavesTheOldFileUntilCommit()
    {
        const Scratch scratch;
        const Path path = scratch.write("out", "old");
        AtomicFile(path).append("new");
        QCOMPARE(readText(path), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
    }

    void refusesDeepJson()
    {
        QCOMPARE(errorOf([] { parseJson(std::string(100000, '[')); }).code, "limit-exceeded");
        QCOMPARE(parseJson('"' + std::string(100, '[') + '"').get<std::string>().size(), 100);
    }

    void naturalOrderIsStrictAndNumeric()
    {
        const std::vector<std::string> names{"",   "a",   "a.",  "a0",   "a1",  "a1.x", "a1b",
                                             "a2", "a01", "a10", "a10b", "a11", "ab",   "\xc3\xa9"};
        for (std::size_t left = 0; left < names.size(); ++left) {
            for (std::size_t right = 0; right < names.size(); ++right)
                QVERIFY2(naturalLess(names[left], names[right]) == (left < right),
                         (names[left] + " " + names[right]).c_str());
        }
    }

    void sortsByNameAsAStableSortDoes()
    {
        struct Item {
            std::string name;
            Index number;
            bool operator==(const Item&) const = default;
        };
        const std::vector<std::string> pieces{
            "model.layers.", ".", "0", "1", "9", "10", "a", "/", "\xff", std::string(1, '\0'), std::string(254, '7')};
        QCOMPARE(checkProperty(300,
                               [&] {
                                   std::vector<Item> items(pick(0, 40));
                                   for (Item& item : items) {
                                       item.number = &item - items.data();
                                       for (Index count = pick(0, 5); count > 0; --count)
                                           item.name += pieces[pick(0, std::ssize(pieces) - 1)];
                                   }
                                   std::vector<Item> expected = items;
                                   std::ranges::stable_sort(expected, naturalLess, &Item::name);
                                   sortByName(items);
                                   require(items == expected, "another order");
                               }),
                 "");
    }

    void keepsVisitsAndSkipsJson()
    {
        std::string visited;
        const auto useOf = [](JsonPath path, bool) {
            return path[0] == "skip"                        ? JsonUse::Skip
                   : path[0] == "visit" && path.size() == 2 ? JsonUse::Visit
                                                            : JsonUse::Keep;
        };
        const auto visit = [&](JsonPath path, const Json& value) { visited += path[1] + '=' + jsonText(value) + ' '; };
        const Json kept =
            readJson(R"({"skip": [{"a": []}], "visit": [1, {"b": [2]}, []], "keep": {"c": [3, {}]}})", {useOf, visit});
        QCOMPARE(jsonText(kept), R"({"keep":{"c":[3,{}]},"visit":[]})");
        QCOMPARE(visited, R"(0=1 1={"b":[2]} 2=[] )");

        std::string tooLong = "[0";
        for (Index entry = 0; entry < limits::entries; ++entry)
            tooLong += ",0";
        QCOMPARE(errorOf([&] { readJson(R"({"keep": )" + tooLong, {useOf, visit}); }).code, "limit-exceeded");
        QCOMPARE(jsonText(readJson(R"({"skip": )" + tooLong + "]}", {useOf, visit})), "{}");
    }
};

QTEST_APPLESS_MAIN(BaseTest)
#include "base_test.moc"
