#include "ui/widgets/field_row.h"

#include "ui/widgets/labels.h"

namespace shardscope {

FieldRow::FieldRow()
    : m_message(plainLabel({}, Font::Label, "error"))
{
    m_message->setObjectName("Field error");
    m_message->setWordWrap(true);
    m_message->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_message->hide();
    m_halves->setSpacing(8);
    allowBreak();
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(4);
    column->addLayout(m_halves);
    column->addWidget(m_message);
}

void FieldRow::allowBreak()
{
    m_row = new QHBoxLayout;
    m_row->setSpacing(8);
    m_halves->addLayout(m_row, 1);
}

QSize FieldRow::minimumSizeHint() const
{
    return {std::max(m_halves->itemAt(0)->minimumSize().width(), m_row->minimumSize().width()),
            QWidget::minimumSizeHint().height()};
}

void FieldRow::resizeEvent(QResizeEvent*)
{
    // Below this width, the labels of the Training page's fields would be cut.
    constexpr int roomForBoth = 1200;
    m_halves->setDirection(m_halves->count() > 1 && width() < roomForBoth ? QBoxLayout::TopToBottom
                                                                          : QBoxLayout::LeftToRight);
}

Field* FieldRow::addField(const QString& label, const QString& placeholder, int stretch)
{
    auto* field = new Field(label, placeholder);
    m_fields << field;
    m_row->addWidget(field, stretch);
    connect(field->edit(), &QLineEdit::textEdited, this, [this, field] { commit(field); });
    return field;
}

void FieldRow::fitWidths()
{
    for (Field* field : m_fields) {
        const QString text = field->edit()->text().isEmpty() ? field->edit()->placeholderText() : field->edit()->text();
        m_row->setStretchFactor(field, static_cast<int>(std::clamp<qsizetype>(text.size(), 10, 60)) + 3);
    }
}

void FieldRow::addControl(QWidget* control, int stretch)
{
    m_row->addWidget(control, stretch, Qt::AlignBottom);
}

void FieldRow::showNote(const QString& note)
{
    showError(note, nullptr);
    setTone(m_message, "muted");
}

void FieldRow::showError(const QString& error, const Field* blamed)
{
    setTone(m_message, "error");
    m_message->setText(error);
    m_message->setVisible(!error.isEmpty());
    for (Field* field : m_fields)
        field->setInvalid(field == blamed);
}

} // namespace shardscope
