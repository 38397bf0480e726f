#include "core/notation/notation.h"
#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"
#include "ui/lessons/thumbnails.h"
#include "ui/text.h"
#include "ui/workspace/backstage.h"

#include <QRegularExpression>

#include <numeric>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// The last percentage or size in the caption, which is the one that the slide is about.
QString lastFigureIn(const QString& caption)
{
    static const QRegularExpression figure(R"([\d.]+(%| GiB))");
    QString last;
    for (const QRegularExpressionMatch& match : figure.globalMatch(caption))
        last = match.captured();
    return last;
}

} // namespace

class LessonsTest : public QObject {
    Q_OBJECT

private slots:
    void everySlideShowsWhatItsCaptionSays()
    {
        Driver driver;
        for (const Example& lesson : lessons()) {
            driver.open(lesson.sources);
            const Scene scene = driver.workspace().scene();
            for (Index index = 0; index < std::ssize(scene.slides); ++index) {
                const Slide& slide = scene.slides[index];
                const std::string place = scene.title + ", slide " + std::to_string(index + 1) + ": ";
                Figure figure = slidesOf(driver.workspace(), {}, {})(index)(slide.time);
                QCOMPARE(place + surpriseIn(slide, figure).value_or(Finding()).message, place);
                QCOMPARE(driver.workspace().currentKind().name, slide.viewpoint.page);
                QCOMPARE(figure.caption.toStdString(), slide.caption);
                QCOMPARE(figure.title.toStdString(), slide.title);
                QVERIFY2(figure.parts.isEmpty() == slide.isText() && slide.time <= figure.steps
                             && (!slide.plays || endOf(slide, figure) > slide.time),
                         place.c_str());
                const QString said = lastFigureIn(std::exchange(figure.caption, {}));
                // The figures in a question are what is given, and no picture shows those.
                QVERIFY2(slide.isText() || !slide.viewpoint.ask.empty()
                             || svgOf(figure, {1200, 675}, lightTheme()).contains(said.toUtf8()),
                         qPrintable(place.c_str() + said));
            }
        }
    }

    void aSlideLooksTheSameWhicheverSlideCameBefore()
    {
        Driver driver;
        for (const Example& lesson : lessons()) {
            driver.open(lesson.sources);
            const Scene scene = driver.workspace().scene();
            std::vector<Index> forward(scene.slides.size());
            std::iota(forward.begin(), forward.end(), 0);
            std::vector<Index> skipping = forward;
            std::ranges::stable_partition(skipping, [](Index index) { return index % 2 == 0; });
            std::map<Index, QByteArray> pictures;
            for (const std::vector<Index>& order : {forward, {forward.rbegin(), forward.rend()}, skipping}) {
                for (const Index index : order) {
                    const std::string place = scene.title + ", slide " + std::to_string(index + 1);
                    const double time = scene.slides[index].time;
                    const Figure figure = slidesOf(driver.workspace(), {}, {})(index)(time);
                    QVERIFY2(figure.steps == 0 || driver.document().player().time() == time, place.c_str());
                    const QByteArray picture = svgOf(figure, {1200, 675}, lightTheme());
                    QVERIFY2(picture == pictures.emplace(index, picture).first->second, place.c_str());
                }
            }
        }
    }

    void aPlanCanBeShownAtItsEndStraightAfterATextSlide()
    {
        Driver driver;
        driver.open({bundledPath("lessons/04-ring.json")});
        driver.workspace().showSlide(1);
        driver.workspace().showSlide(0);
        driver.document().show({.tensor = parseTensorType("[8]"),
                                .source = Side::of(parseLayout("x=2 (None) partial=x").layout),
                                .target = Side::of(parseLayout("x=2 (None)").layout)});
        driver.trigger("To the end");
        // A ring all-reduce of n ranks takes 2 × (n − 1) hops.
        QCOMPARE(driver.document().player().time(), 2);
    }

    void eachLessonAsksAnswersAndLeadsOn()
    {
        const Driver driver;
        QStringList tracks;
        for (std::size_t index = 0; index < lessons().size(); ++index) {
            const Scene scene = readScene(lessons()[index].sources.source);
            QCOMPARE(scene.slides.end()[-2].title + scene.slides.back().title, "QuestionAnswer");
            QCOMPARE(resolved(scene.next), index + 1 < lessons().size() ? lessons()[index + 1].sources.source : Path());
            QCOMPARE(std::ranges::count_if(scene.slides, &Slide::isCover), 1);
            if (!tracks.endsWith(lessons()[index].track))
                tracks << lessons()[index].track;
        }
        QCOMPARE(tracks, QStringList({"Distributed training", "MindSpore and checkpoints"}));
    }

    void theThumbnailsDiffer()
    {
        const Driver driver;
        Thumbnails thumbnails;
        QList<QImage> images;
        connect(&thumbnails, &Thumbnails::drawn, [&](std::size_t, const Figure& figure) {
            images << (figure.parts.isEmpty() ? QImage() : figureImage(figure, {240, 135}, lightTheme()));
        });
        thumbnails.setWanted(true);
        QTRY_COMPARE_WITH_TIMEOUT(images.size(), std::ssize(lessons()), 120'000);
        for (const QImage& image : std::as_const(images))
            QVERIFY(!image.isNull() && images.count(image) == 1);
    }
};

QTEST_MAIN(LessonsTest)
#include "lessons_test.moc"
