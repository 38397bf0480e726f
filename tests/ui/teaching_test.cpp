#include "tests/ui/support/driver.h"
#include "ui/pictures/multiply/lanes_picture.h"
#include "ui/pictures/redistribute/flight_schedule.h"
#include "ui/pictures/slice_colours.h"

#include <QAbstractButton>
#include <QComboBox>

#include <cmath>

using namespace shardscope;
using namespace shardscope::test;

namespace {

QPoint edgeOf(const Canvas& canvas, std::size_t edge)
{
    return canvas.picture()->edges(canvas.view()).at(edge).box.center().toPoint();
}

void drag(Driver& user, const QString& axis, const QString& canvasName, std::size_t edge)
{
    auto& chip = user.find<QAbstractButton>("Axis " + axis);
    const auto& canvas = user.find<Canvas>(canvasName);
    QTest::mousePress(&chip, Qt::LeftButton);
    QTest::mouseRelease(&chip, Qt::LeftButton, {}, chip.mapFromGlobal(canvas.mapToGlobal(edgeOf(canvas, edge))));
    user.settle();
}

bool says(const QString& text, const char* words)
{
    return text.contains(QString::fromUtf8(words));
}

/// As a reader with deuteranopia sees it, by the matrix of Machado, Oliveira and Fernandes (2009).
std::array<double, 3> withoutGreen(const QColor& colour)
{
    const auto linear = [](float channel) { return std::pow(static_cast<double>(channel), 2.2); };
    const auto seen = [&](double red, double green, double blue) {
        return 255
               * std::pow(std::max(0.0, red * linear(colour.redF()) + green * linear(colour.greenF())
                                            + blue * linear(colour.blueF())),
                          1 / 2.2);
    };
    return {seen(0.367, 0.861, -0.228), seen(0.280, 0.673, 0.047), seen(-0.012, 0.043, 0.969)};
}

} // namespace

class TeachingTest : public QObject {
    Q_OBJECT

private slots:
    void aProductIsTypedSteppedThroughAndUndone()
    {
        Driver user;
        user.trigger("Multiply");
        QVERIFY(says(user.label("Sentence"), "add up their terms"));
        user.trigger("Previous step");
        QVERIFY(says(user.label("Sentence"), "only 1/3 of ff"));
        QCOMPARE(user.document().viewpoint().page, "multiply");

        const QString example = user.field("Product");
        user.type("Product", "H[batch, ff_tp] * W[ff, model");
        QVERIFY(says(user.label("Field error"), "Expected") && user.find<Canvas>("Steps by rank").picture());
        user.type("Product", "H[batch, ff_tp] * W[ff, model]");
        QVERIFY(says(user.workspace().currentPage().status(), "receives 12 elements"));
        QVERIFY(user.find<QAbstractButton>("Least traffic").isHidden());
        user.document().undoStack().undo();
        QCOMPARE(user.field("Product"), example);

        user.pick("Steps by rank", LanesPicture::itemOfRank(2));
        QCOMPARE(user.document().viewpoint().rank, 2);
        user.click("Backward");
        QCOMPARE(user.workspace().currentPage().table()->cells(1)[1], "Multiply for dW");
    }

    void theSwitchAppearsWhenItWouldHelp()
    {
        Driver user;
        user.trigger("Multiply");
        user.type("Mesh", "x=4");
        user.type("Sizes", "I=8, J=128, K=4");
        user.type("Product", "A[I, J_x] * B[J, K] -> C[I, K]");
        QCOMPARE(user.find<QAbstractButton>("Least traffic").text(), "Least traffic: 48 instead of 768");
        user.click("Least traffic");
        QVERIFY(says(user.workspace().currentPage().status(), "receives 48 elements"));
    }

    void pointingAtACellSpellsItOut()
    {
        Driver user;
        user.trigger("Multiply");
        auto& whole = user.find<Canvas>("The whole product");
        // The result's edges are the last two.
        QTest::mouseClick(&whole, Qt::LeftButton, {}, QPoint(edgeOf(whole, 4).x() + 14, edgeOf(whole, 5).y() + 14));
        QCOMPARE(user.workspace().figure(2).parts[1].title, "Y[0, 0] is row 0 of H times column 0 of W");
    }

    void anAxisIsDraggedOrClickedOntoAnEdge()
    {
        Driver user;
        user.trigger("Multiply");
        drag(user, "tp", "The whole product", 0);
        QVERIFY(user.field("Product").startsWith("H[batch_tp, ff] *"));

        user.trigger("Layout");
        user.click("Axis dp");
        auto& tensor = user.find<Canvas>("Tensor partition");
        QTest::mouseClick(&tensor, Qt::LeftButton, {}, edgeOf(tensor, 1));
        user.settle();
        QCOMPARE(user.field("Split"), "(tp, dp)");
        drag(user, "tp", "Tensor partition", 0);
        QCOMPARE(user.field("Split"), "(None, dp)");
    }

    void theTypedNotationStaysAndFollowsARenamedAxis()
    {
        Driver user;
        user.trigger("Layout");
        user.type("Split", "P('tp', None)");
        user.type("Mesh", "dp=2, model=4");
        user.press(Qt::Key_Return);
        QCOMPARE(user.field("Split"), "P('model', None)");
        user.trigger("Redistribute");
        QCOMPARE(user.field("From"), "dp=2, model=4 P('model', None)");
        QVERIFY(user.find<QAbstractButton>("Collective").isChecked());
    }

