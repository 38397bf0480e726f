#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"
#include "ui/text.h"

#include <QSettings>
#include <QTabBar>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// The current one has a star.
QString tabsOf(Driver& user, const QString& name)
{
    const auto& bar = user.find<QTabBar>(name);
    QStringList titles;
    for (int tab = 0; tab < bar.count(); ++tab)
        titles << bar.tabText(tab) + (tab == bar.currentIndex() ? "*" : "");
    return titles.join(", ");
}

} // namespace

class SubjectsTest : public QObject {
    Q_OBJECT

private slots:
    void eachTabHasOnlyItsOwnPages()
    {
        Driver user;
        QCOMPARE(tabsOf(user, "Page tabs"), "Layer, Training, Layout*, Redistribute, Multiply, Graph");
        user.open(exampleModels().front().sources);
        QCOMPARE(tabsOf(user, "Page tabs"), "Overview*, Layer, Training, Convert, Layout, Redistribute");
        user.trigger("Training");
        QVERIFY2(user.label("Status").contains("train"), qPrintable(user.label("Status")));
        user.open({sourcePath("resources/graphs/PReLU.json")});
        QCOMPARE(tabsOf(user, "Page tabs"), "Graph*");
        user.trigger("Multiply");
        QCOMPARE(tabsOf(user, "Subjects"), "llama/train.json, graphs/PReLU.json, Sandbox*");
        user.trigger("Convert");
        QCOMPARE(tabsOf(user, "Subjects"), "llama/train.json*, graphs/PReLU.json, Sandbox");
    }

    void aLessonLeavesTheRunOpenAndCanBeClosed()
    {
        Driver user;
        user.open(exampleModels().front().sources);
        user.open(lessons().front().sources);
        user.press(Qt::Key_PageDown);
        QCOMPARE(tabsOf(user, "Page tabs"), "Lessons, Slide*, Layout");
        user.trigger("Overview");
        QVERIFY(user.label("Headline").startsWith("Llama"));
        user.trigger("Back");
        QCOMPARE(user.workspace().lesson().index(), 1);
        user.press(Qt::Key_Escape);
        QCOMPARE(tabsOf(user, "Page tabs"), "Lessons*");
        QCOMPARE(user.window().windowTitle(), "Learn – Shardscope[*]");
    }

    void eachTabHasItsOwnUndo()
    {
        Driver user;
        user.type("Split", "(None, tp)");
        user.open(exampleModels().front().sources);
        QCOMPARE(tabsOf(user, "Subjects"), "llama/train.json*, Sandbox •");
        QVERIFY(!user.find<QAction>("Undo").isEnabled());
        user.trigger("Next tab");
        user.trigger("Undo");
        QCOMPARE(user.field("Split"), "(tp, None)");
    }

    void backAndForwardRetraceJumps()
    {
        Driver user;
        QVERIFY(!user.find<QAction>("Back").isEnabled());
        user.trigger("Multiply");
        user.click("Watch hop by hop");
        const QString jumpedTo = user.field("From");
        user.trigger("Back");
        QCOMPARE(user.document().viewpoint().page, "multiply");
        user.trigger("Back");
        QCOMPARE(user.field("Tensor"), "bf16[8192, 4096]");
        user.trigger("Forward");
        user.trigger("Forward");
        QCOMPARE(user.field("From"), jumpedTo);
        QVERIFY(!user.find<QAction>("Forward").isEnabled());
    }

    void everyTabCloses()
    {
        Driver user;
        user.trigger("Learn");
        for (int time = 0; time < 2; ++time)
            user.open(exampleModels().front().sources);
        QCOMPARE(tabsOf(user, "Subjects"), "llama/train.json*, Sandbox, Learn");
        user.click("Close Sandbox");
        user.trigger("Close tab");
        QCOMPARE(tabsOf(user, "Subjects"), "Learn*");
        user.trigger("Close tab");
        QCOMPARE(tabsOf(user, "Subjects"), "Welcome*");
        QVERIFY(!user.find<QAction>("Back").isEnabled());
    }

    void aFileThatCannotBeReadLeavesNoTab()
    {
        Driver user;
        user.open({user.scratch().write("graph.json", R"({"shardscope_graph": 1, "operators": 3})")});
        QCOMPARE(tabsOf(user, "Subjects"), "Sandbox*");
        QVERIFY(user.message().contains("graph.json"));
    }

    void aLaterStartBringsBackEveryTab()
    {
        Driver user;
        user.open(exampleModels().front().sources);
        user.trigger("Redistribute");
        user.document().selectParameter("lm_head.weight");
        user.document().selectRank(5);
        const Viewpoint viewpoint = user.document().viewpoint();
        const Sources sources = user.document().sources();
        const Path lesson = user.scratch().write(
            "lesson.json", R"({"shardscope_scene": 1, "title": "Mine", "slides": [{}, {"caption": "here"}]})");
        user.open({lesson});
        user.press(Qt::Key_PageDown);

        user.restart();
        QCOMPARE(tabsOf(user, "Subjects"), "llama/train.json, Mine*, Sandbox");
        QCOMPARE(user.document().caption(), "here");
        std::filesystem::remove(lesson);
        user.restart();
        user.settle();
        QCOMPARE(tabsOf(user, "Subjects"), "llama/train.json*, Sandbox");
        QVERIFY(user.message().contains("lesson.json"));
        QVERIFY(user.document().viewpoint() == viewpoint && user.document().sources() == sources);
        QCOMPARE(user.document().shownTensor().name, "lm_head.weight");
    }

    void theLastVisitOfRelease02IsResumed()
    {
        const Driver user;
        QSettings().setValue("last/files", QStringList{"bundled:lessons/01-one-matrix.json", "", "", "", ""});
        QSettings().setValue("last/slide", 2);
        const MainWindow later(storedVisits());
        later.document().jobs().wait();
        QVERIFY(later.subject().kind() == SubjectKind::Learn);
        QCOMPARE(later.workspace().lesson().index(), 2);
    }
};

QTEST_MAIN(SubjectsTest)
#include "subjects_test.moc"
