#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"
#include "ui/pictures/redistribute/stack_picture.h"
#include "ui/widgets/panel.h"

#include <QAccessible>
#include <QListWidget>

using namespace shardscope;
using namespace shardscope::test;

namespace {

QString spoken(Driver& user, const QString& canvas)
{
    return QAccessible::queryAccessibleInterface(&user.find<Canvas>(canvas))->text(QAccessible::Description);
}

} // namespace

class RoomTest : public QObject {
    Q_OBJECT

private slots:
    void everyPanelFillsItsPageAndGoesBack()
    {
        Driver user;
        user.open(exampleModels().front().sources);
        for (const char* title : {"Overview", "Training", "Convert", "Layout", "Redistribute", "Multiply", "Graph"}) {
            user.trigger(title);
            const Page& page = user.workspace().currentPage();
            for (Panel* panel : page.findChildren<Panel*>()) {
                if (!panel->isVisible())
                    continue;
                const QWidget* inside = panel->body()->parentWidget();
                const QSize usual = inside->size();
                panel->setMaximised(true);
                user.settle();
                QVERIFY2(inside->width() > page.width() - 40 && inside->height() > page.height() - 40, title);
                user.trigger("Maximise the panel");
                QCOMPARE(inside->size(), usual);
                QVERIFY(inside->isEnabled() && inside->isVisible());
            }
        }
    }

    void theStackNamesItsRanksAboveTheDrawer()
    {
        Driver user;
        user.open({sourcePath("resources/examples/broken/strategy.json"), "merged"});
        user.document().selectParameter("head.weight");
        user.trigger("Redistribute");
        QVERIFY(user.find<QListWidget>("Problems").isVisible());
        QCOMPARE(user.window().size(), QSize(1280, 720));
        const auto& stack = user.find<Canvas>("Transform stack");
        std::set<Index> ranks;
        for (int y = 0; y < stack.height(); y += 10) {
            if (const auto rank = stack.picture()->hitTest(QPointF(8, y), stack.view()).item)
                ranks.insert(*rank);
        }
        QCOMPARE(ranks.size(), 8);
    }

    void bothSidesStandTogetherAndASceneKeepsThem()
    {
        Driver user;
        user.type("Tensor", "[8, 8]");
        user.pick("Device mesh", 5);
        user.click("Both");
        const QString words = spoken(user, "Source and target");
        QVERIFY2(words.contains("[2:4, 0:8]") && words.contains("[4:8, 2:4]"), qPrintable(words));
        QVERIFY(parseScene(sceneText(user.workspace().capture()())).slides.front().viewpoint.showsBoth);
    }

    void picturesTellAScreenReaderWhatIsSelected()
    {
        Driver user;
        user.open(exampleModels().front().sources);
        user.document().selectRank(5);
        for (const auto& [page, canvas] : {std::pair("Overview", "Cluster"),
                                           {"Overview", "Model by stage"},
                                           {"Layout", "Device mesh"},
                                           {"Redistribute", "Blocks in motion"},
                                           {"Redistribute", "Transform stack"},
                                           {"Convert", "What target ranks read"}}) {
            user.trigger(page);
            QVERIFY2(spoken(user, canvas).contains("rank 5", Qt::CaseInsensitive),
                     qPrintable(canvas + spoken(user, canvas)));
            QVERIFY(!user.label("Hue legend").isEmpty());
        }
    }

    void aLegendSpeaksOfNumbersOnlyWhereThereAreSome()
    {
        Driver user;
        user.type("Tensor", "[8, 8]");
        const Drawing devices = user.workspace().figure(0).part("devices")->drawing;
        QVERIFY(devices.showsNumbers({.frame = {0, 0, 1200, 700}}));
        QVERIFY(!devices.showsNumbers({.frame = {0, 0, 300, 160}}));
    }
};

QTEST_MAIN(RoomTest)
#include "room_test.moc"
