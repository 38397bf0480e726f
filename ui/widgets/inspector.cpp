#include "ui/widgets/inspector.h"

#include "ui/text.h"

#include <QEvent>
#include <QScrollArea>
#include <QTextDocumentFragment>
#include <QToolButton>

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

QString htmlOf(const Facts& facts, const Theme& theme)
{
    const QString mono =
        QString("margin-top:2px; font-size:12px; font-family:'%1', monospace").arg(fontOf(Font::Mono).family());
    const QString paragraph = "margin-top:7px; line-height:112%";
    QString html;
    const auto add = [&](const QString& style, const std::string& text) {
        html += QString("<div style=\"white-space:pre-wrap; %1\">%2</div>")
                    .arg(style, breakable(shown(text)).toHtmlEscaped());
    };
    for (const auto& [kind, text, label] : facts.items) {
        switch (kind) {
        case Facts::Kind::Value:
            add("margin-top:8px; font-size:11px; color:" + theme.muted.name(), label);
            [[fallthrough]];
        case Facts::Kind::Code:
            add(mono, text);
            break;
        case Facts::Kind::Heading:
            html += QString("<hr style='background-color:%1'>").arg(theme.border.name());
            add("margin-bottom:3px; font-size:14px; font-weight:600", text);
            break;
        case Facts::Kind::Paragraph:
            add(paragraph, text);
            break;
        case Facts::Kind::Warning:
            add(paragraph + "; color:" + theme.error.name(), text);
            break;
        }
    }
    return html;
}

} // namespace

Inspector::Inspector()
    : m_title(new ElidedLabel(Font::Title))
    , m_aside(new ElidedLabel(Font::Label, "muted", Qt::AlignRight))
    , m_body(new QLabel)
    , m_column(new QVBoxLayout)
{
    setObjectName("panel");
    setAccessibleName("Inspector");
    setMinimumWidth(236);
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

void Inspector::setFacts(Facts facts)
{
    m_facts = std::move(facts);
    m_title->setText(shown(m_facts.title));
    m_aside->setText(shown(m_facts.aside));
    m_body->setText(htmlOf(m_facts, currentTheme()));
}

QWidget* Inspector::addSection(const QString& title, QWidget* content)
{
    auto* section = new QWidget;
    auto* column = new QVBoxLayout(section);
    column->setContentsMargins({});
    for (QWidget* widget : {horizontalRule(), static_cast<QWidget*>(plainLabel(title, Font::Title)), content})
        column->addWidget(widget);
    m_column->insertWidget(m_column->count() - 1, section);
    return section;
}

void Inspector::addFoldedSection(const QString& title, QWidget* content)
{
    auto* toggle = new QToolButton;
    toggle->setObjectName(title);
    toggle->setFont(fontOf(Font::Strong));
    const auto unfold = [=](bool open) {
        toggle->setText((open ? "▾  " : "▸  ") + title);
        content->setVisible(open);
    };
    connect(toggle, &QToolButton::clicked, content, [=] { unfold(content->isHidden()); });
    for (QWidget* widget : {horizontalRule(), static_cast<QWidget*>(toggle), content})
        m_column->insertWidget(m_column->count() - 1, widget);
    unfold(false);
}

QString Inspector::text() const
{
    const QString body = QTextDocumentFragment::fromHtml(m_body->text()).toPlainText().remove(QChar(0x200b));
    return QStringList{m_title->text(), m_aside->text(), body}.join('\n');
}

void Inspector::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange)
        m_body->setText(htmlOf(m_facts, currentTheme()));
    QFrame::changeEvent(event);
}

} // namespace shardscope
