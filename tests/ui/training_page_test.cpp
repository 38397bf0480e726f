#include "tests/ui/support/driver.h"
#include "ui/pictures/training/timeline_picture.h"
#include "ui/pictures/training/zero_picture.h"
#include "ui/widgets/table_view.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

bool statusSays(Driver& user, const char* words)
{
    return user.workspace().currentPage().status().contains(QString::fromUtf8(words));
}

} // namespace

class TrainingPageTest : public QObject {
    Q_OBJECT

private slots:
    void aMistakeKeepsTheJobFromBeforeTheTyping()
    {
        Driver user;
        user.trigger("Training");
        auto& degrees = user.find<QLineEdit>("Degrees");
        user.type("Degrees", "dp=8");
        QTest::keyClicks(&degrees, ", tp=3");
        user.settle();
        QVERIFY2(user.label("Field error").endsWith("still show dp=2, tp=8, pp=4."),
                 qPrintable(user.label("Field error")));
        QVERIFY(user.workspace().currentPage().table()->count > 0);
    }
    void badDegreesKeepTheLastGoodPicture()
    {
        Driver user;
        user.trigger("Training");
        user.pick("Training step", TimelinePicture::itemOf(2));
        QCOMPARE(user.document().viewpoint().rank, 32);
        user.type("Degrees", "tp=16");
        QVERIFY(user.label("Field error").contains("does not divide the 8 KV heads"));
        QVERIFY(user.find<Canvas>("Training step").picture());
        user.type("Degrees", "dp=3, pp=2");
        QVERIFY(statusSays(user, "6 devices"));
    }

    void overviewDrawsTheRowThatWasClicked()
    {
        Driver user;
        user.trigger("Training");
        auto& table = user.find<TableView>("What fits");
        const auto cells = table.rows().cells(0);
        table.scrollToTop();
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, {20, 8});
        user.settle();
        QVERIFY(user.field("Degrees").startsWith(QString::fromStdString("dp=" + cells[0] + ",")));
        user.trigger("Overview");
        QVERIFY2(statusSays(user, ("tp " + cells[2] + " × pp " + cells[3]).c_str()),
                 qPrintable(user.workspace().currentPage().status()));
    }

    void aZeroCollectiveOpensOnRedistribute()
    {
        Driver user;
        user.trigger("Training");
        user.type("Degrees", "dp=4");
        user.document().player().seek(1);
        user.pick("Training step", ZeroPicture::stageCount + 3);
        QCOMPARE(user.document().viewpoint().page, "redistribute");
        QVERIFY(user.label("Sentence").size() > 0 && user.document().shownTensor().name == "weights");
    }

    void aSceneKeepsTheStep()
    {
        const Viewpoint viewpoint{.page = "training",
                                  .training = {.model = "7B",
                                               .degrees = "dp=4",
                                               .zero = 2,
                                               .schedule = ScheduleKind::ZeroBubble,
                                               .recompute = false},
                                  .showsTimeline = true};
        const Scene scene = parseScene(sceneText({.slides = {{.viewpoint = viewpoint}}}));
        QVERIFY(scene.slides[0].viewpoint.training == viewpoint.training && scene.slides[0].viewpoint.showsTimeline);
    }

    void aStepComesInEveryFormat()
    {
        const Scratch scratch;
        for (const std::string degrees : {"pp=2", "dp=2"}) {
            for (const char* suffix : {".png", ".svg", ".pdf", ".gif", ".csv"})
                QCOMPARE(runProgram({"render", "toy", "--page", "training", "--degrees", degrees, "--size", "960x540",
                                     "-o", scratch.path(degrees + suffix).string()})
                             .status,
                         0);
        }
        QVERIFY(readText(scratch.path("pp=2.svg")).find("Bubble 20%") != std::string::npos);
        QVERIFY(readText(scratch.path("dp=2.svg")).find("ZeRO 3") != std::string::npos);
        QVERIFY(readText(scratch.path("pp=2.csv")).find("Between hosts") != std::string::npos);
    }
};

QTEST_MAIN(TrainingPageTest)
#include "training_page_test.moc"
