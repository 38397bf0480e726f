#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"

#include <QApplication>
#include <QMessageBox>

using namespace shardscope;
using namespace shardscope::test;

namespace {

const std::string gather =
    R"json("page": "redistribute", "tensor": "[4]", "layout": "x=2 (x)", "target": "x=2 (None)")json";

Path writeLesson(Driver& user, const std::string& slides, const std::string& head = {})
{
    return user.scratch().write("课/lesson.json", R"({"shardscope_scene": 1, "title": "Lesson", )" + head
                                                      + R"("slides": [)" + slides + "]}");
}

std::string titlesOf(const Scene& scene)
{
    std::string titles;
    for (const Slide& slide : scene.slides)
        titles += slide.title + ';';
    return titles;
}

void answerNext(const QString& button)
{
    QTimer::singleShot(0, [button] {
        for (QAbstractButton* each : qobject_cast<QMessageBox*>(QApplication::activeModalWidget())->buttons()) {
            if (each->text() == button)
                each->click();
        }
    });
}

} // namespace

class SlidesTest : public QObject {
    Q_OBJECT

private slots:
    void aSlideWaitsForItsReaderAndStopsWhereItSays()
    {
        Driver user;
        const std::string caption(300, 'x');
        user.open({writeLesson(user, R"json({"page": "redistribute", "tensor": "[4, 4]", "layout": "x=4 (x, None)",
            "target": "x=4 (None, x)", "play": 1, "caption": ")json"
                                         + caption + R"("}, {"play": true})")});
        Player& player = user.document().player();
        QCOMPARE(QApplication::focusWidget()->objectName(), "Slide");
        QVERIFY(!player.playing() && player.waitLeft() && player.steps() == 2);
        player.setSpeed(8);
        user.press(Qt::Key_Space);
        QTRY_VERIFY_WITH_TIMEOUT(!player.playing(), 60'000);
        QCOMPARE(player.time(), 1);
        // With nothing to read, there is nothing to wait for.
        user.press(Qt::Key_PageDown);
        QTRY_COMPARE_WITH_TIMEOUT(player.time(), 2, 60'000);
    }

    void pageDownGoesOnFromAFieldAndToTheNextLesson()
    {
        Driver user;
        user.open({writeLesson(user, "{" + gather + R"(}, {"caption": "b"})",
                               R"("next": "bundled:lessons/01-one-matrix.json", )")});
        QVERIFY(!user.find<QWidget>("From").isVisible());
        user.trigger("Show the whole page");
        QCOMPARE(QApplication::focusWidget()->objectName(), "Blocks in motion");
        user.find<QLineEdit>("From").setFocus();
        user.press(Qt::Key_PageDown);
        QCOMPARE(user.document().caption(), "b");
        user.press(Qt::Key_PageDown);
        QCOMPARE(user.workspace().lesson().path(), lessons().front().sources.source);
    }

    void aClickOnASlideSelectsADevice()
    {
        Driver user;
        user.open({writeLesson(user, R"json({"tensor": "[4]", "layout": "x=2 (x)", "panels": ["Devices"]}, {})json")});
        QCOMPARE(user.workspace().figure(0).parts.size(), 1);
        user.trigger("Present");
        auto& screen = user.find<QWidget>("Presentation");
        screen.resize(1280, 720);
        QTest::mouseClick(&screen, Qt::LeftButton, {}, {screen.width() * 6 / 10, screen.height() * 2 / 3});
        QVERIFY(user.document().viewpoint().rank == 1 && user.workspace().lesson().index() == 0);
    }

    void textSlidesDrawNoTensorAndKeepTheirLines()
    {
        Driver user;
        user.open({writeLesson(user, R"({"caption": "one\r\ntwo\u001b"}, {)" + gather + R"(}, {"page": "text"}, {})")});
        QVERIFY(user.workspace().figure(0).parts.isEmpty());
        QCOMPARE(user.workspace().figure(0).caption, "one\ntwo\\x1b");
        user.workspace().showSlide(3);
        QCOMPARE(user.document().viewpoint().page, "redistribute");
    }

    void aSlideOpensAGraphAndAMissingFileKeepsItsWords()
    {
        Driver user;
        user.scratch().write("课/g.json", readText(sourcePath("resources/graphs/megatron-MLP.json")));
        user.open({writeLesson(
            user, R"({"open": "g.json", "mark": "down"}, {"open": "gone.json", "caption": "Still here"})")});
        QCOMPARE(user.workspace().figure(0).part("devices")->title, "down");
        user.press(Qt::Key_PageDown);
        QVERIFY(user.message().contains("gone.json") && user.workspace().figure(0).parts.isEmpty());
        QCOMPARE(user.workspace().figure(0).caption, "Still here");
    }

    void aLessonIsWrittenInTheWindow()
    {
        Driver user;
        user.type("Split", "(None, tp)");
        user.trigger("Add this view as a slide");
        user.type("Slide title", "a");
        user.window().files().open({sourcePath("resources/graphs/PReLU.json")});
        user.settle();
        user.trigger("Add this view as a slide");
        user.type("Slide title", "b");
        for (const char* title : {"c", "d"}) {
            user.trigger("Add a text slide");
            user.type("Slide title", title);
        }
        user.trigger("Delete this slide");
        user.trigger("Move this slide earlier");
        user.trigger("Edit the caption");
        user.press(Qt::Key_X);
        user.press(Qt::Key_Return, Qt::ShiftModifier);
        user.press(Qt::Key_Y);
        user.press(Qt::Key_Return);
        QCOMPARE(titlesOf(user.workspace().scene()), "a;c;b;");

        const Path path = user.scratch().path("mine.json");
        QVERIFY(user.window().isWindowModified() && user.window().files().saveSceneTo(path));
        QVERIFY(!user.window().isWindowModified());
        const Scene saved = readScene(path);
        QCOMPARE(titlesOf(saved), "a;c;b;");
        QCOMPARE(layoutText(saved.slides[0].shownTensor->source.layouts[0]), "dp=2, tp=4 (None, tp)");
        QCOMPARE(saved.slides[1].caption, "x\ny");
        QVERIFY(saved.slides[2].pageStates.at("graph").find("PReLU") != std::string::npos);
        for (int edit = 0; edit < 3; ++edit)
            user.trigger("Undo");
        QCOMPARE(titlesOf(user.workspace().scene()), "a;b;c;d;");
    }

    void savingAsksWhereALooseEditBelongs()
    {
        Driver user;
        const Path path = writeLesson(user, R"json({"layout": "x=2 (x)", "title": "a"}, {"title": "b"})json");
        user.open({path});
        user.trigger("Edit the layout");
        user.type("Mesh", "x=4");
        answerNext("Update slide 1");
        user.trigger("Save scene");
        const Scene saved = readScene(path);
        QCOMPARE(titlesOf(saved), "a;b;");
        QCOMPARE(saved.slides[0].shownTensor->source.devicesPerStage, 4);
        QCOMPARE(saved.slides[1].shownTensor->source.devicesPerStage, 2);
    }

    void anEditedFileReloadsAndKeepsThePlace()
    {
        Driver user;
        user.open({writeLesson(user, R"({"title": "a"}, {"title": "b", "caption": "old"})")});
        user.press(Qt::Key_PageDown);
        writeLesson(user, R"({"title": )");
        QTRY_VERIFY_WITH_TIMEOUT(user.message().contains("lesson.json"), 60'000);
        QCOMPARE(user.document().caption(), "old");
        writeLesson(user, R"({"title": "first"}, {"title": "a"}, {"title": "b", "caption": "new"})");
        QTRY_COMPARE_WITH_TIMEOUT(user.document().caption(), "new", 60'000);
        QCOMPARE(user.message(), "");

        user.trigger("Delete this slide");
        writeLesson(user, "{}");
        QTRY_VERIFY_WITH_TIMEOUT(user.message().contains("has changed on the disk"), 60'000);
        QCOMPARE(titlesOf(user.workspace().scene()), "first;a;");
    }

    void theWindowHandsOutAllSlidesAndStaysWhereItIs()
    {
        Driver user;
        user.open({writeLesson(user, R"({"caption": "first"}, {"caption": "second", "play": true, )" + gather + "}")});
        for (const char* name : {"all.html", "all.pdf"})
            user.window().files().exportSlidesTo(user.scratch().path(name));
        QVERIFY(readText(user.scratch().path("all.html")).find("<p>second</p>") != std::string::npos);
        QVERIFY(readText(user.scratch().path("all.pdf")).find("/Count 2") != std::string::npos);
        QCOMPARE(user.message() + user.document().caption().c_str(), "first");
    }

    void theWelcomeDrawsWhatIsPasted()
    {
        Driver user;
        user.trigger("Welcome");
        user.type("Layout to draw", "x=2 (y)");
        user.press(Qt::Key_Return);
        QVERIFY(user.label("Paste error").contains("no axis \"y\""));
        user.type("Layout to draw", "x=2, y=3 P(None, 'y', 'x')");
        user.press(Qt::Key_Return);
        QCOMPARE(user.field("Split"), "P(None, 'y', 'x')");
        user.trigger("Welcome");
        user.click("Start the first lesson");
        QCOMPARE(user.workspace().lesson().path(), lessons().front().sources.source);
    }

    void aChangeOfASlideIsNotLostInSilence()
    {
        Driver user;
        user.open({writeLesson(user, "{" + gather + R"(}, {"title": "b"})")});
        user.trigger("Edit the slides");
        user.trigger("Show the whole page");
        QVERIFY(!user.find<QLabel>("Loose edits").isVisible());
        user.click("Direct");
        QVERIFY(user.find<QLabel>("Loose edits").isVisible());
        answerNext("Update slide 1");
        user.trigger("Next slide");
        user.trigger("Previous slide");
        QCOMPARE(user.document().viewpoint().planner, Planner::Direct);
    }

    void replicasInOtherStagesAreCounted()
    {
        Driver user;
        user.open({writeLesson(
            user, R"json({"tensor": "[4, 4]", "rank": 1, "layout": {"stages": 2, "devices_per_stage": 4, "layouts": [
            {"first_rank": 0, "layout": "dp=2, tp=2 (tp, None)"}, {"first_rank": 4, "layout": "dp=2, tp=2 (tp, None)"}]}})json")});
        QCOMPARE(user.workspace().figure(0).part("tensor")->note, "2 slices, each on 4 ranks");
        QVERIFY2(user.facts().contains("ranks 1, 3, 5, 7"), qPrintable(user.facts()));
    }

    void aLayoutThatMindSporeRefusesIsNotGivenInItsTerms()
    {
        Driver user;
        user.type("Split", "dp=4 [Shard(0)]");
        QVERIFY(user.facts().contains("In MindSpore's terms"));
        user.type("Tensor", "[5, 4]");
        QVERIFY(user.facts().contains("[0:2, 0:4]") && !user.facts().contains("In MindSpore's terms"));
    }
};

QTEST_MAIN(SlidesTest)
#include "slides_test.moc"
