#include "ui/widgets/segments.h"

#include "ui/theme.h"

#include <QHBoxLayout>
#include <QToolButton>

namespace shardscope {

Segments::Segments(const QStringList& choices)
{
    setObjectName("segments");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(1, 1, 1, 1);
    row->setSpacing(0);
    setChoices(choices);
    connect(&m_buttons, &QButtonGroup::idClicked, this, &Segments::chosen);
}

void Segments::setChoices(const QStringList& choices)
{
    qDeleteAll(m_buttons.buttons());
    for (const QString& choice : choices) {
        auto* button = new QToolButton;
        button->setObjectName(choice);
        button->setText(QString(choice).replace('&', "&&"));
        button->setFont(fontOf(Font::Label));
        button->setCheckable(true);
        button->setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Preferred);
        m_buttons.addButton(button, static_cast<int>(m_buttons.buttons().size()));
        layout()->addWidget(button);
    }
    if (!choices.isEmpty())
        setCurrent(0);
}

void Segments::setOffered(int index, bool offered)
{
    m_buttons.button(index)->setVisible(offered);
}

void Segments::setCurrent(int index)
{
    m_buttons.button(index)->setChecked(true);
}

} // namespace shardscope
