#include "ui/widgets/inspector.h"

#include <QEvent>
#include <QScrollArea>
#include <QTextDocumentFragment>

namespace shardscope {
namespace {

/// Names have no spaces, and would widen the column if lines could not break inside them.
QString breakable(const QString& text)
{
    constexpr int longestRun = 24;
    QString broken;
    int run = 0;
    for (const QChar letter : text) {
        broken += letter;
        run = letter.isSpace() ? 0 : run + 1;
        if (!letter.isHighSurrogate()
            && (run > longestRun || (run > 10 && (letter == '.' || letter == '/' || letter == '_')))) {
            broken += QChar(0x200b);
            run = 0;
        }
    }
    return broken;
}

} // namespace

Facts& Facts::value(const QString& label, const QString& value)
{
    m_items.append({{Kind::Label, label}, {Kind::Code, value}});
    return *this;
}

Facts& Facts::heading(const QString& title)
{
    m_items.append({Kind::Heading, title});
    return *this;
}

Facts& Facts::paragraph(const QString& text)
{
    m_items.append({Kind::Paragraph, text});
    return *this;
}

Facts& Facts::warning(const QString& text)
{
    m_items.append({Kind::Warning, text});
    return *this;
}

Facts& Facts::code(const QStringList& lines)
{
    m_items.append({Kind::Code, lines.join('\n')});
    return *this;
}

QString Facts::html(const Theme& theme) const
{
    QString html;
    for (const auto& [kind, text] : m_items) {
        QString style;
        switch (kind) {
        case Kind::Label:
            style = "margin-top:8px; font-size:11px; color:" + theme.muted.name();
            break;
        case Kind::Code:
            style =
                QString("margin-top:2px; font-size:12px; font-family:'%1', monospace").arg(fontOf(Font::Mono).family());
            break;
        case Kind::Heading:
            html += QString("<hr style='background-color:%1'>").arg(theme.border.name());
            style = "margin-bottom:3px; font-size:14px; font-weight:600";
            break;
        case Kind::Paragraph:
            style = "margin-top:7px; line-height:112%";
            break;
        case Kind::Warning:
            style = "margin-top:7px; line-height:112%; color:" + theme.error.name();
            break;
        }
        html += QString("<div style=\"white-space:pre-wrap; %1\">%2</div>")
                    .arg(style, breakable(text).toHtmlEscaped().replace('\n', "<br>"));
    }
    return html;
}

Inspector::Inspector()
    : m_title(new ElidedLabel(Font::Title))
    , m_aside(new ElidedLabel(Font::Label, "muted", Qt::AlignRight))
    , m_body(new QLabel)
    , m_column(new QVBoxLayout)
{
    setObjectName("panel");
    setAccessibleName("Inspector");
    setMinimumWidth(252);
    setMaximumWidth(360);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    m_title->setMinimumHeight(24);
    m_aside->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_body->setTextFormat(Qt::RichText);
    m_body->setWordWrap(true);
    m_body->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto* header = new QHBoxLayout;
    header->setContentsMargins(12, 0, 12, 0);
    header->addWidget(m_title);
    header->addWidget(m_aside, 1);
    m_column->setContentsMargins(12, 2, 10, 4);
    m_column->addWidget(m_body);
    m_column->addStretch();
    auto* content = new QWidget;
    content->setLayout(m_column);
    auto* scroller = new QScrollArea;
    scroller->setAccessibleName("Facts");
    scroller->setWidget(content);
    scroller->setWidgetResizable(true);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins(2, 8, 2, 6);
    outer->setSpacing(2);
    outer->addLayout(header);
    outer->addWidget(scroller);
}

void Inspector::setFacts(const QString& title, const QString& aside, const Facts& facts)
{
    m_title->setText(title);
    m_aside->setText(aside);
    m_facts = facts;
    m_body->setText(facts.html(currentTheme()));
}

void Inspector::addSection(const QString& title, QWidget* content)
{
    for (QWidget* widget : {horizontalRule(), static_cast<QWidget*>(plainLabel(title, Font::Title)), content})
        m_column->insertWidget(m_column->count() - 1, widget);
}

QString Inspector::text() const
{
    const QString body = QTextDocumentFragment::fromHtml(m_body->text()).toPlainText().remove(QChar(0x200b));
    return QStringList{m_title->text(), m_aside->text(), body}.join('\n');
}

void Inspector::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange)
        m_body->setText(m_facts.html(currentTheme()));
    QFrame::changeEvent(event);
}

} // namespace shardscope
