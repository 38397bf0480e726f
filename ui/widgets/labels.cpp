#include "ui/widgets/labels.h"

#include "ui/text.h"

#include <QEvent>
#include <QPainter>

namespace shardscope {

void setTone(QWidget* widget, const char* tone)
{
    if (widget->property("tone").toString() == tone)
        return;
    widget->setProperty("tone", tone);
    restyle(widget);
}

QLabel* plainLabel(const QString& text, Font font, const char* tone)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setFont(fontOf(font));
    label->setProperty("tone", tone);
    return label;
}

QWidget* horizontalRule()
{
    auto* rule = new QFrame;
    rule->setObjectName("rule");
    rule->setFixedHeight(1);
    return rule;
}

ElidedLabel::ElidedLabel(Font font, const char* tone, Qt::Alignment alignment, Qt::TextElideMode mode)
    : m_mode(mode)
{
    setTextFormat(Qt::PlainText);
    setFont(fontOf(font));
    setProperty("tone", tone);
    setAlignment(alignment | Qt::AlignVCenter);
}

bool ElidedLabel::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip)
        setToolTip(sizeHint().width() > width() ? literalTooltip({text()}) : QString());
    return QLabel::event(event);
}

void ElidedLabel::paintEvent(QPaintEvent*)
{
    const QString fitting =
        sizeHint().width() <= width() ? text() : fontMetrics().elidedText(text(), m_mode, contentsRect().width());
    QPainter(this).drawText(contentsRect(), static_cast<int>(alignment()) | Qt::TextSingleLine, fitting);
}

} // namespace shardscope
