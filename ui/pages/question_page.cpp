#include "ui/pages/page.h"
#include "ui/pictures/layout/question_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"

namespace shardscope {
namespace {

/// The page of a slide that asks the student. It keeps the answer until another question comes.
class QuestionPage : public Page {
public:
    explicit QuestionPage(Document& document)
        : Page(document)
    {
        (new QVBoxLayout(this))->addWidget(m_canvas);
        connect(m_canvas, &Canvas::picked, this, &QuestionPage::press);
    }

    std::optional<Index> rankCount() const override { return std::nullopt; }

    void refresh(Document::Changes) override
    {
        setDuration(0);
        const std::pair asked(document().viewpoint().ask, document().shownTensor());
        if (std::exchange(m_asked, asked) == asked)
            return;
        try {
            m_question = std::make_shared<const Question>(parseJson(asked.first), &asked.second);
            showAnswer(m_question->start());
        } catch (const InputError&) {
            // A slide sets its tensor before its question, so the two can differ for a moment.
            m_question.reset();
        }
    }

    Figure figure(double) const override
    {
        if (!m_question)
            return {};
        Figure figure{.parts = {{.name = "question", .drawing = m_canvas->drawing(), .scale = 1.15}},
                      .main = "question"};
        for (const Question::Choice& choice : m_question->choices())
            figure.choices.append({shown(choice.text), shown(choice.why), choice.isRight});
        // Ranks have their own numbers, and the other options count from 1.
        figure.pressKey = [canvas = m_canvas, first = m_question->kind() == Question::Kind::Ranks ? 0 : 1](int key) {
            const bool isDigit = key >= Qt::Key_0 && key <= Qt::Key_9;
            if (isDigit || key == Qt::Key_Return || key == Qt::Key_Enter)
                emit canvas->picked(isDigit ? key - Qt::Key_0 - first : QuestionPicture::checkButton);
            return isDigit || key == Qt::Key_Return || key == Qt::Key_Enter;
        };
        return figure;
    }

private:
    void press(Index item)
    {
        if (m_question)
            showAnswer(item == QuestionPicture::checkButton ? m_question->checked(m_answer)
                                                            : m_question->pressed(m_answer, item));
    }

    void showAnswer(Answer answer)
    {
        m_answer = std::move(answer);
        m_canvas->setPicture(std::make_shared<QuestionPicture>(m_question, m_answer));
        setStatus(m_answer.isRight ? shown(m_answer.explanation)
                                   : "You can also answer with the number keys and Enter.");
    }

    Canvas* m_canvas = new Canvas("Question");
    std::pair<std::string, ShownTensor> m_asked;
    std::shared_ptr<const Question> m_question;
    Answer m_answer;
};

const bool questionRegistered =
    registerPage({.order = 6,
                  .name = std::string(questionPage),
                  .title = "Question",
                  .make = [](Document& document) -> Page* { return new QuestionPage(document); },
                  .hasSidebar = false,
                  .hasTab = false});

} // namespace
} // namespace shardscope
