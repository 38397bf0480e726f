#include "ui/pages/transport.h"

#include "ui/theme.h"

#include <QEvent>
#include <QHBoxLayout>
#include <QMenu>
#include <QPainter>

namespace shardscope {
namespace {

constexpr int ticksPerStep = 100;

/// From polygons on a square of 16.
QIcon iconOf(std::initializer_list<QPolygonF> shapes, const QColor& colour)
{
    QPixmap pixmap(64, 64);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(4, 4);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    for (const QPolygonF& shape : shapes)
        painter.drawPolygon(shape);
    return pixmap;
}

QToolButton* button(const QString& name, const QString& key)
{
    auto* made = new QToolButton;
    made->setAccessibleName(name);
    made->setToolTip(QString("%1 (%2)").arg(name, key));
    made->setFixedHeight(24);
    return made;
}

} // namespace

Transport::Transport(Player& player)
    : m_player(player)
    , m_play(button("Play or pause", "Space"))
    , m_back(button("Previous step", ","))
    , m_forward(button("Next step", "."))
    , m_speed(button("Speed", "[ and ]"))
    , m_slider(new QSlider(Qt::Horizontal))
{
    m_play->setObjectName("primary");
    m_play->setFixedWidth(34);
    m_speed->setPopupMode(QToolButton::InstantPopup);
    m_speed->setMenu(new QMenu(this));
    for (const double speed : {0.25, 0.5, 1.0, 2.0, 4.0, 8.0})
        m_speed->menu()->addAction(QString("%1×").arg(speed), this, [&player, speed] { player.setSpeed(speed); });
    m_slider->setAccessibleName("Time");
    m_slider->setSingleStep(ticksPerStep / 10);
    m_slider->setPageStep(ticksPerStep);

    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(4, 0, 0, 0);
    row->setSpacing(2);
    for (QToolButton* control : {m_play, m_back, m_forward, m_speed})
        row->addWidget(control);
    row->addSpacing(6);
    row->addWidget(m_slider, 1);

    connect(m_play, &QToolButton::clicked, &player, &Player::toggle);
    connect(m_back, &QToolButton::clicked, &player, &Player::stepBack);
    connect(m_forward, &QToolButton::clicked, &player, &Player::stepForward);
    connect(m_slider, &QSlider::valueChanged, &player,
            [&player](int ticks) { player.seek(static_cast<double>(ticks) / ticksPerStep); });
    connect(&player, &Player::changed, this, &Transport::follow);
    drawIcons();
    follow();
}

void Transport::drawIcons()
{
    const Theme& theme = currentTheme();
    m_drawnPlaying = m_player.playing();
    m_play->setIcon(m_drawnPlaying ? iconOf({QRectF(4, 3, 3, 10), QRectF(9, 3, 3, 10)}, theme.panel)
                                   : iconOf({{{4.5, 2.5}, {13.5, 8}, {4.5, 13.5}}}, theme.panel));
    m_back->setIcon(iconOf({QRectF(3, 4, 2, 8), {{12.5, 4}, {5.5, 8}, {12.5, 12}}}, theme.muted));
    m_forward->setIcon(iconOf({QRectF(11, 4, 2, 8), {{3.5, 4}, {10.5, 8}, {3.5, 12}}}, theme.muted));
}

void Transport::follow()
{
    if (m_drawnPlaying != m_player.playing())
        drawIcons();
    m_speed->setText(QString("%1×").arg(m_player.speed()));
    const QSignalBlocker quiet(m_slider);
    m_slider->setMaximum(m_player.steps() * ticksPerStep);
    m_slider->setValue(qRound(m_player.time() * ticksPerStep));
}

void Transport::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange)
        drawIcons();
    QWidget::changeEvent(event);
}

} // namespace shardscope
