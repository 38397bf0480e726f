#include "tests/ui/support/driver.h"

#include <QAbstractButton>

using namespace shardscope;
using namespace shardscope::test;

class UndoTest : public QObject {
    Q_OBJECT

private slots:
    void aChoiceIsUndoneOnItsPageAndNeedsNoSaving_data()
    {
        QTest::addColumn<QString>("page");
        QTest::addColumn<QString>("button");
        QTest::newRow("ZeRO stage") << "Training" << "3";
        QTest::newRow("planner") << "Redistribute" << "Direct";
        QTest::newRow("pass") << "Multiply" << "Backward";
    }

    void aChoiceIsUndoneOnItsPageAndNeedsNoSaving()
    {
        QFETCH(const QString, page);
        QFETCH(const QString, button);
        Driver user;
        user.trigger(page);
        const Viewpoint before = user.document().viewpoint();
        user.click(button);
        const Viewpoint chosen = user.document().viewpoint();
        QVERIFY(chosen != before && !user.window().isWindowModified());
        user.trigger("Layout");
        user.press(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(user.document().viewpoint() == before);
        QVERIFY(!user.find<QAbstractButton>(button).isChecked());
        user.trigger("Redo");
        QVERIFY(user.document().viewpoint() == chosen);
    }

    void typedDegreesAreUndoneAsOne()
    {
        Driver user;
        user.trigger("Training");
        const QString before = user.field("Degrees");
        user.type("Degrees", "dp=4, tp=4, pp=4");
        user.trigger("Undo");
        QCOMPARE(user.field("Degrees"), before);
    }

    void anEarlierTargetComesBackWithItsEdits()
    {
        Driver user;
        user.open({sourcePath("resources/examples/llama/train.json"),
                   sourcePath("resources/examples/llama/infer.json").string()});
        user.trigger("Layout");
        user.document().selectParameter("lm_head.weight");
        user.click("Target");
        user.type("Split", "(None, None)");
        user.click("Apply to the strategy");
        QVERIFY(user.document().target()->changes.contains("lm_head.weight"));
        user.window().files().openTarget("merged");
        user.settle();
        QCOMPARE(user.document().target()->devices(), 1);

        user.trigger("Undo");
        QVERIFY(user.document().target()->changes.contains("lm_head.weight"));
        user.trigger("Undo");
        QVERIFY(user.document().target()->changes.empty());
        for (int step = 0; step < 2; ++step)
            user.trigger("Redo");
        QCOMPARE(user.document().target()->devices(), 1);
    }

    void aTargetThatIsSetOnTrainingIsShown()
    {
        Driver user;
        user.open({sourcePath("resources/examples/qwen3/run.yaml")});
        user.trigger("Training");
        user.window().files().openTarget("dp=1,tp=8,pp=1");
        user.settle();
        QCOMPARE(user.document().viewpoint().page, "convert");
    }
};

QTEST_MAIN(UndoTest)
#include "undo_test.moc"
