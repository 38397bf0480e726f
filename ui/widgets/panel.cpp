#include "ui/widgets/panel.h"

namespace shardscope {

Panel::Panel(const QString& title, QWidget* content)
    : m_title(new ElidedLabel(Font::Title))
    , m_note(new ElidedLabel(Font::Label, "muted", Qt::AlignRight))
    , m_header(new QHBoxLayout)
    , m_body(new QVBoxLayout(this))
{
    setObjectName("panel");
    m_title->setText(title);
    m_title->setMinimumHeight(24);
    m_note->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_header->setContentsMargins(4, 0, 4, 0);
    m_header->setSpacing(8);
    m_header->addWidget(m_title);
    m_header->addWidget(m_note, 1);
    m_body->setContentsMargins(10, 8, 10, 10);
    m_body->setSpacing(4);
    m_body->addLayout(m_header);
    if (content != nullptr)
        m_body->addWidget(content, 1);
}

void Panel::addTool(QWidget* tool, int stretch)
{
    m_header->insertWidget(m_header->count() - 1, tool, stretch);
}

} // namespace shardscope
