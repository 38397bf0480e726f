#include "tests/support/shell.h"

#include <QRegularExpression>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// A `$ ` line of a console block, and the output that the page shows below it.
struct Example {
    QString command;
    QStringList shown;
};

QString readPage(const Path& page)
{
    return QString::fromStdString(readText(page));
}

std::vector<Example> examplesIn(const Path& page)
{
    std::vector<Example> examples;
    bool inBlock = false;
    for (const QString& indented : readPage(page).split('\n')) {
        const QString line = indented.trimmed();
        if (line.startsWith("```"))
            inBlock = line == "```console";
        else if (inBlock && line.startsWith("$ "))
            examples.push_back({line.mid(2)});
        else if (inBlock && !examples.empty() && examples.back().command.endsWith('\\'))
            examples.back().command += '\n' + line;
        else if (inBlock && !examples.empty() && !line.isEmpty())
            examples.back().shown << line;
    }
    return examples;
}

/// The first shown line that the output lacks. Spacing is free, and an ellipsis stands for anything.
QString firstMissing(const QStringList& shown, const QString& output)
{
    const QString all = output.simplified();
    qsizetype from = 0;
    for (const QString& line : shown) {
        for (const QString& part : line.split(QRegularExpression("…|\\.\\.\\."))) {
            from = all.indexOf(part.simplified(), from);
            if (from < 0)
                return line;
            from += part.simplified().size();
        }
    }
    return {};
}

QStringList matches(const std::string& text, const QString& pattern)
{
    QStringList found;
    const QRegularExpression expression(pattern, QRegularExpression::MultilineOption);
    for (const QRegularExpressionMatch& match : expression.globalMatch(QString::fromStdString(text)))
        found << match.captured(1);
    return found;
}

} // namespace

class ManualTest : public QObject {
    Q_OBJECT

private slots:
    void commandsDoWhatThePageShows_data()
    {
        QTest::addColumn<QString>("page");
        QTest::newRow("README.md") << "README.md";
        for (const auto& entry : std::filesystem::directory_iterator(sourcePath("docs"))) {
            if (entry.path().extension() == ".md")
                QTest::newRow(entry.path().filename().c_str()) << QString("docs/") + entry.path().filename().c_str();
        }
    }

    void commandsDoWhatThePageShows()
    {
        QFETCH(const QString, page);
        // A copy, so that what the commands write stays out of the checkout.
        const Scratch scratch;
        for (const char* folder : {"resources", "docs", "tests/data"}) {
            std::filesystem::create_directories(scratch.path(folder));
            std::filesystem::copy(sourcePath(folder), scratch.path(folder), std::filesystem::copy_options::recursive);
        }
        for (const auto& [command, shown] : examplesIn(sourcePath(page.toStdString()))) {
            QVERIFY2(!command.startsWith("./dev"), "a console block cannot build; use an sh block");
            const Run run = runShell("exec 2>&1\n" + command.toStdString(), scratch.path());
            const QString output = QString::fromStdString(run.output);
            const QString report = command + " gave:\n" + output.left(2000);
            const bool meantToFail = command.contains("broken") || shown.join(' ').contains("error");
            QVERIFY2(run.status == 0 || (run.status == 1 && meantToFail), qUtf8Printable(report));
            const QString missing = firstMissing(shown, output);
            QVERIFY2(missing.isEmpty(), qUtf8Printable("no line \"" + missing + "\" where " + report));
        }
    }

    void namesEverySubcommandAndOption()
    {
        const std::string help = runProgram({"--help"}).output;
        const QStringList subcommands = matches(help.substr(help.find("Subcommands:")), "^  ([a-z]+) ");
        QVERIFY(subcommands.contains("slices"));
        QStringList names = matches(help, "(--[a-z-]+)");
        for (const QString& subcommand : subcommands)
            names << "shardscope " + subcommand
                  << matches(runProgram({subcommand.toStdString(), "--help"}).output, "(--[a-z-]+)");
        for (const char* page : {"docs/command-line.md", "packaging/shardscope.1.in"}) {
            const QString text = readPage(sourcePath(page)).replace("\\-", "-").replace("\\ ", " ");
            for (const QString& name : names)
                QVERIFY2(text.contains(name), qUtf8Printable(page + (" lacks " + name)));
        }
    }
};

QTEST_GUILESS_MAIN(ManualTest)
#include "manual_test.moc"
