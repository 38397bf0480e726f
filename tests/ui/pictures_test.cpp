#include "tests/support/property.h"
#include "tests/support/support.h"
#include "ui/export/table.h"
#include "ui/scenes/flow_picture.h"
#include "ui/scenes/mesh_picture.h"
#include "ui/scenes/stack_picture.h"
#include "ui/scenes/tensor_picture.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

const View wholeView{.frame = {0, 0, 900, 600}};

QImage painted(const Picture& picture, const View& view)
{
    QImage image(view.frame.size().toSize(), QImage::Format_RGB32);
    image.fill(Qt::white);
    QPainter painter(&image);
    picture.paint(painter, view);
    return image;
}

Index pixelsOf(const QImage& image, const QRectF& box, const QColor& colour)
{
    const QRect part = box.toRect() & image.rect();
    Index count = 0;
    for (int y = part.top(); y <= part.bottom(); ++y)
        count += std::ranges::count(
            std::span(reinterpret_cast<const QRgb*>(image.constScanLine(y)) + part.left(), part.width()), colour.rgb());
    return count;
}

std::shared_ptr<const LaidOutTensor> laidOut(const Layout& layout, std::optional<Shape> shape)
{
    return std::make_shared<LaidOutTensor>(std::vector{layout}, 1, layout.mesh().size(),
                                           TensorType{.shape = std::move(shape)}, std::nullopt);
}

std::shared_ptr<const DrawnPlan> drawn(const PlanRequest& request)
{
    return std::make_shared<DrawnPlan>(std::make_shared<Plan>(makePlan(request)), std::nullopt, std::nullopt);
}

} // namespace

class PicturesTest : public QObject {
    Q_OBJECT

private slots:
    void everyDeviceIsFoundWhereItIsDrawn()
    {
        QCOMPARE(checkProperty(150,
                               [] {
                                   const Index devices =
                                       std::vector<Index>{1, 7, 12, 64, 1021, 4096, 131072}[pick(0, 6)];
                                   const MeshPicture picture(
                                       laidOut(resolve(pickMindSporeLayout(devices, pick(0, 4), true)), {}));
                                   const Rank rank = pick(0, devices - 1);
                                   const QPointF middle = picture.locate(rank, wholeView)->center();
                                   require(wholeView.frame.contains(middle), "outside the frame");
                                   require(picture.hitTest(middle, wholeView).item == rank, "another device is there");
                               }),
                 "");
    }

    void everySliceIsFoundWhereItIsDrawn()
    {
        QCOMPARE(checkProperty(150,
                               [] {
                                   const Index devices = pick(1, 36);
                                   const Layout layout = resolve(pickMindSporeLayout(devices, pick(0, 5)));
                                   const TensorPicture picture(laidOut(layout, layout.smallestShape()));
                                   View view = wholeView;
                                   view.selected = pick(0, devices - 1);
                                   require(picture.hitTest(picture.locate(*view.selected, view)->center(), view).item
                                               == view.selected,
                                           "another slice is there");
                                   require(pixelsOf(painted(picture, view), view.frame, Qt::white) < Index{900} * 600,
                                           "nothing is drawn");
                               }),
                 "");
    }

    void replicasShareAColour()
    {
        const MeshPicture picture(laidOut(parseLayout("dp=2, tp=4 (tp, None)").layout, Shape{64, 64}));
        const QImage image = painted(picture, wholeView);
        for (Rank rank = 0; rank < 8; ++rank) {
            for (Index slice = 0; slice < 4; ++slice)
                QCOMPARE(pixelsOf(image, *picture.locate(rank, wholeView), hueColour(slice)) > 0, rank % 4 == slice);
        }
    }

    void blocksKeepTheirColourOnTheWay()
    {
        // From rows to columns: each rank starts with one colour and ends with all four.
        const auto plan = drawn({.from = parseLayout("x=4 (x, None)").layout,
                                 .to = parseLayout("x=4 (None, x)").layout,
                                 .shape = Shape{64, 64}});
        const FlowPicture picture(plan, std::make_shared<RankTrace>(plan->plan(), 0), FlowPicture::Cast::AllRanks);
        const auto area = [&](double time, Index hue) {
            View view = wholeView;
            view.time = time;
            return pixelsOf(painted(picture, view), *picture.locate(2, view), hueColour(hue));
        };
        const Index block = area(0, 2);
        QVERIFY(block > 1000);
        for (Index hue = 0; hue < 4; ++hue) {
            QCOMPARE(area(0, hue) > 0, hue == 2);
            QVERIFY(std::abs(area(1, hue) - block) < block / 10);
            QVERIFY(std::abs(area(2, hue) - block / 4) < block / 10);
        }
    }

    void anyPlanIsDrawnAtAnyTime()
    {
        QCOMPARE(checkProperty(
                     80,
                     [] {
                         const auto devices = [] { return std::vector<Index>{1, 4, 6, 8, 48}[pick(0, 4)]; };
                         const Index tensorRank = pick(1, 3);
                         PlanRequest request{.from = resolve(pickMindSporeLayout(devices(), tensorRank)),
                                             .to = resolve(pickMindSporeLayout(devices(), tensorRank))};
                         const auto plan = drawn(request);
                         const auto trace =
                             std::make_shared<RankTrace>(plan->plan(), pick(0, plan->plan().rankCount() - 1));
                         View view = wholeView;
                         view.time = static_cast<double>(pick(0, 10 * std::ssize(plan->plan().steps))) / 10;
                         view.selected = trace->rank;
                         const FlowPicture group(plan, trace, FlowPicture::Cast::Group);
                         require(group.locate(trace->rank, view).has_value(), "the close-up lacks the traced rank");
                         const FlowPicture all(plan, trace, FlowPicture::Cast::AllRanks);
                         const StackPicture stack(plan, trace);
                         for (const Picture* picture : std::initializer_list<const Picture*>{&group, &all, &stack})
                             require(pixelsOf(painted(*picture, view), view.frame, lightTheme().text) > 0,
                                     "the traced rank is not marked");
                     }),
                 "");
    }

    void theStackOfAHugePlanIsAggregated()
    {
        const auto plan =
            drawn({.from = parseLayout("x=4096 (x, None)").layout, .to = parseLayout("x=4096 (None, x)").layout});
        const StackPicture stack(plan, std::make_shared<RankTrace>(plan->plan(), 77));
        QCOMPARE(stack.rowCount(), 8);
        QCOMPARE(stack.hitTest({20, 50}, wholeView).lines, QStringList{"512 ranks in 0…511"});
    }

    void cellsStayTextInASpreadsheet()
    {
        const Scratch scratch;
        writeCsv(scratch.path("t.csv"),
                 {{"name", "map"}, 1, [](Index) { return std::vector<std::string>{"=cmd(\"a,b\")\n", "-1"}; }});
        QCOMPARE(readText(scratch.path("t.csv")), "\xef\xbb\xbfname,map\r\n\"'=cmd(\"\"a,b\"\")\\x0a\",-1\r\n");
    }
};

QTEST_MAIN(PicturesTest)
#include "pictures_test.moc"
