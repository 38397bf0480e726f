#include "core/scene/question.h"
#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"
#include "ui/lessons/study_record.h"

#include <bit>

using namespace shardscope;
using namespace shardscope::test;

namespace {

Scene lessonAsking(const std::string& members)
{
    return parseScene(R"({"shardscope_scene": 1, "title": "A", "slides": [{"tensor": "[4, 4]", )" + members + "}]}");
}

Question questionOf(const Slide& slide)
{
    return {parseJson(slide.viewpoint.ask), slide.shownTensor ? &*slide.shownTensor : nullptr};
}

/// How many sets of options give a right answer, if they are pressed in their order.
Index rightAnswersTo(const Question& question)
{
    Index count = 0;
    for (unsigned options = 1; options < 1U << question.optionCount(); ++options) {
        if (question.kind() == Question::Kind::Choose && !std::has_single_bit(options))
            continue;
        Answer answer = question.start();
        for (Index option = 0; option < question.optionCount(); ++option)
            answer = (options >> option & 1U) != 0 ? question.pressed(answer, option) : answer;
        answer = answer.isRight ? answer : question.checked(answer);
        count += answer.isRight == true && !answer.explanation.empty() ? 1 : 0;
    }
    return count;
}

} // namespace

class QuestionsTest : public QObject {
    Q_OBJECT

private slots:
    void everyLessonAsksAQuestionThatCanBeAnswered()
    {
        const Driver user;
        for (const Example& lesson : lessons()) {
            const Scene scene = readScene(lesson.sources.source);
            QCOMPARE(scene.slides.end()[-2].viewpoint.page, questionPage);
            for (const Slide& slide : scene.slides) {
                if (slide.viewpoint.page == questionPage)
                    QVERIFY2(rightAnswersTo(questionOf(slide)) >= 1, scene.title.c_str());
            }
            const Scene saved = parseScene(sceneText(scene));
            QVERIFY2(std::ranges::equal(
                         saved.slides, scene.slides, {}, [](const Slide& each) { return each.viewpoint.ask; },
                         [](const Slide& each) { return each.viewpoint.ask; }),
                     scene.title.c_str());
        }
    }

    void onlyTheTrueHoldersAreRight()
    {
        const Question question = questionOf(
            lessonAsking(R"json("layout": "x=2, y=2 (None, y)", "ask": {"holders_of": [0, 3]})json").slides[0]);
        QCOMPARE(rightAnswersTo(question), 1);
        QVERIFY(question.checked({.picked = {1, 3}, .sharding = question.sharding()}).isRight == true);
        QCOMPARE(question.checked({.picked = {2}}).explanation, "Rank 2 stands at x=1, y=0, so it holds [0:4, 0:2].");
    }

    void aMistakeInAQuestionIsNamed()
    {
        for (const char* members : {R"("ask": {})", R"("ask": {"choose": [{"text": "a"}, {"text": "b"}]})",
                                    R"("ask": {"holders_of": [0, 0]})", R"("ask": {"chose": []})",
                                    R"json("layout": "x=2 (x, None)", "ask": {"holders_of": [4, 0]})json",
                                    R"json("layout": "x=2 (x, None)", "ask": {"split_until": {"slices": 2}})json"})
            QCOMPARE(errorOf([&] { lessonAsking(members); }).code, "scene-invalid");
    }

    void aStudentAnswersByKeyAndTheCourseRemembers()
    {
        Driver user;
        const Path lesson = bundledPath("lessons/13-tensor-map.json");
        user.open({lesson});
        user.workspace().showSlide(4);
        user.settle();
        for (const Qt::Key key : {Qt::Key_4, Qt::Key_5, Qt::Key_Return})
            user.press(key);
        QVERIFY(user.workspace().currentPage().status().startsWith("2 more ranks"));
        for (const Qt::Key key : {Qt::Key_6, Qt::Key_7, Qt::Key_Return})
            user.press(key);
        QVERIFY(user.workspace().currentPage().status().startsWith("The layout has 2 slices"));
        QVERIFY(!progressOf(lesson).isDone());
        user.press(Qt::Key_PageDown);
        user.workspace().showSlide(0);
        user.restart();
        QVERIFY(progressOf(lesson).isDone());
    }

    void learnListsTheUsersOwnLessons()
    {
        Driver user;
        user.open({user.scratch().write("own.json",
                                        R"({"shardscope_scene": 1, "title": "Mine", "slides": [{"page": "text"}]})")});
        user.trigger("Learn");
        user.click("Mine");
        QCOMPARE(user.workspace().scene().title, "Mine");
    }

    void theCourseIsAFolderOfPagesWithAnIndex()
    {
        const Scratch scratch;
        for (const char* name : {"10 课#.json", "2.json"})
            scratch.write(std::string("in/") + name,
                          R"({"shardscope_scene": 1, "title": "<b>", "slides": [{"ask": {"choose":
                [{"text": "<i>", "why": "\u0022><u>"}, {"text": "b", "right": true}]}}]})");
        QCOMPARE(runProgram({"course", "in", "-o", "out"}, scratch.path()).status, 0);
        const QString index = QString::fromStdString(readText(scratch.path("out/index.html")));
        const QString first = QString::fromStdString(readText(scratch.path("out/2.html")));
        const QString link = "href=\"10%20%E8%AF%BE%23.html\"";
        QVERIFY(index.indexOf("href=\"2.html\"") < index.indexOf(link) && first.contains(link));
        QCOMPARE(first.count("<button data-"), 2);
        for (const char* tag : {"<b>", "<i>", "<u>"})
            QVERIFY(!index.contains(tag) && !first.contains(tag));
    }
};

QTEST_MAIN(QuestionsTest)
#include "questions_test.moc"
