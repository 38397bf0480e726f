#include "ui/window/presentation.h"

#include "ui/pictures/painting.h"

#include <QKeyEvent>

namespace shardscope {

Presentation::Presentation(Workspace& workspace, QWidget* parent)
    : QWidget(parent, Qt::Window)
    , m_workspace(workspace)
{
    setObjectName("Presentation");
    setAccessibleName(objectName());
    setWindowTitle("Shardscope presentation");
    setAttribute(Qt::WA_DeleteOnClose);
    setFocusPolicy(Qt::StrongFocus);
    Document& document = workspace.document();
    const auto repaint = [this] { update(); };
    connect(&document, &Document::changed, this, repaint);
    connect(&document.player(), &Player::changed, this, repaint);
    connect(&document.jobs(), &Jobs::busyChanged, this, repaint);
}

void Presentation::paintEvent(QPaintEvent*)
{
    const Theme& theme = currentTheme();
    QPainter painter(this);
    paintFigure(painter, m_workspace.figure(m_workspace.document().player().time()), size(), theme, 1120);
    const auto slides = m_workspace.scene().slides.size();
    const QString place = slides > 1 ? QString("%1 / %2   ").arg(m_workspace.slideIndex() + 1).arg(slides) : QString();
    drawLabel(painter, QRectF(0, height() - 22, width() - 14, 18), Qt::AlignRight, place + "← →   Esc", Font::Label,
              theme.muted);
}

void Presentation::advance(int direction)
{
    Player& player = m_workspace.document().player();
    const int steps = m_workspace.figure(0).steps;
    if (direction > 0 && steps > 0 && player.time() < steps)
        player.stepForward();
    else if (direction < 0 && steps > 0 && player.time() > 0)
        player.stepBack();
    else
        m_workspace.showSlide(m_workspace.slideIndex() + direction);
}

void Presentation::keyPressEvent(QKeyEvent* event)
{
    switch (event->key()) {
    case Qt::Key_Right:
    case Qt::Key_PageDown: // what a presenter's remote sends
        return advance(1);
    case Qt::Key_Left:
    case Qt::Key_PageUp:
        return advance(-1);
    case Qt::Key_Down:
        return m_workspace.showSlide(m_workspace.slideIndex() + 1);
    case Qt::Key_Up:
        return m_workspace.showSlide(m_workspace.slideIndex() - 1);
    case Qt::Key_Space:
        return m_workspace.document().player().toggle();
    case Qt::Key_Escape:
    case Qt::Key_F5:
        close();
        return;
    default:
        event->ignore();
    }
}

void Presentation::mousePressEvent(QMouseEvent* event)
{
    advance(event->button() == Qt::RightButton ? -1 : 1);
}

} // namespace shardscope
