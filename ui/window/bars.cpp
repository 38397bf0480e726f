#include "ui/window/bars.h"

#include "core/report/model_text.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QApplication>
#include <QBoxLayout>
#include <QProgressBar>
#include <QToolButton>

namespace shardscope {

MessageBar::MessageBar()
    : m_text(plainLabel({}, Font::Body))
{
    setObjectName("banner");
    m_text->setObjectName("Message");
    m_text->setWordWrap(true);
    m_text->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* dismiss = new QToolButton;
    dismiss->setText("Dismiss");
    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 7, 10, 7);
    row->addWidget(m_text, 1);
    row->addWidget(dismiss);
    hide();
}

void MessageBar::showFinding(const Finding& finding)
{
    setTone(this, finding.severity == Severity::Error ? "error" : "");
    m_text->setText(sentenceOf(finding).left(700));
    show();
}

CaptionBar::CaptionBar(Workspace& workspace)
    : m_workspace(workspace)
    , m_title(new ElidedLabel(Font::LabelStrong))
    , m_caption(plainLabel({}, Font::Body))
    , m_edit(new QLineEdit)
    , m_back(new QPushButton("Back"))
    , m_next(new QPushButton("Next"))
{
    setObjectName("banner");
    m_caption->setObjectName("Caption");
    m_caption->setWordWrap(true);
    m_caption->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_edit->setObjectName("Caption field");
    m_edit->setAccessibleName("Caption");
    m_edit->setPlaceholderText("A caption for this scene and its exported pictures");
    m_edit->setMaxLength(700);
    m_edit->hide();
    auto* words = new QVBoxLayout;
    words->setSpacing(2);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_title, m_caption, m_edit})
        words->addWidget(widget);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 7, 10, 7);
    row->addLayout(words, 1);
    row->addWidget(m_back);
    row->addWidget(m_next);

    connect(m_back, &QPushButton::clicked, this, [&workspace] { workspace.showSlide(workspace.slideIndex() - 1); });
    connect(m_next, &QPushButton::clicked, this, [&workspace] { workspace.showSlide(workspace.slideIndex() + 1); });
    connect(m_edit, &QLineEdit::textEdited, this,
            [&workspace](const QString& text) { workspace.document().editCaption(text.toStdString()); });
    const auto endEditing = [this] {
        m_edit->hide();
        follow();
    };
    connect(m_edit, &QLineEdit::returnPressed, this, endEditing);
    connect(qApp, &QApplication::focusChanged, this, [this, endEditing](QWidget* left, QWidget* entered) {
        if (left == m_edit && entered != nullptr)
            endEditing();
    });
    connect(&workspace, &Workspace::sceneChanged, this, &CaptionBar::follow);
    connect(&workspace.document(), &Document::changed, this, &CaptionBar::follow);
    follow();
}

void CaptionBar::beginEditing()
{
    m_edit->setText(QString::fromStdString(m_workspace.document().caption()));
    m_edit->show();
    follow();
    m_edit->setFocus();
}

void CaptionBar::follow()
{
    const Index slides = std::ssize(m_workspace.scene().slides);
    const Index index = m_workspace.slideIndex();
    m_title->setText(QString("%1  ·  %2 of %3")
                         .arg(shown(m_workspace.scene().title), QString::number(index + 1), QString::number(slides)));
    m_caption->setText(shown(m_workspace.document().caption()).left(700));
    m_caption->setVisible(m_edit->isHidden());
    for (QWidget* widget : std::initializer_list<QWidget*>{m_title, m_back, m_next})
        widget->setVisible(slides > 1);
    m_back->setEnabled(index > 0);
    m_next->setEnabled(index + 1 < slides);
    setVisible(!m_edit->isHidden()
               || ((slides > 1 || !m_caption->text().isEmpty()) && m_workspace.currentKind().name != "learn"));
}

QWidget* makeStatusLine(Workspace& workspace)
{
    auto* line = new QWidget;
    auto* status = new ElidedLabel(Font::Label, "muted");
    status->setObjectName("Status");
    auto* work = new QWidget;
    QLabel* what = plainLabel({}, Font::Label);
    auto* bar = new QProgressBar;
    bar->setAccessibleName("Progress");
    bar->setTextVisible(false);
    bar->setFixedWidth(140);
    auto* cancel = new QToolButton;
    cancel->setText("Cancel");
    cancel->setFont(fontOf(Font::Label));
    cancel->setFixedHeight(20);
    auto* workRow = new QHBoxLayout(work);
    workRow->setContentsMargins({});
    for (QWidget* widget : std::initializer_list<QWidget*>{what, bar, cancel})
        workRow->addWidget(widget);
    work->hide();
    auto* row = new QHBoxLayout(line);
    row->setContentsMargins(10, 0, 6, 0);
    row->addWidget(status, 1);
    row->addWidget(work);
    line->setFixedHeight(20);

    Document& document = workspace.document();
    const auto describe = [status, &workspace, &document] {
        QString text = workspace.currentPage().status();
        if (const auto& source = document.source(); source && text.isEmpty())
            text =
                shown(summaryText(*source)) + (source->tensorSource.empty() ? "" : " · " + shown(source->tensorSource));
        status->setText(text.isEmpty() ? "Edit the fields, or open a strategy file" : text);
    };
    QObject::connect(&workspace, &Workspace::statusChanged, line, describe);
    QObject::connect(&document, &Document::changed, line, describe);
    describe();

    // Work that is over at once should not flash by.
    auto* patience = new QTimer(line);
    patience->setSingleShot(true);
    patience->setInterval(300);
    Jobs& jobs = document.jobs();
    QObject::connect(patience, &QTimer::timeout, work, &QWidget::show);
    QObject::connect(&jobs, &Jobs::busyChanged, line, [=](bool busy) {
        if (busy) {
            what->setText("Working");
            bar->setRange(0, 0);
            patience->start();
        } else {
            patience->stop();
            work->hide();
        }
    });
    QObject::connect(&jobs, &Jobs::progressed, line, [=](const QString& text, double fraction) {
        what->setText(text);
        bar->setRange(0, 100);
        bar->setValue(qRound(100 * fraction));
    });
    QObject::connect(cancel, &QToolButton::clicked, &jobs, &Jobs::cancelAll);
    return line;
}

} // namespace shardscope
