#include "tests/support/folders.h"
#include "tests/support/job.h"
#include "tests/ui/support/driver.h"
#include "ui/charts/bar_chart.h"
#include "ui/pictures/overview/key_figures.h"
#include "ui/text.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/table_view.h"

#include <QAbstractItemModelTester>
#include <QDialog>
#include <QHeaderView>
#include <QPushButton>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// Two stages of 2 × 2 devices, and a target of two devices that lacks the optimizer's state.
Sources writeJob(const Scratch& scratch)
{
    const MindSporeLayout rows = flatLayout({2, 2}, {0, -1});
    return {scratch.write("source.json", strategyJson({{"h.0.w", rows, {16, 16}},
                                                       {"adam_m.h.0.w", rows, {16, 16}},
                                                       {"h.1.w", rows, {32, 16}, 1},
                                                       {"<b>norm", flatLayout({4}, {-1}), {16}, 1}},
                                                      true)),
            scratch.write("target.json", strategyJson({{"h.0.w", flatLayout({2}, {-1, 0}), {16, 16}},
                                                       {"h.1.w", flatLayout({2}, {0, -1}), {32, 16}},
                                                       {"<b>norm", flatLayout({2}, {-1}), {16}}}))};
}

QString column(const TableView& view, int index)
{
    QStringList cells;
    for (int row = 0; row < view.model()->rowCount(); ++row)
        cells << view.model()->index(row, index).data().toString();
    return cells.join(" | ");
}

void clickRow(Driver& driver, TableView& view, int row)
{
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(view.model()->index(row, 0)).center());
    driver.settle();
}

void show(Driver& driver, const std::string& page)
{
    driver.document().showPage(page);
    driver.settle();
}

void whatIf(Driver& driver, const QString& target)
{
    driver.type("Target, or what if", target);
    driver.click("Compare");
}

} // namespace

class ModelPagesTest : public QObject {
    Q_OBJECT

private slots:
    void convertsFromAnyPage()
    {
        Driver driver;
        driver.open({dataPath("trainers/zero2/checkpoint")});
        driver.trigger("Convert weights");
        QCOMPARE(driver.document().viewpoint().page, "convert");
        QVERIFY(driver.window().findChild<QDialog*>("Convert dialog") == nullptr);
        driver.trigger("Hugging Face");
        driver.trigger("Overview");
        driver.trigger("Convert weights");
        QVERIFY(driver.find<QDialog>("Convert dialog").isVisible());
    }

    void convertsAndVerifies()
    {
        Driver driver;
        driver.open({dataPath("runs/train")});
        QCOMPARE(driver.document().viewpoint().page, "overview");
        driver.open({dataPath("runs/train"), dataPath("runs/serve/strategy")});
        QCOMPARE(driver.document().viewpoint().page, "convert");
        const Path out = driver.scratch().path("out");
        const auto report = [&](const char* dialog) {
            return static_cast<Inspector*>(driver.find<QDialog>(dialog).findChild<QFrame*>("panel"))->text();
        };

        driver.click("Convert…");
        driver.type("Write to this new folder", qtPath(dataPath("runs/train/out")));
        QVERIFY(report("Convert dialog").contains("inputs are never changed"));
        QVERIFY(!driver.find<QPushButton>("Convert").isEnabled());
        driver.type("Write to this new folder", qtPath(out));
        QVERIFY(report("Convert dialog").contains("2 rank folders") && !std::filesystem::exists(out));
        driver.click("Convert");
        QVERIFY(report("Convert dialog").contains("equals the source bit for bit"));
        QVERIFY(std::ranges::includes(tensorsIn(out), tensorsIn(dataPath("runs/serve"))));
        driver.click("Close");

        driver.click("Verify…");
        driver.type("The converted weights", qtPath(out));
        driver.click("Verify");
        QVERIFY(report("Verify dialog").startsWith("✓ Verified"));
        std::filesystem::remove_all(out / "checkpoint/rank_1");
        driver.click("Verify");
        QVERIFY(report("Verify dialog").startsWith("Not verified"));
    }

    void emptyPagesSayWhatToDo()
    {
        Driver driver;
        show(driver, "overview");
        QVERIFY(driver.find<Canvas>("Overview hint").message().startsWith("Open a strategy"));
        QVERIFY(driver.workspace().currentPage().figure(0).failure.has_value());
        driver.open({writeJob(driver.scratch()).source});
        show(driver, "convert");
        QVERIFY(driver.find<Canvas>("What target ranks read").message().contains("dp=2,tp=8,pp=1"));
    }

