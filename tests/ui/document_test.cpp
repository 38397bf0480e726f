#include "core/graph/graph_file.h"
#include "tests/support/job.h"
#include "tests/ui/support/driver.h"
#include "ui/text.h"

#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QSemaphore>

using namespace shardscope;
using namespace shardscope::test;

namespace {

const std::vector<Entry> rowSplit{{"w", flatLayout({2}, {0, -1}), {4, 4}}};

/// Starts the analysis of another strategy for the selected operator, and does not wait for it.
void startGraphEdit(Driver& user)
{
    user.trigger("Graph");
    user.type("Strategy", "((2,1),(1,8))");
    QTest::keyClick(&user.find<QLineEdit>("Strategy"), Qt::Key_Return);
}

void saveGraph(Driver& user)
{
    QTimer typist;
    typist.callOnTimeout([&] {
        if (auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget())) {
            dialog->findChild<QLineEdit*>("fileNameEdit")->setText(qtPath(user.scratch().path("graph.json")));
            static_cast<QDialog*>(dialog)->accept();
        }
    });
    typist.start(10);
    user.click("Save");
}

std::string savedScene(Driver& user)
{
    return sceneText(user.workspace().capture()());
}

/// The strategy of the operator "second" in the scene that would be saved now.
std::string savedStrategy(Driver& user)
{
    const Graph graph = parseGraph(jsonText(parseJson(savedScene(user))["slides"][0]["pages"]["graph"]["graph"]));
    return strategyText(*graph.operators[*graph.find("second")].strategy);
}

} // namespace

class DocumentTest : public QObject {
    Q_OBJECT

private slots:
    void aReloadWaitsForTheUsersOpen()
    {
        Driver user;
        user.open({user.scratch().write("run/s.json", strategyJson(rowSplit))});
        const auto slow = std::make_shared<QSemaphore>();
        bool opened = false;
        const auto work = [slow](const Progress&) {
            slow->acquire();
            return true;
        };
        user.document().jobs().run(Lane::Open, this, work, [&opened](bool value) { opened = value; });
        user.document().reload();
        slow->release();
        user.settle();
        QVERIFY(opened);
    }

