#include "tests/ui/support/driver.h"
#include "ui/charts/bar_chart.h"
#include "ui/export/figure_files.h"
#include "ui/text.h"
#include "ui/widgets/modal_work.h"

#include <QAbstractItemModelTester>
#include <QAccessible>
#include <QApplication>
#include <QClipboard>
#include <QListWidget>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QProgressDialog>
#include <QThread>
#include <QTreeView>

#include <csignal>
#include <sys/resource.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Sources llama()
{
    return {sourcePath("resources/examples/llama/train.json"),
            sourcePath("resources/examples/llama/infer.json").string()};
}

std::string strategyWith(const std::string& name, const std::string& tensorMap)
{
    return R"({"current_stage": 1, "parallel_layout_item": {")" + name + R"(": {"dev_matrix": [2, 4], "tensor_map": )"
           + tensorMap
           + R"(, "tensor_shape": [8, 8], "field": 0, "opt_weight_shard_size": 0, "opt_weight_shard_step": 0}}})";
}

QModelIndex rowCalled(Driver& user, const QString& label)
{
    const QAbstractItemModel* model = user.find<QTreeView>("Parameters").model();
    return model->match(model->index(0, 0), Qt::DisplayRole, label, 1, Qt::MatchExactly | Qt::MatchRecursive).value(0);
}

void clickRow(Driver& user, const QString& label)
{
    auto& tree = user.find<QTreeView>("Parameters");
    tree.scrollTo(rowCalled(user, label));
    QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, tree.visualRect(rowCalled(user, label)).center());
    user.settle();
}

void answerNextQuestion(QMessageBox::StandardButton answer)
{
    QTimer::singleShot(
        0, [answer] { qobject_cast<QMessageBox*>(QApplication::activeModalWidget())->button(answer)->click(); });
}

} // namespace

#define QVERIFY_CONTAINS(text, part) QVERIFY2((text).contains(part), qPrintable(text))

class WindowTest : public QObject {
    Q_OBJECT

private slots:
    void opensAndExplainsAParameter()
    {
        Driver user;
        const QAbstractItemModelTester tester(user.find<QTreeView>("Parameters").model());
        user.open(llama());
        QCOMPARE(user.document().viewpoint().page, "convert");
        user.trigger("Layout");
        QVERIFY_CONTAINS(user.label("Status"), "8 devices (dp 2 × tp 4, inferred), 117 tensors");
        QVERIFY(rowCalled(user, "layers.{0…3}").isValid());
        QVERIFY(rowCalled(user, "adam_m.*").isValid());
        clickRow(user, "wq.weight");
        QCOMPARE(user.field("Tensor"), "f32[4096, 4096]");
        user.pick("Device mesh", 5);
        QVERIFY_CONTAINS(user.facts(), "[1536:2048, 0:4096]");
        QVERIFY_CONTAINS(user.facts(), "Rank 5 is in row 1, column 1");
        QVERIFY_CONTAINS(user.facts(), "ranks 1, 5");
        user.press(Qt::Key_Up);
        QCOMPARE(user.document().viewpoint().rank, 1);
        user.pick("Tensor partition", 6);
        QCOMPARE(user.find<Canvas>("Device mesh").view().selected, 6);
    }

    void hoveringLinksThePictures()
    {
        Driver user;
        auto& mesh = user.find<Canvas>("Device mesh");
        QTest::mouseMove(&mesh, mesh.picture()->locate(6, mesh.view())->center().toPoint());
        QTRY_COMPARE(user.find<Canvas>("Tensor partition").view().hovered, 6);
    }

    void filtersDownToOneLayer()
    {
        Driver user;
        user.open(llama());
        user.type("Filter", "LAYERS.2. w2");
        user.press(Qt::Key_Return);
        QCOMPARE(user.document().shownTensor().name, "layers.2.feed_forward.w2.weight");
    }

