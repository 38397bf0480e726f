#include "ui/lessons/caption_bar.h"

#include "ui/pages/transport.h"
#include "ui/text.h"
#include "ui/workspace/slide_edits.h"

#include <QApplication>
#include <QBoxLayout>

namespace shardscope {

CaptionBar::CaptionBar(Workspace& workspace, const QList<QAction*>& actions)
    : m_workspace(workspace)
    , m_transport(new Transport(workspace.document().player()))
{
    setObjectName("banner");
    m_differs->setObjectName("Loose edits");
    m_caption->setObjectName("Caption");
    m_caption->setWordWrap(true);
    m_caption->setAlignment(Qt::AlignTop);
    m_caption->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_edit->setObjectName("Caption field");
    m_edit->setAccessibleName("Caption");
    m_edit->setPlaceholderText("A caption. Shift+Enter starts a new line, and Enter ends it.");
    m_edit->setTabChangesFocus(true);
    m_edit->setFixedHeight(60);
    m_edit->installEventFilter(this);
    m_edit->hide();
    m_transport->setFixedWidth(250);
    auto* buttons = new QHBoxLayout(m_buttons);
    buttons->setContentsMargins({});
    for (QAction* action : actions) {
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        buttons->addWidget(button);
    }
    for (const auto& [button, direction] : {std::pair(m_back, -1), {m_next, 1}}) {
        button->setObjectName(direction > 0 ? "Next" : "Back");
        button->setToolTip(direction > 0 ? "Page Down" : "Page Up");
        button->setFocusPolicy(Qt::TabFocus);
        buttons->addWidget(button);
        connect(button, &QPushButton::clicked, this, [&workspace, way = direction] { turnSlide(workspace, way); });
    }
    auto* close = new QPushButton("Close");
    close->setObjectName("Close the lesson");
    close->setAccessibleName(close->objectName());
    close->setFocusPolicy(Qt::TabFocus);
    buttons->addWidget(close);
    connect(close, &QPushButton::clicked, this, &CaptionBar::closeRequested);
    auto* words = new QVBoxLayout;
    words->setSpacing(2);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_title, m_caption, m_edit})
        words->addWidget(widget);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 4, 10, 4);
    row->addLayout(words, 1);
    row->addWidget(m_differs);
    row->addWidget(m_transport);
    row->addWidget(m_buttons);

    connect(m_edit, &QPlainTextEdit::textChanged, this, [this] {
        if (!m_edit->isHidden())
            editCaption(m_workspace, m_edit->toPlainText().toStdString());
    });
    const auto endEditing = [this] {
        m_edit->hide();
        follow();
    };
    connect(qApp, &QApplication::focusChanged, this, [this, endEditing](QWidget* left, QWidget* entered) {
        if (left == m_edit && entered != nullptr)
            endEditing();
    });
    connect(&workspace, &Workspace::slideShown, this, endEditing);
    connect(&workspace, &Workspace::sceneChanged, this, &CaptionBar::follow);
    connect(&workspace.document(), &Document::changed, this, &CaptionBar::follow);
    follow();
}

CaptionBar::~CaptionBar()
{
    // The focus moves while QWidget is destroyed, and this object is gone by then.
    qApp->disconnect(this);
}

void CaptionBar::setAboveSlide(bool above)
{
    m_aboveSlide = above;
    follow();
}

void CaptionBar::beginEditing()
{
    if (!m_edit->isHidden())
        return;
    m_focusBefore = QApplication::focusWidget();
    m_edit->setPlainText(QString::fromStdString(m_workspace.document().caption()));
    m_edit->moveCursor(QTextCursor::End);
    m_edit->show();
    follow();
    m_edit->setFocus();
}

bool CaptionBar::eventFilter(QObject*, QEvent* event)
{
    const auto* key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event) : nullptr;
    if (key == nullptr || key->modifiers().testFlag(Qt::ShiftModifier)
        || (key->key() != Qt::Key_Return && key->key() != Qt::Key_Enter && key->key() != Qt::Key_Escape))
        return false;
    if (m_focusBefore)
        m_focusBefore->setFocus();
    m_edit->hide();
    follow();
    return true;
}

void CaptionBar::follow()
{
    constexpr qsizetype mostLines = 4;
    const Scene& scene = m_workspace.scene();
    const Index index = m_workspace.lesson().index();
    const Slide* slide = m_workspace.slideOnScreen();
    const bool differs = m_workspace.isWriting() && hasLooseEdits(m_workspace);
    m_differs->setText(QString("This view is not in slide %1 yet").arg(index + 1));
    m_differs->setVisible(differs);
    m_title->setText(
        QString("%1  ·  %2 of %3")
            .arg(shown(scene.title), QString::number(index + 1), QString::number(scene.slides.size()))
        + (slide != nullptr && !slide->title.empty() && !m_aboveSlide ? "  ·  " + shown(slide->title) : ""));
    // A long caption would push the page off the screen. The slide and the tooltip have all of it.
    const QString caption = shownLines(m_workspace.document().caption());
    const QString start = caption.section('\n', 0, mostLines - 1).left(700);
    m_caption->setText(start == caption ? caption : start + " …");
    m_caption->setToolTip(start == caption ? QString() : literalTooltip({caption}));
    m_caption->setVisible(m_edit->isHidden() && !m_aboveSlide && !caption.isEmpty());
    for (QWidget* widget : std::initializer_list<QWidget*>{m_title, m_buttons})
        widget->setVisible(scene.isLesson());
    m_transport->setVisible(m_aboveSlide && slide != nullptr && slide->plays);
    const bool atEnd = index + 1 >= std::ssize(scene.slides);
    const bool leadsOn = atEnd && !scene.next.empty() && !m_workspace.isWriting();
    m_back->setEnabled(index > 0);
    m_next->setText(leadsOn ? "Next lesson" : "Next");
    m_next->setEnabled(!atEnd || leadsOn);
    const std::string& page = m_workspace.currentKind().name;
    setVisible(!m_edit->isHidden()
               || ((scene.isLesson() || !caption.isEmpty()) && page != "learn" && page != "welcome"));
}

} // namespace shardscope
