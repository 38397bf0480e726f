#include "tests/support/support.h"

#include <QRegularExpression>

#include <algorithm>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// A folder may include only itself and those before it. docs/architecture.md says what each holds.
const QStringList folders{"core/base",       "core/layout",     "core/notation", "core/plan",    "core/product",
                          "core/formats",    "core/checkpoint", "core/family",   "core/model",   "core/targets",
                          "core/frameworks", "core/pairing",    "core/check",    "core/convert", "core/training",
                          "core/graph",      "core/report",     "core/scene",    "ui/text",      "ui/theme",
                          "ui/pictures",     "ui/document",     "ui/export",     "ui/widgets",   "ui/charts",
                          "ui/pages",        "ui/workspace",    "ui/lessons",    "ui/window",    "app"};

qsizetype placeOf(const QString& path)
{
    return std::ranges::find_if(
               folders,
               [&](const QString& folder) { return path.startsWith(folder + '/') || path.startsWith(folder + '.'); })
           - folders.begin();
}

/// Why `file` may not include `header`, or nothing.
QString objection(const QString& file, const QString& header)
{
    const bool mayUseQt = file.startsWith("ui/") || file.startsWith("app/desktop/");
    if (!mayUseQt && (header.startsWith('Q') || header.startsWith("ui/") || header.startsWith("app/desktop/")))
        return "it must build without Qt";
    if (header.startsWith("qcustomplot") && !file.startsWith("ui/charts/"))
        return "only ui/charts uses QCustomPlot";
    if (header.startsWith("CLI/") && file != "app/main.cpp")
        return "only app/main.cpp uses CLI11";
    if (placeOf(header) < folders.size() && placeOf(header) > placeOf(file))
        return "that folder comes later";
    return {};
}

} // namespace

class IncludesTest : public QObject {
    Q_OBJECT

private slots:
    void foldersIncludeOnlyEarlierOnes()
    {
        const QRegularExpression include("#include [\"<](.*)[\">]");
        QStringList broken;
        for (const char* top : {"core", "ui", "app"}) {
            for (const auto& entry : std::filesystem::recursive_directory_iterator(sourcePath(top))) {
                const QString file = entry.path().lexically_relative(sourcePath("")).c_str();
                if (!file.endsWith(".h") && !file.endsWith(".cpp"))
                    continue;
                QVERIFY2(placeOf(file) < folders.size(), qPrintable(file + " is in no known folder"));
                for (const auto& match : include.globalMatch(QString::fromStdString(readText(entry.path())))) {
                    if (const QString reason = objection(file, match.captured(1)); !reason.isEmpty())
                        broken << QString("%1 includes %2, but %3").arg(file, match.captured(1), reason);
                }
            }
        }
        QVERIFY2(broken.isEmpty(), qPrintable(broken.join('\n')));
    }

    void objectsToAWrongInclude()
    {
        QCOMPARE(objection("core/check/check.cpp", "core/checkpoint/checkpoint.h"), "");
        QCOMPARE(objection("core/checkpoint/values.cpp", "core/check/check.h"), "that folder comes later");
        QCOMPARE(objection("app/info.cpp", "QString"), "it must build without Qt");
    }
};

QTEST_APPLESS_MAIN(IncludesTest)
#include "includes_test.moc"
