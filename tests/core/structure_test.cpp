#include "core/model/sharded_model.h"
#include "tests/support/support.h"

#include <QRegularExpression>

#include <algorithm>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// A folder may include only itself and those before it. docs/architecture.md says what each holds.
const QStringList folders{"core/base",
                          "core/layout",
                          "core/notation",
                          "core/plan",
                          "core/product",
                          "core/formats",
                          "core/checkpoint",
                          "core/family",
                          "core/model",
                          "core/targets",
                          "core/frameworks",
                          "core/pairing",
                          "core/check",
                          "core/convert",
                          "core/repair",
                          "core/training",
                          "core/graph",
                          "core/report",
                          "core/scene",
                          "ui/text",
                          "ui/theme",
                          "ui/pictures",
                          "ui/document",
                          "ui/export",
                          "ui/widgets",
                          "ui/charts",
                          "ui/pages",
                          "ui/workspace",
                          "ui/lessons",
                          "ui/window",
                          "app"};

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
    // A framework's readers are reached only through their row in the table of formats.
    const QString framework = header.section('/', 0, 2) + '/';
    if (header.startsWith("core/frameworks/") && header.count('/') > 2 && framework != "core/frameworks/mindspore/"
        && !file.startsWith(framework) && file != "core/frameworks/checkpoint_formats.cpp")
        return "only the table of formats knows a framework";
    if (placeOf(header) < folders.size() && placeOf(header) > placeOf(file))
        return "that folder comes later";
    return {};
}

/// Every file of the program, by its path within the repository.
std::map<QString, QString> programSources()
{
    std::map<QString, QString> sources;
    for (const char* top : {"core", "ui", "app"}) {
        for (const auto& entry : std::filesystem::recursive_directory_iterator(sourcePath(top))) {
            const QString file = entry.path().lexically_relative(sourcePath("")).c_str();
            if (file.endsWith(".h") || file.endsWith(".cpp"))
                sources[file] = QString::fromStdString(readText(entry.path()));
        }
    }
    return sources;
}

/// Matches code that searches or compares a sentence, or the path that names a target.
const QRegularExpression testOfWording("\\b(message|remedy|note|title|sentence|tensorSource)(\\(\\))?"
                                       "(\\.(starts_?[wW]ith|ends_?[wW]ith|section)\\(|\\.contains\\(\"|\\.find\\([^']|"
                                       " [=!]= \"[^\"])|\\.path [=!]= \"[^\"]");

template <typename Model>
constexpr bool hasOldMarks = requires(Model model) { model.foreign; } || requires(Model model) { model.devicesKnown; };
static_assert(!hasOldMarks<ShardedModel>, "Provenance alone says how layouts are known");

} // namespace

class StructureTest : public QObject {
    Q_OBJECT

private slots:
    void foldersIncludeOnlyEarlierOnes()
    {
        const QRegularExpression include("#include [\"<](.*)[\">]");
        QStringList broken;
        for (const auto& [file, text] : programSources()) {
            QVERIFY2(placeOf(file) < folders.size(), qPrintable(file + " is in no known folder"));
            for (const auto& match : include.globalMatch(text)) {
                if (const QString reason = objection(file, match.captured(1)); !reason.isEmpty())
                    broken << QString("%1 includes %2, but %3").arg(file, match.captured(1), reason);
            }
        }
        QVERIFY2(broken.isEmpty(), qPrintable(broken.join('\n')));
    }

    void noCodeTestsTheWordingOfASentence()
    {
        QVERIFY(testOfWording.match("finding.remedy.starts_with(command)").hasMatch());
        for (const auto& [file, text] : programSources()) {
            // Old scenes kept some facts only in sentences.
            const QRegularExpressionMatch match = testOfWording.match(text);
            QVERIFY2(!match.hasMatch() || file == "core/scene/model_json.cpp",
                     qPrintable(file + ": " + match.captured()));
        }
    }

    void objectsToAWrongInclude()
    {
        QCOMPARE(objection("core/check/check.cpp", "core/checkpoint/checkpoint.h"), "");
        QCOMPARE(objection("core/checkpoint/values.cpp", "core/check/check.h"), "that folder comes later");
        QCOMPARE(objection("core/frameworks/frameworks.cpp", "core/pairing/forms.h"), "that folder comes later");
        QCOMPARE(objection("core/check/verify.cpp", "core/frameworks/pytorch/readers.h"),
                 "only the table of formats knows a framework");
        QCOMPARE(objection("app/info.cpp", "QString"), "it must build without Qt");
    }
};

QTEST_APPLESS_MAIN(StructureTest)
#include "structure_test.moc"
