#include "ui/lessons/slide_view.h"

#include "ui/export/handout.h"
#include "ui/text.h"
#include "ui/workspace/slide_edits.h"

#include <QKeyEvent>
#include <QScreen>
#include <QToolTip>

namespace shardscope {

SlideView::SlideView(Workspace& workspace)
    : m_workspace(workspace)
{
    setObjectName("Slide");
    setAccessibleName(objectName());
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);
    m_patience.setSingleShot(true);
    m_countdown.setSingleShot(true);
    Document& document = workspace.document();
    const auto repaint = [this] { update(); };
    connect(&document, &Document::changed, this, repaint);
    connect(&document.player(), &Player::changed, this, repaint);
    connect(&workspace, &Workspace::sceneChanged, this, repaint);
    for (const QTimer* timer : {&m_patience, &m_countdown})
        connect(timer, &QTimer::timeout, this, repaint);
    connect(&document.jobs(), &Jobs::busyChanged, this, [this](bool busy) {
        busy ? m_patience.start(400) : m_patience.stop();
        update();
    });
}

void SlideView::present(Workspace& workspace, QWidget* window)
{
    auto* screen = new SlideView(workspace);
    screen->setParent(window, Qt::Window);
    screen->setObjectName("Presentation");
    screen->setWindowTitle("Shardscope presentation");
    screen->setAttribute(Qt::WA_DeleteOnClose);
    screen->setGeometry(window->screen()->geometry());
    screen->showFullScreen();
}

QSizeF SlideView::sheet() const
{
    // The window's bars leave less height than a screen has.
    return isWindow() ? QSizeF(1120, 630) : QSizeF(1120, 570);
}

void SlideView::paintEvent(QPaintEvent*)
{
    const Player& player = m_workspace.document().player();
    if (!m_patience.isActive())
        m_figure = m_workspace.figure(player.time());
    setAccessibleDescription(m_figure.title + '\n' + m_figure.caption);
    if (isWindow() && m_figure.footer.isEmpty())
        m_figure.footer = "Esc ends the presentation";
    QPainter painter(this);
    paintFigure(painter, m_figure, size(), currentTheme(), sheet());
    if (const auto left = player.waitLeft()) {
        painter.fillRect(QRectF(0, 0, width() * (1 - *left), 3), mix(currentTheme().accent, currentTheme().panel, 0.4));
        m_countdown.start(100);
    }
}

void SlideView::advance(int direction)
{
    Player& player = m_workspace.document().player();
    const Slide* slide = m_workspace.scene().isLesson() ? m_workspace.slideOnScreen() : nullptr;
    const Figure figure = m_workspace.figure(0);
    const double begin = slide != nullptr ? slide->time : 0;
    const double end = slide != nullptr ? endOf(*slide, figure) : figure.steps;
    if (direction > 0 && player.time() < end)
        player.stepForward();
    else if (direction < 0 && figure.steps > 0 && player.time() > begin)
        player.stepBack();
    else
        turnSlide(m_workspace, direction);
}

void SlideView::keyPressEvent(QKeyEvent* event)
{
    if (const auto press = m_workspace.figure(0).pressKey; press && press(event->key()))
        return update();
    switch (event->key()) {
    case Qt::Key_Right:
        return advance(1);
    case Qt::Key_Left:
        return advance(-1);
    case Qt::Key_Down:
    case Qt::Key_PageDown: // what a presenter's remote sends
        return turnSlide(m_workspace, 1);
    case Qt::Key_Up:
    case Qt::Key_PageUp:
        return turnSlide(m_workspace, -1);
    case Qt::Key_Home:
        return m_workspace.showSlide(0);
    case Qt::Key_End:
        return m_workspace.showSlide(std::ssize(m_workspace.scene().slides) - 1);
    case Qt::Key_Space:
        return m_figure.steps > 0 ? m_workspace.document().player().toggle() : void();
    case Qt::Key_Escape:
    case Qt::Key_F5:
        event->setAccepted(isWindow() && close());
        return;
    default:
        event->ignore();
    }
}

void SlideView::mousePressEvent(QMouseEvent* event)
{
    const Figure figure = m_workspace.figure(m_workspace.document().player().time());
    const auto [part, hit] = hitFigure(figure, event->position(), size(), sheet());
    if (event->button() == Qt::LeftButton && (hit.item || hit.time))
        part->drawing.click(hit);
    else if (isWindow())
        advance(event->button() == Qt::RightButton ? -1 : 1);
    update();
}

void SlideView::mouseMoveEvent(QMouseEvent* event)
{
    const Hit hit = hitFigure(m_figure, event->position(), size(), sheet()).second;
    setCursor(hit.item || hit.time ? Qt::PointingHandCursor : Qt::ArrowCursor);
    // The audience would see a tooltip too.
    if (!isWindow())
        QToolTip::showText(event->globalPosition().toPoint(),
                           hit.lines.isEmpty() ? QString() : literalTooltip(hit.lines), this);
}

} // namespace shardscope