    void overviewAddsUpSortsAndSelects()
    {
        Driver driver;
        driver.open(writeJob(driver.scratch()));
        show(driver, "overview");
        driver.click("Tables");
        auto& entries = driver.find<TableView>("Entries");
        const QAbstractItemModelTester tester(entries.model());
        const auto tiles = dynamic_cast<const KeyFigures&>(*driver.find<Canvas>("Key figures").picture()).figures();
        QCOMPARE(tiles[0].value + ' ' + tiles[1].value + ' ' + tiles[4].value, "8 2 1.06 KiB");
        // Scenes of earlier releases may name the charts that this view had.
        QCOMPARE(driver.workspace().figure(0, QStringList{"meshes", "totals", "replicas"}).parts.size(), 1);
        QVERIFY(!driver.workspace().figure(0, QStringList{"memory"}).failure);

        entries.horizontalHeader()->setSortIndicator(7, Qt::DescendingOrder);
        driver.settle();
        QCOMPARE(column(entries, 0), "h.1.w | adam_m.h.0.w | h.0.w | <b>norm");
        clickRow(driver, entries, 3);
        QCOMPARE(driver.document().shownTensor().name, "<b>norm");
        QVERIFY(!entries.model()->index(3, 0).data(Qt::ToolTipRole).toString().contains("<b>"));
        QCOMPARE(driver.workspace().currentPage().table()->count, 4);
        QTest::keyClick(&entries, Qt::Key_Return);
        QCOMPARE(driver.document().viewpoint().page, "layout");
    }

    void overviewListsFilesWithoutParameters()
    {
        Driver driver;
        driver.open({driver.scratch().write("group.pb", groupInfo({0, 2}, {0, 1}))});
        show(driver, "overview");
        QCOMPARE(column(driver.find<TableView>("Entries"), 1), "0, 2 | 0, 1");
    }

    void noHeadingIsClippedInASmallWindow()
    {
        Driver driver;
        driver.open(writeJob(driver.scratch()));
        show(driver, "convert");
        const QHeaderView& header = *driver.find<TableView>("Changes").horizontalHeader();
        QVERIFY(header.count() > 1);
        for (int column = 0; column < header.count(); ++column)
            QCOMPARE_GE(header.sectionSize(column), header.sectionSizeHint(column));
    }

    void convertGroupsChangesAndListsFiles()
    {
        Driver driver;
        driver.open(writeJob(driver.scratch()));
        show(driver, "convert");
        auto& changes = driver.find<TableView>("Changes");
        const QAbstractItemModelTester tester(changes.model());
        QCOMPARE(column(changes, 0), "Other split | Other stage | Other stage | Only in the source");
        QCOMPARE(driver.label("Verdict"), "✓ No errors found");

        driver.pick("What target ranks read", 1);
        QCOMPARE(driver.document().viewpoint().rank, 1);
        for (const char* fact :
             {"ranks 0, 1, 4, 5", "3 files hold the data", "ranks 0, 1, 5", "Instead of rank 5, use\nrank 7"})
            QVERIFY2(driver.facts().contains(fact), qPrintable(driver.facts()));

        driver.document().selectRank(6);
        driver.settle();
        QVERIFY(driver.facts().startsWith("Target rank 0"));

        clickRow(driver, changes, 0);
        QCOMPARE(driver.workspace().figure(0).part("sides")->title, "h.0.w");
        QTest::keyClick(&changes, Qt::Key_Return);
        driver.settle();
        QCOMPARE(driver.document().viewpoint().page, "redistribute");
        QCOMPARE(driver.document().shownTensor().name, "h.0.w");
    }

    void whatIfIsLabelledAsAGuess()
    {
        Driver driver;
        driver.open({writeJob(driver.scratch()).source});
        show(driver, "convert");
        whatIf(driver, "dp=1, tp=4, pp=1");
        QVERIFY(driver.label("Guess").startsWith("A guess"));
        QCOMPARE(driver.document().target()->devices(), 4);
        whatIf(driver, "dp=4,tp=3");
        QVERIFY(column(driver.find<TableView>("Changes"), 0).startsWith("Does not divide"));
        whatIf(driver, "tp=x");
        QVERIFY(driver.message().contains("whole number"));
        QCOMPARE(driver.document().target()->devices(), 24);
    }
};

QTEST_MAIN(ModelPagesTest)
#include "model_pages_test.moc"
