#pragma once

#include "core/scene/question.h"
#include "ui/pictures/layout/mesh_picture.h"

namespace shardscope {

/// A question with the student's answer so far. An item is one of the question's options, or the button that checks.
class QuestionPicture : public Picture {
public:
    static constexpr Index checkButton = 1000;

    QuestionPicture(std::shared_ptr<const Question> question, Answer answer);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    QStringList describeSelection(const View& view) const override;

private:
    QString verdict() const;
    void paintOption(QPainter& painter, Index option, const View& view) const;
    void paintTensor(QPainter& painter, const View& view) const;

    std::shared_ptr<const Question> m_question;
    Answer m_answer;
    /// Null for a choice. While the ranks are asked for, it is the whole tensor, which gives nothing away.
    std::shared_ptr<const LaidOutTensor> m_tensor;
};

} // namespace shardscope
