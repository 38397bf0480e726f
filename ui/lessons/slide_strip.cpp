#include "ui/lessons/slide_strip.h"

#include "ui/export/panels.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"
#include "ui/workspace/slide_edits.h"

#include <QBoxLayout>
#include <QMenu>
#include <QStyledItemDelegate>
#include <QToolButton>

namespace shardscope {
namespace {

constexpr QSize chipSize(168, 44);

class SlideChip : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex&) const override { return chipSize; }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const Theme& theme = currentTheme();
        const bool current = option.state.testFlag(QStyle::State_Selected);
        const QRectF box = QRectF(option.rect).adjusted(1.5, 1.5, -4.5, -1.5);
        drawRounded(*painter, box, 6, current ? theme.accentFill : theme.card,
                    QPen(current ? theme.accent : theme.border, option.state.testFlag(QStyle::State_HasFocus) ? 2 : 1));
        const QRectF line(box.left() + 8, box.top() + 3, box.width() - 14, 18);
        drawLabel(*painter, line, Qt::AlignLeft, index.data(Qt::UserRole).toString(), Font::Small, theme.muted);
        drawLabel(*painter, line.translated(0, 16), Qt::AlignLeft, index.data().toString(), Font::LabelStrong,
                  theme.text);
    }
};

QString pageTitleOf(const Slide& slide)
{
    const auto kind = std::ranges::find(pageKinds(), slide.viewpoint.page, &PageKind::name);
    return kind != pageKinds().end() ? kind->title : shown(slide.viewpoint.page);
}

void showUnlessEqual(QLineEdit& field, const std::string& text)
{
    if (field.text().toStdString() != text)
        field.setText(QString::fromStdString(text));
}

} // namespace

SlideStrip::SlideStrip(Workspace& workspace, const QList<QAction*>& actions)
    : m_workspace(workspace)
{
    auto* controls = new QHBoxLayout;
    controls->setSpacing(4);
    for (const auto& [field, name] : {std::pair(m_lessonTitle, "Lesson title"), {m_slideTitle, "Slide title"}}) {
        field->setObjectName(name);
        field->setAccessibleName(name);
        field->setPlaceholderText(name);
        field->setToolTip(name);
        controls->addWidget(field, field == m_slideTitle ? 3 : 2);
    }
    controls->addWidget(m_panels);
    controls->addWidget(m_plays);
    for (QAction* action : actions) {
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        setTone(button, "axis");
        button->setFixedHeight(28);
        controls->addWidget(button);
    }
    setTone(m_panels, "menu");
    m_panels->setToolTip("Choose what this slide shows");
    m_panels->setMenu(new QMenu(this));
    m_plays->setObjectName("Plays");
    m_plays->setToolTip("Play the animation once the caption has been read");
    m_slides->setObjectName("Slides");
    m_slides->setAccessibleName("Slides");
    m_slides->setToolTip("Drag a slide to move it");
    m_slides->setItemDelegate(new SlideChip(this));
    m_slides->setFlow(QListView::LeftToRight);
    m_slides->setDragDropMode(QAbstractItemView::InternalMove);
    m_slides->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_slides->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_slides->setFixedHeight(chipSize.height() + 10);
    auto* rows = new QVBoxLayout;
    rows->setContentsMargins(12, 6, 10, 0);
    rows->setSpacing(5);
    rows->addLayout(controls);
    rows->addWidget(m_slides);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(horizontalRule());
    column->addLayout(rows);

    Lesson& lesson = workspace.lesson();
    // A question about loose edits must wait until the list has handled the click.
    connect(
        m_slides, &QListWidget::currentRowChanged, this,
        [&workspace](int row) {
            if (row != workspace.lesson().index())
                goToSlide(workspace, row);
        },
        Qt::QueuedConnection);
    connect(m_slides, &QListWidget::itemClicked, this, [this, &workspace] {
        if (workspace.slideOnScreen() == nullptr && m_slides->currentRow() == workspace.lesson().index())
            goToSlide(workspace, workspace.lesson().index());
    });
    connect(m_slides, &QListWidget::itemDoubleClicked, this, &SlideStrip::editTitle);
    // The list is rebuilt from the lesson, which must wait until the drop has ended.
    connect(
        m_slides->model(), &QAbstractItemModel::rowsMoved, this,
        [&lesson](const QModelIndex&, int from, int, const QModelIndex&, int to) {
            lesson.moveTo(to > from ? to - 1 : to);
        },
        Qt::QueuedConnection);
    connect(m_lessonTitle, &QLineEdit::textEdited, this,
            [&lesson](const QString& text) { lesson.rename(text.toStdString()); });
    connect(m_slideTitle, &QLineEdit::textEdited, this, [&lesson](const QString& text) {
        lesson.editSlide("editing the title", [&](Slide& slide) { slide.title = text.toStdString(); }, true);
    });
    connect(m_plays, &QCheckBox::clicked, this, [&lesson](bool plays) {
        lesson.editSlide("switching Plays", [=](Slide& slide) {
            slide.plays = plays;
            slide.until.reset();
        });
    });
    connect(m_panels->menu(), &QMenu::aboutToShow, this, &SlideStrip::fillPanelsMenu);
    connect(&workspace, &Workspace::sceneChanged, this, &SlideStrip::follow);
    follow();
}

