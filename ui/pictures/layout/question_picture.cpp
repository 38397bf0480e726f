#include "ui/pictures/layout/question_picture.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double verdictRoom = 62;
/// Of the width, for what stands on the left: the tensor beside the ranks, or the options beside the devices.
constexpr double leftShare = 0.3;

QRectF roomAboveVerdict(const View& view)
{
    return view.frame.adjusted(0, 0, 0, -verdictRoom - 8);
}

QRectF cellOfGrid(const QRectF& room, Index at, Index columns, Index rows, double tallest)
{
    const QSizeF cell(room.width() / static_cast<double>(columns),
                      std::min(tallest, room.height() / static_cast<double>(rows)));
    const auto [row, column] = std::div(at, columns);
    const QPointF corner(room.left() + cell.width() * static_cast<double>(column),
                         room.center().y()
                             + cell.height() * (static_cast<double>(row) - static_cast<double>(rows) / 2));
    return QRectF(corner, cell).adjusted(3, 3, -3, -3);
}

} // namespace

QuestionPicture::QuestionPicture(std::shared_ptr<const Question> question, Answer answer)
    : m_question(std::move(question))
    , m_answer(std::move(answer))
{
    if (m_question->kind() == Question::Kind::Choose)
        return;
    const Shape& shape = m_answer.sharding.shape();
    const bool hides = m_question->kind() == Question::Kind::Ranks && m_answer.isRight != true;
    const Layout layout = hides ? Layout(Mesh(), std::vector<Cuts>(shape.size())) : m_answer.sharding.layout();
    m_tensor =
        std::make_shared<const LaidOutTensor>(std::vector{layout}, 1, layout.mesh().size(),
                                              TensorType{.shape = shape, .names = m_question->names()}, std::nullopt);
}

std::optional<QRectF> QuestionPicture::locate(Index item, const View& view) const
{
    const QRectF room = roomAboveVerdict(view);
    const Index count = m_question->optionCount();
    const double left = room.width() * leftShare;
    if (item == checkButton && m_question->kind() == Question::Kind::Ranks)
        return QRectF(view.frame.right() - 124, view.frame.bottom() - verdictRoom + 13, 112, verdictRoom - 26);
    if (item >= count)
        return std::nullopt;
    if (m_question->kind() == Question::Kind::Choose)
        return cellOfGrid(room, item, 1, count, 64);
    if (m_question->kind() == Question::Kind::Split)
        return cellOfGrid(room.adjusted(0, 0, left - room.width() - 12, 0), item, 1, count, 52);
    const Mesh& mesh = m_question->sharding().mesh();
    const Index columns = mesh.axes().empty() ? 1 : std::min<Index>(8, mesh.axes().back().size);
    return cellOfGrid(room.adjusted(left + 16, 0, 0, 0), *mesh.positionOf(item), columns, ceilDiv(count, columns), 110);
}

QString QuestionPicture::verdict() const
{
    if (!m_answer.isRight)
        return shown(m_question->task());
    const char* wrong = m_question->kind() == Question::Kind::Choose ? "No. " : "Not yet. ";
    return (*m_answer.isRight ? "Right. " : wrong) + shown(m_answer.explanation);
}

void QuestionPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    for (Index option = 0; option < m_question->optionCount(); ++option)
        paintOption(painter, option, view);
    if (m_tensor)
        paintTensor(painter, view);
    const QRectF line(view.frame.left(), view.frame.bottom() - verdictRoom, view.frame.width(), verdictRoom);
    const QColor tone = m_answer.isRight == true ? theme.good : theme.warning;
    drawRounded(painter, line, 8, m_answer.isRight ? mix(theme.panel, tone, 0.16) : theme.card);
    const std::optional<QRectF> button = locate(checkButton, view);
    const QRectF words = line.adjusted(16, 2, button ? -140 : -16, -2);
    const Font font =
        wrappedHeight(verdict(), Font::Caption, words.width()) <= words.height() ? Font::Caption : Font::Label;
    drawWrapped(painter, words, Qt::AlignVCenter, verdict(), font, m_answer.isRight ? theme.text : theme.muted);
    if (button) {
        drawRounded(painter, *button, 6, theme.accent);
        drawLabel(painter, *button, Qt::AlignHCenter, "Check", Font::Title, theme.panel);
    }
}

void QuestionPicture::paintOption(QPainter& painter, Index option, const View& view) const
{
    const Theme& theme = *view.theme;
    const QRectF box = *locate(option, view);
    const bool isOn = m_question->isOn(m_answer, option);
    QColor tone = theme.accent;
    if (m_answer.isRight == true)
        tone = theme.good;
    else if (m_question->kind() == Question::Kind::Choose)
        tone = theme.warning;
    drawRounded(painter, box, 8, isOn ? mix(theme.panel, tone, 0.16) : theme.panel,
                isOn ? QPen(tone, 2) : QPen(theme.faint));
    const QString text = shown(m_question->optionText(option));
    if (m_question->kind() == Question::Kind::Ranks) {
        drawLabel(painter, box.translated(0, -10), Qt::AlignHCenter, QString("rank %1").arg(option), Font::Title,
                  theme.text);
        drawLabel(painter, box.translated(0, 11), Qt::AlignHCenter, text, Font::Body, theme.muted);
        return;
    }
    drawLabel(painter, box.adjusted(14, 0, 0, 0), Qt::AlignLeft, QString::number(option + 1), Font::Title,
              theme.accent);
    drawLabel(painter, box.adjusted(40, 0, -8, 0), Qt::AlignLeft, text, Font::Caption, theme.text);
}

void QuestionPicture::paintTensor(QPainter& painter, const View& view) const
{
    const QRectF room = roomAboveVerdict(view);
    if (m_question->kind() == Question::Kind::Split)
        return MeshPicture(m_tensor).paint(painter, {room.adjusted(room.width() * leftShare, 0, 0, 0), view.theme});
    const ColouredTensor& tensor = m_tensor->around({});
    const QRectF box = tensor.plane().boxIn(
        QRectF(room.topLeft(), QSizeF(room.width() * leftShare, room.height())).adjusted(6, 6, -6, -6), 1.2);
    tensor.paintRegion(painter, wholeRegion(tensor.plane().shape()), box);
    tensor.paintOutline(painter, m_question->element(), box, QPen(view.theme->text, 3));
}

Hit QuestionPicture::hitTest(const QPointF& point, const View& view) const
{
    for (Index option = 0; option <= m_question->optionCount(); ++option) {
        const Index item = option < m_question->optionCount() ? option : checkButton;
        if (locate(item, view).value_or(QRectF()).contains(point))
            return {item};
    }
    return {};
}

QStringList QuestionPicture::describeSelection(const View&) const
{
    return {verdict()};
}

} // namespace shardscope
