#include "ui/widgets/stepper.h"

#include "ui/pictures/painting.h"

#include <QLineEdit>
#include <QMouseEvent>

#include <bit>

namespace shardscope {
namespace {

constexpr int arrowsWidth = 17;

} // namespace

Stepper::Stepper(const QString& name, int most)
{
    setObjectName(name);
    setAccessibleName(name);
    setRange(1, most);
    setFixedHeight(30);
    setKeyboardTracking(false);
}

int Stepper::nextValue(int direction) const
{
    const Index most = m_whole > 0 ? std::min<Index>(m_whole, maximum()) : maximum();
    for (Index next = std::min<Index>(value() + direction, direction < 0 ? most : maximum()); next >= 1 && next <= most;
         next += direction) {
        if (m_whole > 0 ? m_whole % next == 0 : std::has_single_bit(static_cast<std::size_t>(next)))
            return static_cast<int>(next);
    }
    return value();
}

void Stepper::stepBy(int steps)
{
    interpretText();
    setValue(nextValue(steps > 0 ? 1 : -1));
}

void Stepper::resizeEvent(QResizeEvent* event)
{
    QSpinBox::resizeEvent(event);
    lineEdit()->resize(width() - arrowsWidth - lineEdit()->x(), lineEdit()->height());
}

void Stepper::paintEvent(QPaintEvent* event)
{
    QSpinBox::paintEvent(event);
    QPainter painter(this);
    for (const int direction : {1, -1}) {
        const QPointF tip(width() - 10, height() / 2.0 - direction * 7.5);
        const QPen pen(nextValue(direction) == value() ? currentTheme().border : currentTheme().muted, 1.4,
                       Qt::SolidLine, Qt::RoundCap);
        for (const double side : {-3.5, 3.5})
            drawLine(painter, {tip, tip + QPointF(side, direction * 3.5)}, pen);
    }
}

void Stepper::mousePressEvent(QMouseEvent* event)
{
    if (event->button() == Qt::LeftButton && event->position().x() >= width() - arrowsWidth)
        stepBy(event->position().y() < height() / 2.0 ? 1 : -1);
}

} // namespace shardscope