    void noticesChangedFiles()
    {
        Driver user;
        const Scratch& scratch = user.scratch();
        const auto writeRun = [&](const std::string& folder, const std::vector<Entry>& entries) {
            scratch.write(folder + "/strategy/rank_0.ckpt", strategyProto(entries));
            writeRanks(scratch, folder + "/checkpoint", slicesOf(entries));
        };
        writeRun("job/run", rowSplit);
        user.open({scratch.path("job/run")});
        const auto rows = [&] { return user.document().source()->parameters[0].tensor.shape.value_or(Shape{0})[0]; };

        writeRanks(scratch, "job/run/checkpoint", slicesOf({{"w", rowSplit[0].layout, {8, 4}}}));
        QTRY_COMPARE_WITH_TIMEOUT(rows(), 8, 60'000);
        scratch.write("job/run/strategy/rank_2.ckpt", strategyProto({{"x", rowSplit[0].layout, {4, 4}, 1}}));
        QTRY_COMPARE_WITH_TIMEOUT(user.document().source()->stages.count, 2, 60'000);
        writeRun("next/run", {{"w", rowSplit[0].layout, {6, 4}}});
        std::filesystem::rename(scratch.path("job"), scratch.path("old"));
        std::filesystem::rename(scratch.path("next"), scratch.path("job"));
        QTRY_COMPARE_WITH_TIMEOUT(rows(), 6, 60'000);
    }

    void aPastedWarningFillsBothSides()
    {
        Driver user;
        user.trigger("Redistribute");
        user.type(
            "From",
            "rematerialization: cannot go from sharding {devices=[2,1]0,1} to {devices=[1,2]0,1} for %x = f16[3,4]");
        QCOMPARE(user.field("Tensor"), "f16[6, 4]");
        QCOMPARE(user.document().shownTensor().target.layouts.at(0).sliceGrid(), (Shape{1, 2}));
        QVERIFY(user.label("Field error").contains("one device's block"));
    }

    void aFailedReloadRemembersTheWeights()
    {
        Driver user;
        const Path weights = writeRanks(user.scratch(), "weights", slicesOf(rowSplit));
        user.open({user.scratch().write("run/s.ckpt", strategyProto(rowSplit)), {}, weights});
        user.trigger("Layout");
        std::filesystem::remove_all(weights);
        user.document().reload();
        user.settle();
        QVERIFY(user.message().contains("weights"));
        writeRanks(user.scratch(), "weights", slicesOf(rowSplit));
        user.document().reload();
        user.settle();
        QCOMPARE(user.field("Tensor"), "f32[4, 4]");
    }

    void weightsThatCannotBeReadLeaveTheAttachedOnes()
    {
        Driver user;
        const Path weights = writeRanks(user.scratch(), "weights", slicesOf(rowSplit));
        user.open({user.scratch().write("run/s.ckpt", strategyProto(rowSplit)), {}, weights});
        user.trigger("Layout");
        user.window().files().openAs(FileActions::Role::Weights, user.scratch().path("absent"));
        user.settle();
        QVERIFY(user.message().contains("absent"));
        QCOMPARE(user.field("Tensor"), "f32[4, 4]");
    }

    void attachingWeightsKeepsTheAssumedType()
    {
        Driver user;
        user.open({user.scratch().write("run/s.json", strategyJson(rowSplit)), {}, {}, findDType("bf16")});
        user.window().files().openAs(FileActions::Role::Weights,
                                     writeRanks(user.scratch(), "weights", slicesOf(rowSplit)));
        user.settle();
        QVERIFY(user.document().sources().dtype == findDType("bf16"));
    }

    void aSceneSavesTheLastEditOfAGraph()
    {
        Driver user;
        startGraphEdit(user);
        QCOMPARE(savedStrategy(user), "((2, 1), (1, 8))");
    }

    void cancellingAnAnalysisTakesTheEditBack()
    {
        Driver user;
        startGraphEdit(user);
        user.document().jobs().cancelAll();
        user.settle();
        QCOMPARE(user.field("Strategy"), "((2, 2), (2, 4))");
        QCOMPARE(savedStrategy(user), "((2, 2), (2, 4))");
        QVERIFY(!user.window().isWindowModified());
        user.trigger("Redo");
        QCOMPARE(user.field("Strategy"), "((2, 1), (1, 8))");
    }

    void savingAGraphLeavesACaptionUnsaved()
    {
        Driver user;
        user.document().editCaption("Not saved yet");
        startGraphEdit(user);
        user.settle();
        saveGraph(user);
        QVERIFY(std::filesystem::exists(user.scratch().path("graph.json")));
        QVERIFY(user.window().isWindowModified());
    }

    void aSceneNamesNoFolderOfItsAuthor()
    {
        Driver user;
        const std::vector<Entry> entries{{"bad", flatLayout({2}, {5}), {4}}, rowSplit[0]};
        user.open({user.scratch().write("run/s.ckpt", strategyProto(entries)),
                   user.scratch().write("run/t.ckpt", strategyProto(entries)).string(),
                   writeRanks(user.scratch(), "run/weights", slicesOf(rowSplit))});
        user.document().selectParameter("bad");
        const QString scene = QString::fromStdString(savedScene(user));
        QVERIFY(scene.contains(R"("file":"run/s.ckpt")"));
        QVERIFY2(!scene.contains(qtPath(user.scratch().path().filename())), qPrintable(scene));
    }

    void opensTheScenesOfTheFirstRelease()
    {
        Driver user;
        user.open({dataPath("release-0.1/model-scene.json")});
        QCOMPARE(user.message(), "");
        QCOMPARE(user.label("Caption"), "From training to serving");
        QCOMPARE(user.document().source()->parameters.size(), 4);
        QCOMPARE(user.document().target()->devices(), 2);
        QCOMPARE(user.document().viewpoint().rank, 1);
        QCOMPARE(user.field("Tensor"), "f32[4, 8]");
        QVERIFY(user.label("Status").contains("verified"));
        QCOMPARE(user.document().findings().at(0).code, "state-only-in-source");

        user.open({dataPath("release-0.1/graph-scene.json")});
        QCOMPARE(user.message(), "");
        QCOMPARE(user.field("Strategy"), "((2, 1), (1, 8))");
        QCOMPARE(user.field("Devices"), "16");
    }

    void opensTheScenesOfTheSecondRelease()
    {
        const std::map<std::string, std::string> statuses{{"overview", "dp 2 × tp 2 × pp 2"},
                                                          {"training", "dp 2 × tp 2 × pp 2"},
                                                          {"layout", "4 devices"},
                                                          {"redistribute", "verified"},
                                                          {"convert", ""},
                                                          {"multiply", ""},
                                                          {"graph", ""},
                                                          {"learn", ""}};
        for (const auto& [page, status] : statuses) {
            Driver user;
            const Path file = dataPath("release-0.2/scenes") / (page + ".json");
            user.open({file});
            QCOMPARE(user.message(), "");
            QCOMPARE(user.document().viewpoint().page, page);
            QVERIFY2(user.label("Status").contains(status.c_str()), qPrintable(user.label("Status")));
            // Saving it again may add keys, but loses and changes none.
            const Json released = parseJson(readText(file));
            for (const Json& change : Json::diff(released, parseJson(savedScene(user))))
                QVERIFY2(change["op"] == "add", (page + jsonText(change)).c_str());
        }
    }
};

QTEST_MAIN(DocumentTest)
#include "document_test.moc"
