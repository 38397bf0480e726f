#include "tests/support/property.h"
#include "tests/support/support.h"
#include "ui/export/csv.h"
#include "ui/pictures/convert/reads_picture.h"
#include "ui/pictures/held_colours.h"
#include "ui/pictures/layout/mesh_picture.h"
#include "ui/pictures/layout/tensor_picture.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/redistribute/flow_picture.h"
#include "ui/pictures/redistribute/stack_picture.h"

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

    void aHugeMeshShowsEverySliceAsABand()
    {
        for (const char* text :
             {"dp=16384, tp=8 (tp, None)", "pp=16, dp=8192, tp=8 (None, tp)", "dp=8, tp=16384 (dp, None)"}) {
            const QImage image = painted(MeshPicture(laidOut(parseLayout(text).layout, {})), wholeView);
            for (Index slice = 0; slice < 8; ++slice) {
                QRect band;
                for (int y = 0; y < image.height(); ++y) {
                    for (int x = 0; x < image.width(); ++x)
                        band |= image.pixel(x, y) == hueColour(slice).rgb() ? QRect(x, y, 1, 1) : QRect();
                }
                QVERIFY2(std::min(band.width(), band.height()) > 50, text);
                QVERIFY2(pixelsOf(image, band, hueColour(slice)) > Index{band.width()} * band.height() * 9 / 10, text);
            }
        }
    }

    void aPixelHasTheMeanColourOfWhatItsDeviceHolds()
    {
        const Shape shape{64, 64};
        const auto source = laidOut(parseLayout("x=8 (x, None)").layout, shape);
        for (const char* text : {"x=8 (x, None)", "x=8 (None, x)", "a=2, b=4 (a, b)", "a=2, b=4 (b, None)"}) {
            const Sharding held(parseLayout(text).layout, shape);
            const std::vector<QRgb> colours = heldColours(held, source->around({}), {});
            for (Position position = 0; position < 8; ++position) {
                ColourMean mean;
                for (const Index element : elementsOf(held.regionAt(position), shape))
                    mean.add(hueColour(element / 64 / 8).rgb());
                QCOMPARE(colours[held.layout().sliceAt(position)], mean.value());
            }
        }
    }

    void labelsLookAsQtDrawsThem()
    {
        const QRectF box(10, 10, 180, 20);
        const auto inkOf = [](const std::function<void(QPainter&)>& draw) {
            QImage image(200, 40, QImage::Format_ARGB32_Premultiplied);
            image.fill(Qt::transparent);
            QPainter painter(&image);
            draw(painter);
            painter.end();
            return image;
        };
        // Digits are not kerned, which a monospaced font never is.
        for (const QString text : {"rank 4711", "ranks 10, 98, …", "×2356", "权重 12", "whole"}) {
            for (const Qt::Alignment alignment : {Qt::AlignLeft, Qt::AlignHCenter, Qt::AlignRight}) {
                const QImage ours =
                    inkOf([&](QPainter& painter) { drawLabel(painter, box, alignment, text, Font::Mono, Qt::black); });
                const QImage theirs = inkOf([&](QPainter& painter) {
                    painter.setFont(fontOf(Font::Mono));
                    painter.drawText(box, static_cast<int>(alignment | Qt::AlignVCenter), text);
                });
                int difference = 0;
                for (int y = 0; y < ours.height(); ++y) {
                    for (int x = 0; x < ours.width(); ++x)
                        difference =
                            std::max(difference, std::abs(qAlpha(ours.pixel(x, y)) - qAlpha(theirs.pixel(x, y))));
                }
                QVERIFY2(difference < 100, qUtf8Printable(text + ": " + QString::number(difference)));
            }
            QVERIFY(std::abs(textWidth(text, Font::Label) - QFontMetricsF(fontOf(Font::Label)).horizontalAdvance(text))
                    < 2);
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

    void theLegendOfReadsHasADotOnlyIfACellHasOne()
    {
        const auto rows = std::make_shared<Layout>(parseLayout("x=2 (x, None)").layout);
        const ShardedModel model{
            .stages = {.devicesEach = 2},
            .parameters = {{.name = "w", .tensor = {.shape = Shape{4, 4}}, .stages = {{.layout = rows}}}}};
        const Comparison same = compare(model, model);
        const ReadsPicture reads(same, same.measure(), readMatrix(same, same.measure(), 128));
        const View view{.frame = wholeView.frame, .selected = 0};
        const auto dotsFor = [&](const std::vector<Rank>& asked) {
            const QImage image = painted(*reads.marking(asked), view);
            return std::pair(pixelsOf(image, reads.placement(view).content, view.theme->warning) > 0,
                             pixelsOf(image, {0, 580, 900, 20}, view.theme->warning) > 0);
        };
        // Rank 0 needs only its own file.
        QCOMPARE(dotsFor({0}), std::pair(false, false));
        QCOMPARE(dotsFor({0, 1}), std::pair(true, true));
    }

    void cellsStayTextInASpreadsheet()
    {
        const Scratch scratch;
        writeCsv(scratch.path("t.csv"), tableOf({"name", "map"}, {{"=cmd(\"a,b\")\n", "-1"}}));
        QCOMPARE(readText(scratch.path("t.csv")), "\xef\xbb\xbfname,map\r\n\"'=cmd(\"\"a,b\"\")\\x0a\",-1\r\n");
    }
};

QTEST_MAIN(PicturesTest)
#include "pictures_test.moc"