void SlideStrip::editTitle()
{
    m_slideTitle->setFocus();
    m_slideTitle->selectAll();
}

void SlideStrip::follow()
{
    const Scene& scene = m_workspace.scene();
    const Slide* current = scene.isLesson() ? m_workspace.lesson().slide() : nullptr;
    const int count = current != nullptr ? static_cast<int>(scene.slides.size()) : 0;
    const QSignalBlocker quiet(m_slides);
    while (m_slides->count() > count)
        delete m_slides->item(count);
    for (int row = 0; row < count; ++row) {
        const Slide& slide = scene.slides[row];
        QListWidgetItem* item = row < m_slides->count() ? m_slides->item(row) : new QListWidgetItem(m_slides);
        const QString words = shownLines(slide.title.empty() ? slide.caption : slide.title).simplified().left(80);
        item->setText(words.isEmpty() ? "No title" : words);
        item->setData(Qt::UserRole, QString("%1 · %2").arg(row + 1).arg(pageTitleOf(slide)));
    }
    m_slides->setCurrentRow(current != nullptr ? static_cast<int>(m_workspace.lesson().index()) : -1);
    if (!m_lessonTitle->hasFocus() || !m_lessonTitle->text().isEmpty())
        showUnlessEqual(*m_lessonTitle, scene.title);
    showUnlessEqual(*m_slideTitle, current != nullptr ? current->title : "");
    for (QWidget* field : {m_lessonTitle, m_slideTitle})
        field->setEnabled(current != nullptr);
    const bool pictured = current != nullptr && !current->isText() && m_workspace.slideOnScreen() != nullptr;
    m_panels->setEnabled(pictured);
    m_plays->setEnabled(pictured && m_workspace.currentKind().plays);
    m_plays->setChecked(current != nullptr && current->plays);
}

void SlideStrip::fillPanelsMenu()
{
    QMenu* menu = m_panels->menu();
    menu->clear();
    const Figure shownNow = m_workspace.figure(0);
    const QStringList names = panelNames(m_workspace.figure(0, QStringList()));
    for (const QString& name : names) {
        QAction* action = menu->addAction(name, this, [this, menu] {
            m_workspace.lesson().editSlide("choosing panels", [menu](Slide& slide) {
                slide.panels.clear();
                for (const QAction* each : menu->actions()) {
                    if (each->isChecked())
                        slide.panels.push_back(each->text().toStdString());
                }
            });
        });
        const Figure::Part* part = shownNow.part(name);
        action->setCheckable(true);
        action->setChecked(part != nullptr ? !part->place.isEmpty()
                                           : name == "subtitle" && !shownNow.subtitle.isEmpty());
    }
}

} // namespace shardscope
