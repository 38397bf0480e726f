#include "tests/ui/support/driver.h"
#include "ui/pictures/overview/cluster_picture.h"
#include "ui/widgets/canvas.h"
#include <QListWidget>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Sources deepSeek()
{
    return {dataPath("models/deepseek-prediction")};
}

/// Clicks a point of the canvas whose tooltip begins with this text.
void clickAt(Driver& user, const QString& name, const QString& tip)
{
    auto& canvas = user.find<Canvas>(name);
    for (int at = 0; at < canvas.width() * canvas.height(); at += 37) {
        const QPoint point(at % canvas.width(), at / canvas.width());
        if (canvas.picture()->hitTest(point, canvas.view()).lines.value(0).startsWith(tip)) {
            QTest::mouseClick(&canvas, Qt::LeftButton, {}, point);
            return user.settle();
        }
    }
    throw std::runtime_error("nothing says " + tip.toStdString());
}

} // namespace

class OverviewTest : public QObject {
    Q_OBJECT

private slots:
    void aClickSelectsEverywhere()
    {
        Driver user;
        user.open(deepSeek());
        QVERIFY(user.label("Headline").endsWith("8 devices = dp 2 × tp 2 × pp 2, ep 2"));
        clickAt(user, "Model by stage", "Layer 0");
        user.pick("Cluster", 3);
        QCOMPARE(user.document().viewpoint().rank, 3);
        clickAt(user, "Model by stage", "Layer 1");
        QCOMPARE(user.document().viewpoint().rank, 7);
        clickAt(user, "Model by stage", "decoder.layers.1.mlp.experts.weight1");
        user.trigger("Layout");
        QVERIFY2(user.facts().contains("Rank 7 holds experts 2-3"), qPrintable(user.facts()));
        QCOMPARE(user.field("Mesh"), "edp=2, ep=2");
    }

    void everyDeviceIsFoundWhereItIsDrawn()
    {
        for (const Degrees degrees : {Degrees{1, 1, 2, 1}, {3, 1, 2, 2}, {4, 1, 8, 2}, {5, 3, 7, 3}, {64, 2, 8, 16}}) {
            const ShardedModel model{.stages = {degrees.pp, degrees.stageDevices()}, .degrees = degrees};
            const ClusterPicture picture(model.stages, jobAxesOf(model), 0, Layout(Mesh(), {}));
            const View view{.frame = {0, 0, 600, 380}, .selected = 1, .devicesPerHost = 8};
            for (Rank rank = 0; rank < model.devices(); rank += 1 + model.devices() / 300) {
                QVERIFY(view.frame.adjusted(-1, -1, 1, 1).contains(*picture.locate(rank, view)));
                QCOMPARE(picture.hitTest(picture.locate(rank, view)->center(), view).item, rank);
            }
            for (const JobAxis& axis : jobAxesOf(model)) {
                std::set<Index> hosts;
                for (const Rank member : groupAlong(model.devices() - 1, std::array{axis.axis}))
                    hosts.insert(member / 8);
                QCOMPARE(axis.hostsOf(model.devices() - 1, 8), std::ssize(hosts));
            }
        }
    }

    void aSceneKeepsTheHeadsAndDegrees()
    {
        Driver user;
        user.open(deepSeek());
        const QString headline = user.label("Headline");
        user.trigger("Layout");
        const QString facts = user.facts();
        const Path scene = user.scratch().path("scene.json");
        QVERIFY(user.window().files().saveSceneTo(scene));
        user.open({scene});
        QCOMPARE(user.facts(), facts);
        user.trigger("Overview");
        QCOMPARE(user.label("Headline"), headline);
    }

    void theDrawerOpensByItselfOnlyForErrors()
    {
        Driver user;
        user.open(deepSeek());
        const auto& list = user.find<QListWidget>("Problems");
        QVERIFY(!list.isVisible());
        user.document().openTarget("tp=3");
        user.settle();
        QVERIFY(list.isVisible() && user.find<QToolButton>("chip").text().contains("error"));
        const QListWidgetItem* last = list.item(list.count() - 1);
        QVERIFY(last->text().startsWith("Not checked")
                && last->data(Qt::AccessibleDescriptionRole).toString().isEmpty());
        user.document().openTarget({});
        user.settle();
        QVERIFY(!list.isVisible());
        user.click("chip");
        QVERIFY(list.isVisible());
    }

    void panesHideAndEveryPageFitsAHalfHdScreen()
    {
        Driver user;
        user.open({sourcePath("resources/examples/llama/train.json"),
                   sourcePath("resources/examples/llama/infer.json").string()});
        for (const PageKind& kind : pageKinds()) {
            user.document().showPage(kind.name);
            user.settle();
            const QSize least = user.window().minimumSizeHint();
            QVERIFY2(least.width() <= 960 && least.height() <= 510,
                     qPrintable(QString("%1: %2 × %3").arg(kind.title).arg(least.width()).arg(least.height())));
        }
        user.trigger("Layout");
        const int before = user.find<Canvas>("Device mesh").width();
        user.trigger("Tensor list");
        user.trigger("Inspector");
        QVERIFY(user.find<Canvas>("Device mesh").width() > before + 200);
    }

    void theGraphPageShowsTheRunsOwnDumps()
    {
        Driver user;
        const Path run = user.scratch()
                             .write("run/strategy/s.ckpt", readText(dataPath("models/llama-biases/compiled.ckpt")))
                             .parent_path()
                             .parent_path();
        std::filesystem::copy(sourcePath("resources/graphs/blocks"), run / "ir",
                              std::filesystem::copy_options::recursive);
        user.open({run});
        user.trigger("Graph");
        QVERIFY2(user.facts().startsWith("ir/rank_5"), qPrintable(user.facts()));
        user.open(deepSeek());
        QVERIFY(!user.window().subject().offers(pageKind("graph")));
    }
};

QTEST_MAIN(OverviewTest)
#include "overview_test.moc"
