#include "ui/pages/layout/translations.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <QAbstractButton>
#include <QClipboard>
#include <QGridLayout>
#include <QGuiApplication>
#include <QToolTip>

namespace shardscope {

class Translations::Line : public QAbstractButton {
public:
    Line()
    {
        setFixedHeight(17);
        setAttribute(Qt::WA_Hover);
        setFocusPolicy(Qt::TabFocus);
        connect(this, &QAbstractButton::clicked, this, [this] {
            QGuiApplication::clipboard()->setText(QString::fromStdString(m_spelling.text));
            QToolTip::showText(mapToGlobal(rect().center()), "Copied", this);
        });
    }

    void setSpelling(const Spelling& spelling)
    {
        constexpr std::size_t longestShown = 600;
        const bool possible = spelling.reason.empty();
        m_spelling = spelling;
        m_detail = possible
                       ? shown(spelling.text.substr(0, longestShown)) + (spelling.text.size() > longestShown ? "…" : "")
                       : "cannot: " + shown(spelling.reason);
        setObjectName("Copy as " + shown(spelling.notation));
        setAccessibleName(objectName());
        setToolTip(literalTooltip(possible ? QStringList{m_detail, "Click to copy."} : QStringList{m_detail}));
        setCursor(Qt::PointingHandCursor);
        setEnabled(possible);
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        const Theme& theme = currentTheme();
        QPainter painter(this);
        if (isEnabled() && (underMouse() || hasFocus()))
            drawRounded(painter, rect(), 4, theme.accentFill);
        drawLabel(painter, rect().adjusted(3, 0, 0, 0), Qt::AlignLeft, shown(m_spelling.notation), Font::Small,
                  theme.muted);
        drawLabel(painter, rect().adjusted(86, 0, -3, 0), Qt::AlignLeft, m_detail,
                  isEnabled() ? Font::MonoSmall : Font::Small, isEnabled() ? theme.text : theme.muted);
    }

private:
    Spelling m_spelling;
    QString m_detail;
};

Translations::Translations()
{
    constexpr int rows = 4;
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setVerticalSpacing(0);
    for (int at = 0; at < 2 * rows; ++at) {
        grid->addWidget(m_lines.emplace_back(new Line), at % rows, at / rows);
        grid->setColumnStretch(at / rows, 1);
    }
    setFixedHeight(rows * m_lines.front()->height());
    setSpellings({});
}

void Translations::setSpellings(const std::vector<Spelling>& spellings)
{
    for (qsizetype at = 0; at < m_lines.size(); ++at) {
        m_lines[at]->setVisible(at < std::ssize(spellings));
        if (at < std::ssize(spellings))
            m_lines[at]->setSpelling(spellings[at]);
    }
}

} // namespace shardscope
