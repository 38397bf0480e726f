#include "core/base/dtype.h"
#include "core/base/text.h"
#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

class BaseTest : public QObject {
    Q_OBJECT

private slots:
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
};

QTEST_APPLESS_MAIN(BaseTest)
#include "base_test.moc"