    void aLineOfFourStaysALineWithSquareCells()
    {
        Driver user;
        user.trigger("Layout");
        user.type("Tensor", "[seq=8, d=2]");
        user.type("Split", "x=4 (x, None)");
        const auto boxOf = [&](const char* name, Rank rank) {
            const auto& canvas = user.find<Canvas>(name);
            return *canvas.picture()->locate(rank, canvas.view());
        };
        QVERIFY(boxOf("Device mesh", 0).top() == boxOf("Device mesh", 3).top()
                || boxOf("Device mesh", 0).left() == boxOf("Device mesh", 3).left());
        QCOMPARE(boxOf("Tensor partition", 0).width(), boxOf("Tensor partition", 0).height());
        QVERIFY(says(user.facts(), "The dimension seq is cut 4 ways"));
    }

    void aCollectiveOpensHopByHopAndASceneKeepsIt()
    {
        Driver user;
        user.trigger("Multiply");
        user.type("Sizes", "batch=3, ff=6, model=2");
        user.click("Watch hop by hop");
        QCOMPARE(user.document().viewpoint().page, "redistribute");
        QCOMPARE(user.document().player().steps(), 4);
        user.document().player().seek(1.5);
        QVERIFY(says(user.facts(), "chunk B to rank 1") && !says(user.facts(), "MindSpore"));

        const Slide slide = parseScene(sceneText(user.workspace().capture()())).slides.front();
        QVERIFY(slide.viewpoint == user.document().viewpoint() && slide.time == 1.5);
        QVERIFY(slide.shownTensor->tensor.names == DimNames({"batch", "model"}));
        user.click("At once");
        QCOMPARE(user.document().player().steps(), 1);
    }

    void theRingAddsUpTheNumbersOfTheProduct()
    {
        Driver user;
        user.trigger("Multiply");
        const ProductChain chain = parseProduct(user.document().viewpoint().product);
        const DrawnProduct product(chain, false, false);
        const auto& [left, right, result] = product.runOf(0)->wholes;
        user.click("Watch hop by hop");
        const Slide slide = parseScene(sceneText(user.workspace().capture()())).slides.front();
        // H is 3 × 6 and W is 6 × 4. Each of three ranks has two of the six products.
        for (Index term = 0; term < 3; ++term) {
            for (Index element = 0; element < 12; ++element) {
                double sum = 0;
                for (const Index inner : {2 * term, 2 * term + 1})
                    sum += left.values[element / 4 * 6 + inner] * right.values[inner * 4 + element % 4];
                QCOMPARE(slide.shownTensor->termValues.listed.at(term).at(element), static_cast<Index>(sum));
            }
        }
    }

    void aMatMulOfAGraphOpensAsItIsUsed()
    {
        Driver user;
        user.open({sourcePath("resources/graphs/megatron-MLP.json")});
        user.type("Search", "up");
        QVERIFY(says(user.workspace().figure(0).parts[1].note, "up.weightᵀ"));
        user.click("Play");
        QCOMPARE(user.field("Product"), "x[M_m, K] * up_weightᵀ[K, N_n] -> up[M_m, N_n]");
        QVERIFY(says(user.workspace().currentPage().status(), "Verified"));
    }

    void onASmallMeshEveryRanksBlocksFlyInWaves()
    {
        const DrawnPlan plan(std::make_shared<Plan>(makePlan({.from = parseLayout("x=4 (None) partial=x").layout,
                                                              .to = parseLayout("x=4 (None)").layout,
                                                              .shape = Shape{16}})),
                             {}, {});
        const FlightSchedule schedule(plan, RankTrace(plan.plan(), 0), false);
        std::set<std::pair<double, Rank>> departures;
        for (Rank rank = 0; rank < 4; ++rank) {
            Index elements = 0;
            for (const auto& [flight, begin, end] : schedule.inStep(0).at(rank)) {
                elements += elementsIn(flight.parts);
                QVERIFY(departures.emplace(begin, flight.sender).second && end <= 1);
            }
            QCOMPARE(elements, 24);
        }
    }

    void everyExampleIsDrawnInBothPasses()
    {
        Driver user;
        user.trigger("Multiply");
        for (int example = 0; example < std::ssize(productExamples()); ++example) {
            emit user.find<QComboBox>("Example").activated(example);
            for (const char* pass : {"Backward", "Forward"}) {
                user.click(pass);
                QVERIFY2(says(user.workspace().currentPage().status(), "Verified")
                             && user.label("Field error").isEmpty(),
                         productExamples()[example].title.c_str());
                user.document().player().seek(1.5);
                QVERIFY(!user.window().grab().isNull());
            }
        }
    }

    void theHuesStayApartWithoutGreen()
    {
        for (Index first = 0; first < 8; ++first) {
            for (Index second = 0; second < first; ++second) {
                const auto [left, right] = std::pair(withoutGreen(hueColour(first)), withoutGreen(hueColour(second)));
                QVERIFY(std::hypot(left[0] - right[0], left[1] - right[1], left[2] - right[2]) > 45);
            }
        }
    }
};

QTEST_MAIN(TeachingTest)
#include "teaching_test.moc"