    void editsWithNoFileAndUndoes()
    {
        Driver user;
        user.type("Tensor", "f32[8, 8]");
        user.type("Split", "(dp, tp)");
        user.pick("Device mesh", 6);
        QVERIFY_CONTAINS(user.facts(), "[4:8, 4:6]");

        user.type("Split", "(dp, pp)");
        QVERIFY_CONTAINS(user.label("Field error"), "pp");
        QVERIFY_CONTAINS(user.facts(), "[4:8, 4:6]");

        user.trigger("Undo");
        QCOMPARE(user.field("Split"), "(tp, None)");
        QCOMPARE(user.label("Field error"), "");
        QVERIFY_CONTAINS(user.facts(), "[4:6, 0:8]");
        user.press(Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(user.field("Split"), "(dp, tp)");
    }

    void takesAPastedNotationAndCopiesAnother()
    {
        Driver user;
        user.type("Tensor", "[8, 8]");
        user.type("Split", "{devices=[4,2]<=[2,4]T(1,0)}");
        user.pick("Device mesh", 5);
        QVERIFY_CONTAINS(user.facts(), "[2:4, 4:8]");

        user.type("Split", "x=2, y=4 P('y', 'x')");
        user.press(Qt::Key_Return);
        QCOMPARE(user.field("Mesh"), "x=2, y=4");
        QCOMPARE(user.field("Split"), "P('y', 'x')");
        user.click("Notations");
        user.click("Copy as HLO");
        QCOMPARE(QGuiApplication::clipboard()->text(), "{devices=[4,2]<=[2,4]T(1,0)}");
    }

    void playsToTheEnd()
    {
        Driver user;
        user.trigger("Redistribute");
        user.type("Tensor", "f32[32, 64]");
        user.type("From", "x=8 (x, None)");
        user.type("To", "x=8 (None, x)");
        QCOMPARE(user.label("Operators"), "AllConcat [0, 1, 2, 3, 4, 5, 6, 7, 0]\nStridedSlice [0, 0, 32, 8, 1, 1]");
        QCOMPARE(user.find<BarChart>("Held and received by step").data().series[0].values,
                 (QList<double>{1024, 8192, 1024}));
        QCOMPARE(user.find<BarChart>("Received by the busiest device").data().series[0].values,
                 (QList<double>{7168, 896, 896}));

        user.document().player().setSpeed(8);
        user.pick("Blocks in motion", 3);
        user.press(Qt::Key_Space);
        QTRY_VERIFY_WITH_TIMEOUT(!user.document().player().playing(), 60'000);
        QVERIFY_CONTAINS(user.label("Status"), "Step 2 of 2 · verified");
        user.press(Qt::Key_Comma);
        QVERIFY_CONTAINS(user.label("Sentence"), "Ranks 0↔1↔…↔7 exchange their rows");

        user.click("Collective");
        QVERIFY_CONTAINS(user.label("Status"), "1 step · verified");
    }

    void saysWhenNothingMovesOrAPlannerCannot()
    {
        Driver user;
        user.trigger("Redistribute");
        user.type("To", "dp=2, tp=4 (tp, None)");
        QVERIFY_CONTAINS(user.label("Sentence"), "Nothing moves");
        user.type("Tensor", "f32[12, 12]");
        user.type("To", "x=6 (x, None)");
        QVERIFY_CONTAINS(user.label("Planner remarks"), "MindSpore cannot");
        user.click("MindSpore");
        QVERIFY_CONTAINS(user.find<Canvas>("Blocks in motion").message(), "6");
    }

    void showsAProblemInThePicture()
    {
        Driver user;
        user.open({sourcePath("resources/examples/broken/strategy.json"), "merged"});
        auto& problems = user.find<QListWidget>("Problems");
        const auto choose = [&](const QString& parameter) {
            QListWidgetItem* item = problems.findItems(parameter, Qt::MatchContains).value(0);
            problems.scrollToItem(item, QListWidget::PositionAtTop);
            QTest::mouseClick(problems.viewport(), Qt::LeftButton, {},
                              problems.visualItemRect(item).topLeft() + QPoint(30, 10));
            user.settle();
        };
        choose("block.down.weight");
        QVERIFY_CONTAINS(user.find<Canvas>("Device mesh").message(), "names axis 2");
        choose("head.weight");
        QVERIFY_CONTAINS(user.label("Status"), "not verified");
    }

    void keepsWhatIsOpenWhenAFileIsBad()
    {
        Driver user;
        user.open(llama());
        user.open({user.scratch().write("空.ckpt", "")});
        QVERIFY_CONTAINS(user.message(), "空.ckpt: is empty");
        QCOMPARE(user.document().source()->parameters.size(), 117);
    }

    void followsAFileThatChangesVanishesAndReturns()
    {
        Driver user;
        const Path file = user.scratch().write("run/s.json", strategyWith("w", "[0, -1]"));
        user.open({file});
        user.trigger("Layout");
        user.scratch().write("run/s.json", strategyWith("w", "[-1, 0]"));
        QTRY_COMPARE_WITH_TIMEOUT(user.field("Split"), "(None, tp)", 60'000);
        std::filesystem::remove(file);
        QTRY_VERIFY_WITH_TIMEOUT(user.message().contains("No such file"), 60'000);
        QCOMPARE(user.field("Split"), "(None, tp)");
        user.scratch().write("run/s.json", strategyWith("w", "[1, 0]"));
        QTRY_COMPARE_WITH_TIMEOUT(user.field("Split"), "(ax1, ax0)", 60'000);
        QCOMPARE(user.message(), "");
    }

    void opensByDropAndFromRecentFiles()
    {
        Driver user;
        QMimeData data;
        data.setUrls(
            {QUrl::fromLocalFile(qtPath(user.scratch().write("s.json", strategyWith("<b>w\\u001b", "[0, -1]"))))});
        QDragEnterEvent enter({600, 400}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent drop({600, 400}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&user.window(), &enter);
        QApplication::sendEvent(&user.window(), &drop);
        QTRY_VERIFY(rowCalled(user, "<b>w\\x1b").isValid());
        QVERIFY_CONTAINS(rowCalled(user, "<b>w\\x1b").data(Qt::ToolTipRole).toString(), "&lt;b&gt;w");

        user.open(llama());
        QMenu recent;
        user.window().files().fillRecentMenu(&recent);
        QCOMPARE(recent.actions().size(), 2);
        recent.actions().last()->trigger();
        user.settle();
        QCOMPARE(user.document().source()->parameters.size(), 1);
    }

    void reopensASceneWithoutItsFiles()
    {
        Driver user;
        const Path scene = user.scratch().path("scene.json");
        const Path source = user.scratch().write("run/a.json", strategyWith("w", "[0, -1]"));
        user.open({source, user.scratch().write("run/b.json", strategyWith("w", "[1, 0]")).string()});
        user.trigger("Redistribute");
        user.click("Direct");
        user.pick("Blocks in motion", 6);
        user.trigger("Edit the caption");
        QTest::keyClicks(&user.find<QWidget>("Caption field"), "Mind the <gap>");
        user.document().player().seek(0.5);
        const auto picture = [](Driver& viewer) {
            viewer.trigger("Copy picture");
            return QGuiApplication::clipboard()->image();
        };
        const QImage saved = picture(user);
        QVERIFY(!user.window().files().saveSceneTo(source));
        QVERIFY(user.window().files().saveSceneTo(scene));
        user.open(llama());
        std::filesystem::remove_all(user.scratch().path("run"));

        user.open({scene});
        QCOMPARE(user.label("Caption"), "Mind the <gap>");
        QVERIFY(rowCalled(user, "w").isValid());
        QCOMPARE(picture(user), saved);
    }

    void keepsTheOldSceneAndTheEditsWhenTheDiskFills()
    {
        Driver driver;
        driver.open(llama());
        driver.trigger("Layout");
        driver.type("Split", "(None, None)");
        const Path path = driver.scratch().write("scene.json", "the old scene");
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit small{1024, usual.rlim_max};
        const auto handler = std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &small);
        const bool saved = driver.window().files().saveSceneTo(path);
        setrlimit(RLIMIT_FSIZE, &usual);
        std::signal(SIGXFSZ, handler);
        QVERIFY(!saved);
        QVERIFY2(driver.message().contains("scene.json: cannot be written"), qPrintable(driver.message()));
        QCOMPARE(readText(path), "the old scene");
        QVERIFY(driver.window().isWindowModified());
    }

    void exportsWhatTheGuiThreadWouldDraw()
    {
        Driver driver;
        driver.open(llama());
        driver.trigger("Redistribute");
        const Path path = driver.scratch().path("plan.png");
        driver.window().files().exportPictureTo(path);
        QCOMPARE(QImage(qtPath(path)), figureImage(driver.workspace().figure(0), {1920, 1080}, currentTheme()));
    }

    void showsLongWorkAndCancelsIt()
    {
        Driver driver;
        QString label;
        QTimer user;
        user.callOnTimeout([&] {
            if (auto* dialog = qobject_cast<QProgressDialog*>(QApplication::activeModalWidget())) {
                label = dialog->labelText();
                QTest::keyClick(dialog, Qt::Key_Escape);
            }
        });
        user.start(10);
        const auto endless = [](const Progress& progress) {
            for (;; QThread::msleep(1))
                progress.report("Counting", 1, 2);
        };
        QVERIFY_THROWS_EXCEPTION(Cancelled, runModally(&driver.window(), endless));
        QCOMPARE(label, "Counting");
    }

    void asksBeforeLosingEdits()
    {
        Driver user;
        user.type("Split", "(None, tp)");
        answerNextQuestion(QMessageBox::Cancel);
        QVERIFY(!user.window().close());
        user.open(llama());
        answerNextQuestion(QMessageBox::Cancel);
        QVERIFY(!user.window().close());
        QCOMPARE(user.field("Split"), "(None, tp)");
        answerNextQuestion(QMessageBox::Discard);
        user.trigger("Close tab");
        QVERIFY(user.document().source());
        QVERIFY(user.window().close());
    }

    void presentsByArrowKeys()
    {
        Driver user;
        user.open({user.scratch().write("lesson.json", R"json({"shardscope_scene": 1, "title": "Two", "slides": [
            {"page": "redistribute", "tensor": "[4]", "layout": "x=2 (x)", "target": "x=2 (None)"}, {"page": "layout", "caption": "Done"}]})json")});
        user.trigger("Present");
        const QPointer screen = &user.find<QWidget>("Presentation");
        QVERIFY(screen->isFullScreen());
        for (int press = 0; press < 3; ++press)
            QTest::keyClick(screen, Qt::Key_Right);
        QCOMPARE(user.document().caption(), "Done");
        QTest::keyClick(screen, Qt::Key_Escape);
        QTRY_VERIFY(!screen);
    }

    void findsARankInAHugeMesh()
    {
        Driver user;
        user.type("Tensor", "[131072, 8]");
        user.type("Mesh", "dp=2048, tp=64");
        auto& mesh = user.find<Canvas>("Device mesh");
        user.find<QSpinBox>("Rank").setValue(99'999);
        user.settle();
        QVERIFY_CONTAINS(user.facts(), "[63488:65536, 0:8]");
        const QRectF card = *mesh.picture()->locate(99'999, mesh.view());
        QVERIFY(card.width() > 60 && mesh.rect().contains(card.center().toPoint()));
        user.trigger("Fit");
        QCOMPARE(mesh.view().zoom, 1);
    }

    void everyPageFitsASmallScreenAndNamesItsControls()
    {
        Driver user;
        user.open(llama());
        for (const PageKind& kind : pageKinds()) {
            user.document().showPage(kind.name);
            user.settle();
            QVERIFY2(user.window().minimumSizeHint().boundedTo({1280, 680}) == user.window().minimumSizeHint(),
                     kind.name.c_str());
            for (QWidget* control : user.window().findChildren<QWidget*>()) {
                if (control->isVisible() && (control->focusPolicy() & Qt::TabFocus) != 0
                    && control->focusProxy() == nullptr)
                    QVERIFY2(!QAccessible::queryAccessibleInterface(control)->text(QAccessible::Name).isEmpty(),
                             qPrintable(kind.title + ": " + control->metaObject()->className() + ' '
                                        + control->objectName()));
            }
        }
    }

    void showsRealValuesOfARun()
    {
        REQUIRE_SHARED();
        Driver user;
        user.open({sharedPath("samples/runs/dp2_tp4/strategy"), {}, sharedPath("samples/runs/dp2_tp4/weights")});
        user.trigger("Layout");
        const QImage colours = user.find<Canvas>("Tensor partition").grab().toImage();
        user.click("Values");
        QCOMPARE(user.message(), "");
        QVERIFY(user.find<Canvas>("Tensor partition").grab().toImage() != colours);
        QVERIFY_CONTAINS(user.workspace().figure(0).parts[0].note, "(light) to");
    }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
