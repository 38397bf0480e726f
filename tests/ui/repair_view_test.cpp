#include "core/frameworks/frameworks.h"
#include "tests/support/job.h"
#include "tests/ui/support/driver.h"
#include "ui/pictures/layout/fault_picture.h"

#include <QCheckBox>
#include <QListWidget>
#include <QPushButton>

using namespace shardscope;
using namespace shardscope::test;

namespace {

const Path broken = sourcePath("resources/examples/broken/strategy.json");

void select(Driver& user, const std::string& name)
{
    user.document().showPage("layout");
    user.document().selectParameter(name);
    user.settle();
}

std::string mapOf(const ShardedModel& model, const std::string& name)
{
    return model.find(name)->stages.front().written->tensorMapText();
}

} // namespace

class RepairViewTest : public QObject {
    Q_OBJECT

private slots:
    void whatTheStrategyLeavesOutIsDrawn()
    {
        const Entry listed{"w", flatLayout({2}, {0, -1}), {4, 4}};
        for (const Index stage : {0, 1}) {
            Driver user;
            user.open(
                {user.scratch().write("s.json", strategyJson({listed})),
                 {},
                 writeRanks(user.scratch(), "weights", slicesOf({listed, {"lost", listed.layout, {4, 4}, stage}}))});
            auto& problems = user.find<QListWidget>("Problems");
            QTest::mouseClick(problems.viewport(), Qt::LeftButton, {}, {30, 10});
            user.settle();
            QVERIFY(user.find<QWidget>("Repair").isVisible());
            QVERIFY(user.label("Advice").startsWith("No edit of this strategy"));
            QCOMPARE(user.workspace().figure(0).main, "fault");
        }
    }
    void aFixIsPreviewedAppliedCheckedAndUndone()
    {
        Driver user;
        user.open({broken});
        select(user, "embedding.weight");
        const auto showsFault = [&] {
            return dynamic_cast<const FaultPicture*>(user.find<Canvas>("Fault").picture().get()) != nullptr;
        };
        QVERIFY(showsFault());
        QEvent enter(QEvent::Enter);
        QCoreApplication::sendEvent(user.find<QPushButton>("Apply: Keep it whole").parentWidget(), &enter);
        user.settle();
        QVERIFY(!showsFault());

        const std::size_t before = user.document().findings().size();
        user.click("Apply: Cut the columns by ax0");
        QCOMPARE(mapOf(*user.document().source(), "embedding.weight"), "[-1, 0]");
        QCOMPARE(user.document().findings().size(), before - 1);
        QVERIFY(user.find<QWidget>("Repair").isHidden() && user.window().files().hasUnsavedWork());
        user.click("Undo: embedding.weight");
        QCOMPARE(user.document().findings().size(), before);
        user.trigger("Undo");
        QCOMPARE(user.document().source()->changes.size(), 1);
    }

    void aTypedFixLastsAndIsSaved()
    {
        Driver user;
        user.open({broken});
        select(user, "block.down.weight");
        user.type("Split", "dev_matrix=[2,4] tensor_map=[-1,0]");
        user.click("Apply to the strategy");
        select(user, "head.weight");
        user.trigger("Reload");
        QCOMPARE(mapOf(*user.document().source(), "block.down.weight"), "[-1, 0]");
        QVERIFY(!user.window().files().saveStrategyTo(ModelSide::Source, broken));
        for (int time = 0; time < 2; ++time)
            QVERIFY(user.window().files().saveStrategyTo(ModelSide::Source, user.scratch().path("fixed.ckpt")));
        QCOMPARE(mapOf(openModel({user.scratch().path("fixed.ckpt")}), "block.down.weight"), "[-1, 0]");

        QVERIFY(user.window().files().saveSceneTo(user.scratch().path("scene.json")));
        user.open({user.scratch().path("scene.json")});
        user.click("Undo: block.down.weight");
        QCOMPARE(mapOf(*user.document().source(), "block.down.weight"), "[-1, 2]");
    }

    void anEditOfTheTargetReachesLikeLayersAndState()
    {
        Driver user;
        std::vector<Entry> entries;
        for (const char* name : {"layers.0.w", "layers.1.w", "adam_m.layers.0.w", "adam_m.layers.1.w", "head"})
            entries.push_back({name, flatLayout({2}, {0, -1}), {4, 4}});
        const Path file = user.scratch().write("s.json", strategyJson(entries));
        user.open({file, file.string()});
        select(user, "layers.0.w");
        user.document().changeViewpoint([](Viewpoint& viewpoint) { viewpoint.showsTarget = true; });
        user.settle();
        user.type("Split", "dev_matrix=[2] tensor_map=[-1,0]");
        for (QCheckBox* box : user.window().findChildren<QCheckBox*>("Also all like layers"))
            box->setChecked(true);
        user.click("Apply to the strategy");
        QVERIFY(user.document().source()->changes.empty());
        QCOMPARE(user.document().target()->changes.size(), 4);
        QCOMPARE(mapOf(*user.document().pair()->target, "adam_m.layers.1.w"), "[-1, 0]");
        QCOMPARE(mapOf(*user.document().target(), "head"), "[0, -1]");
    }
};

QTEST_MAIN(RepairViewTest)
#include "repair_view_test.moc"
