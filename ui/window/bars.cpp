#include "ui/window/bars.h"

#include "core/report/model_text.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QProgressBar>
#include <QToolButton>

namespace shardscope {

namespace {

QLabel* makeHueSwatch()
{
    constexpr int hues = 4;
    QImage stripes(hues, 1, QImage::Format_RGB32);
    for (int hue = 0; hue < hues; ++hue)
        stripes.setPixelColor(hue, 0, hueColour(hue));
    auto* swatch = new QLabel;
    swatch->setPixmap(QPixmap::fromImage(stripes.scaled(24, 10)));
    return swatch;
}

} // namespace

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
    QLabel* swatch = makeHueSwatch();
    QLabel* hues = plainLabel({}, Font::Label, "muted");
    hues->setObjectName("Hue legend");
    for (QWidget* widget : std::initializer_list<QWidget*>{swatch, hues, work})
        row->addWidget(widget);
    line->setFixedHeight(20);

    Document& document = workspace.document();
    const auto describe = [status, swatch, hues, &workspace, &document] {
        // A slide has a legend of its own.
        hues->setText(workspace.isHidden() ? QString() : workspace.currentPage().hueMeaning());
        swatch->setVisible(!hues->text().isEmpty());
        QString text = workspace.currentPage().status();
        if (const auto& source = document.source(); source && text.isEmpty())
            text =
                shown(summaryText(*source)) + (source->tensorSource.empty() ? "" : " · " + shown(source->tensorSource));
        if (workspace.scene().isLesson() && workspace.slideOnScreen() != nullptr && workspace.isHidden())
            text = "Page Down goes on, and Page Up goes back. Space plays. Click a device to select it.";
        status->setText(
            text.isEmpty() && workspace.currentKind().hasSidebar ? "Edit the fields, or open a run with Ctrl+O" : text);
    };
    QObject::connect(&workspace, &Workspace::statusChanged, line, describe);
    QObject::connect(&document, &Document::changed, line, describe);
    QObject::connect(&workspace, &Workspace::sceneChanged, line, describe, Qt::QueuedConnection);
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
