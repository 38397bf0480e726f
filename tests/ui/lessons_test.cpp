#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"
#include "ui/text.h"

using namespace shardscope;
using namespace shardscope::test;

class LessonsTest : public QObject {
    Q_OBJECT

private slots:
    void everySlideShowsWhatItShould()
    {
        // One lesson is about faults. These are its slides, and what each must run into.
        const std::map<std::string, std::string> faults{{"block.down.weight", "map-out-of-range"},
                                                        {"embedding.weight", "size-indivisible"},
                                                        {"head.weight", "convert-axis-order"}};
        Driver driver;
        QCOMPARE(lessons().size(), 10U);
        for (const Example& lesson : lessons()) {
            driver.open(lesson.sources);
            const Scene scene = driver.workspace().scene();
            QCOMPARE(shown(scene.title), lesson.title);
            QVERIFY(!scene.summary.empty() && scene.slides.size() >= 3);
            for (std::size_t index = 0; index < scene.slides.size(); ++index) {
                const Slide& slide = scene.slides[index];
                driver.workspace().showSlide(static_cast<Index>(index));
                driver.settle();
                const Figure figure = driver.workspace().figure(slide.time);
                const auto trouble = figure.failure ? figure.failure : figure.error;
                const std::string place = scene.title + ", slide " + std::to_string(index + 1) + ": ";
                QCOMPARE(place + (trouble ? trouble->code : ""),
                         place + (faults.contains(slide.parameter) ? faults.at(slide.parameter) : ""));
                QCOMPARE(driver.message(), QString());
                QCOMPARE(driver.workspace().currentKind().name, slide.viewpoint.page);
                QCOMPARE(driver.document().viewpoint().rank, slide.viewpoint.rank);
                QCOMPARE(figure.caption, shown(slide.caption));
                QVERIFY2(!slide.caption.empty() && (!slide.plays || figure.steps > slide.time), place.c_str());
            }
        }
    }
};

QTEST_MAIN(LessonsTest)
#include "lessons_test.moc"
