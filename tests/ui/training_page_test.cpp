#include "tests/ui/support/driver.h"
#include "ui/pictures/training/timeline_picture.h"
#include "ui/pictures/training/zero_picture.h"
#include "ui/widgets/table_view.h"
#include <QSpinBox>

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
        user.click("Table");
        auto& table = user.find<TableView>("What fits");
        const auto cells = table.rows().cells(0);
        table.scrollToTop();
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, {20, 8});
        user.settle();
        QVERIFY(user.field("Degrees").startsWith(QString::fromStdString("dp=" + cells[0] + ",")));
        user.trigger("Overview");
        QVERIFY2(
            statusSays(user, Degrees{std::stol(cells[0]), std::stol(cells[1]), std::stol(cells[2]), std::stol(cells[3])}
                                 .text()
                                 .c_str()),
            qPrintable(user.workspace().currentPage().status()));
    }

    void aPointOfThePlotBecomesTheJob()
    {
        Driver user;
        user.trigger("Training");
        const auto cells = user.workspace().currentPage().table()->cells(0);
        user.pick("Memory against time", 0);
        QVERIFY(user.field("Degrees").startsWith(QString::fromStdString("dp=" + cells[0] + ",")));
        QCOMPARE(user.workspace().currentPage().table()->cells(0), cells);
    }

    void steppersGoThroughTheUsefulDegrees()
    {
        Driver user;
        user.trigger("Training");
        user.type("Degrees", "dp=6, tp=8, replicas=2");
        const auto step = [&](const char* name, Qt::Key key) {
            QTest::keyClick(&user.find<QSpinBox>(name), key);
            user.settle();
        };
        // The model has 8 KV heads.
        step("tp", Qt::Key_Up);
        step("tp", Qt::Key_Down);
        step("dp", Qt::Key_Up);
        QCOMPARE(user.field("Degrees"), "dp=8, tp=4, pp=1, replicas=2");
        QVERIFY(statusSays(user, "32 devices"));
    }

    void aJobSetsTheDevicesMemory()
    {
        Driver user;
        user.open({user.scratch().write("run.yaml", "use_legacy: False\ncontext: {max_device_memory: 58GB}\nmodel: "
                                                    "{model_config: {model_type: qwen3, num_layers: 2}}")});
        user.trigger("Training");
        QCOMPARE(user.field("Memory"), "58 GiB");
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
                                  .cluster = {.compute = 100},
                                  .training = {.model = "7B",
                                               .degrees = "dp=4",
                                               .zero = 2,
                                               .schedule = ScheduleKind::ZeroBubble,
                                               .recompute = false,
                                               .trainer = "fsdp",
                                               .recomputedLayers = 2,
                                               .selectiveRecompute = true,
                                               .lora = 4,
                                               .sequencePieces = 2,
                                               .endsAreLayers = true},
                                  .showsTimeline = true,
                                  .showsFitTable = true};
        const Scene scene = parseScene(sceneText({.slides = {{.viewpoint = viewpoint}}}));
        QVERIFY(scene.slides[0].viewpoint.training == viewpoint.training && scene.slides[0].viewpoint.showsTimeline);
        QVERIFY(scene.slides[0].viewpoint.cluster == viewpoint.cluster && scene.slides[0].viewpoint.showsFitTable);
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
