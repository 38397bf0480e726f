#include "ui/widgets/field.h"

#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QKeyEvent>
#include <QVBoxLayout>

namespace shardscope {
namespace {

void stack(QWidget* owner, const QString& text, QWidget* control)
{
    auto* label = new ElidedLabel(Font::Small, "muted");
    label->setText(text);
    control->setAccessibleName(text);
    control->setFixedHeight(30);
    auto* column = new QVBoxLayout(owner);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(3);
    column->addWidget(label);
    column->addWidget(control);
    owner->setFocusProxy(control);
}

} // namespace

Field::Field(const QString& label, const QString& placeholder)
    : m_edit(new QLineEdit)
{
    m_edit->setObjectName(label);
    m_edit->setFont(fontOf(Font::Mono));
    m_edit->setPlaceholderText(placeholder);
    m_edit->setMaxLength(1 << 24); // a list of devices can be long, and must not be cut silently
    m_edit->installEventFilter(this);
    stack(this, label, m_edit);
}

void Field::setText(const std::string& text)
{
    if (text == this->text())
        return;
    m_edit->setText(QString::fromStdString(text));
    m_edit->setCursorPosition(0);
    fitText();
}

void Field::resizeEvent(QResizeEvent*)
{
    fitText();
}

void Field::fitText()
{
    const QString text = m_edit->text().isEmpty() ? m_edit->placeholderText() : m_edit->text().left(600);
    const auto fits = [&](Font font) { return QFontMetrics(fontOf(font)).horizontalAdvance(text) <= width() - 20; };
    m_edit->setFont(fontOf(fits(Font::Mono) ? Font::Mono : Font::MonoSmall));
    m_edit->setToolTip(fits(Font::MonoSmall) ? QString() : literalTooltip({text}));
}

void Field::setInvalid(bool faulty)
{
    setTone(m_edit, faulty ? "error" : "");
}

bool Field::eventFilter(QObject*, QEvent* event)
{
    if (event->type() != QEvent::ShortcutOverride)
        return false;
    // Text that was never accepted is not in the document's history, so the line edit takes that back itself.
    const auto* key = static_cast<QKeyEvent*>(event);
    const bool pending = m_edit->property("tone") == "error" && m_edit->isUndoAvailable();
    return !pending && (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo));
}

QWidget* labelled(const QString& label, QWidget* control)
{
    auto* owner = new QWidget;
    stack(owner, label, control);
    return owner;
}

} // namespace shardscope
