#include "ui/window/subject.h"

#include "core/scene/question.h"
#include "ui/lessons/study_record.h"
#include "ui/text.h"
#include "ui/window/parameter_tree.h"
#include "ui/workspace/slide_edits.h"

#include <QBoxLayout>
#include <QSettings>
#include <QStatusBar>

#include <ranges>

namespace shardscope {
namespace {

/// The larger part grows with the window. The settings keep the user's own sizes under `key`.
QSplitter* makeSplitter(Qt::Orientation orientation, QWidget* first, QWidget* second, const QList<int>& sizes,
                        const QString& key)
{
    auto* splitter = new QSplitter(orientation);
    splitter->addWidget(first);
    splitter->addWidget(second);
    splitter->setStretchFactor(sizes[1] > sizes[0] ? 1 : 0, 1);
    splitter->setSizes(sizes);
    splitter->restoreState(QSettings().value(key).toByteArray());
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    QObject::connect(splitter, &QSplitter::splitterMoved, splitter,
                     [=] { QSettings().setValue(key, splitter->saveState()); });
    return splitter;
}

QString treeKeyOf(const PageKind& kind)
{
    return "tree/" + QString::fromStdString(kind.name);
}

} // namespace

Subject::Subject(const Visit& visit, const LessonButtons& buttons)
    : m_start(visit)
    , m_workspace(new Workspace(std::string(textPage)))
    , m_files(new FileActions(*m_workspace, this))
    , m_slide(new SlideView(*m_workspace))
    , m_caption(new CaptionBar(*m_workspace, buttons.inCaption))
    , m_strip(new SlideStrip(*m_workspace, buttons.inStrip))
    , m_problems(new ProblemsPanel(document()))
    , m_chip(new ProblemsChip(document()))
{
    auto* pages = new QWidget;
    auto* pageColumn = new QVBoxLayout(pages);
    pageColumn->addWidget(m_messages);
    pageColumn->addWidget(m_caption);
    pageColumn->addWidget(m_workspace, 1);
    pageColumn->addWidget(m_slide, 1);
    pageColumn->addWidget(m_strip);
    QSplitter* columns = makeSplitter(Qt::Horizontal, makeSidebar(), pages, {250, 1000}, "columns");
    auto* column = new QVBoxLayout(this);
    column->addWidget(makeSplitter(Qt::Vertical, columns, m_problems, {1000, 150}, "rows"), 1);
    column->addWidget(makeStatusBar());
    for (QVBoxLayout* layout : {column, pageColumn}) {
        layout->setContentsMargins({});
        layout->setSpacing(0);
    }

    connect(&document(), &Document::changed, this, [this](Document::Changes changes) {
        if (changes.testFlag(Document::FindingsChanged))
            followFindings();
        follow();
    });
    connect(m_chip, &QToolButton::clicked, this, [this] { showProblems(!m_problemsOpen); });
    connect(m_workspace, &Workspace::sceneChanged, this, &Subject::follow);
    connect(m_workspace, &Workspace::sceneChanged, this, [this] { recordSlide(m_workspace->lesson()); });
    connect(&document(), &Document::failed, m_messages, &MessageBar::showFinding);
    connect(&document(), &Document::filesOpened, m_messages, &QWidget::hide);
    connect(m_workspace, &Workspace::opening, m_messages, &QWidget::hide);
    connect(&document().undoStack(), &QUndoStack::cleanChanged, this, &Subject::changed);
    connect(&document().undoStack(), &QUndoStack::indexChanged, this, &Subject::changed);
    connect(m_workspace, &Workspace::slideShown, this, [this] {
        m_visited.clear();
        focusPicture();
        follow();
    });
    connect(m_caption, &CaptionBar::closeRequested, this, &Subject::closeLesson);
    connect(&document(), &Document::failed, this, [this](const Finding& finding) { m_failure = finding; });
    connect(&document().jobs(), &Jobs::busyChanged, this, &Subject::endOpening, Qt::QueuedConnection);
    connect(m_workspace, &Workspace::opened, this, [this] { showWholePage(m_workspace->isWriting()); });
    follow();
}

Subject::~Subject()
{
    // Fields act when they lose the focus, which must not happen while their owners are being deleted.
    if (QWidget* focused = focusWidget())
        focused->clearFocus();
    // These refer to the workspace, which a splitter would otherwise delete before them.
    delete findChild<QWidget*>("Presentation");
    delete m_slide;
    delete m_strip;
    delete m_caption;
    delete m_sidebar;
    delete m_problems;
    delete m_chip;
}

void Subject::begin()
{
    if (!std::exchange(m_begun, true)) {
        static const std::map<SubjectKind, std::string> firstPages{
            {SubjectKind::Sandbox, "layout"}, {SubjectKind::Learn, "learn"}, {SubjectKind::Welcome, "welcome"}};
        m_opening = !m_start.files.source.empty();
        if (!m_opening && firstPages.contains(m_start.kind))
            document().showPage(firstPages.at(m_start.kind));
        resume(*m_workspace, m_start);
    }
    // The settings may have changed in another tab.
    follow();
    focusPicture();
}

void Subject::endOpening()
{
    if (document().jobs().busy() || !std::exchange(m_opening, false))
        return;
    if (m_waitingMessage)
        showMessage(*m_waitingMessage);
    if (document().source() || !m_workspace->scene().slides.empty() || m_workspace->currentPage().savedState())
        return;
    if (kind() == SubjectKind::Learn)
        document().showPage("learn");
    else
        emit notOpened(m_failure);
}

SubjectKind Subject::kind() const
{
    const bool hasFiles = m_workspace->scene().isLesson() || document().source() || !m_workspace->claimedPath().empty();
    return hasFiles && m_start.kind != SubjectKind::Learn ? SubjectKind::Files : m_start.kind;
}

Path Subject::path() const
{
    if (m_workspace->scene().isLesson() || !m_workspace->scene().slides.empty())
        return m_workspace->lesson().path();
    for (const Path& path : {document().sources().source, m_workspace->claimedPath()}) {
        if (!path.empty())
            return path;
    }
    return !m_begun || m_opening ? m_start.files.source : Path();
}

QString Subject::title() const
{
    static const std::map<SubjectKind, QString> titles{
        {SubjectKind::Sandbox, "Sandbox"}, {SubjectKind::Learn, "Learn"}, {SubjectKind::Welcome, "Welcome"}};
    if (titles.contains(kind()))
        return titles.at(kind());
    if (!m_workspace->scene().title.empty())
        return shown(m_workspace->scene().title);
    return path().empty() ? "Untitled" : shortName(path());
}

Visit Subject::visit() const
{
    return !m_begun || m_opening ? m_start : visitOf(*m_workspace, kind());
}

bool Subject::offers(const PageKind& page) const
{
    const bool inLesson = m_workspace->scene().isLesson();
    const bool isCurrent = &page == &m_workspace->currentKind();
    if (page.name == textPage)
        return inLesson;
    if (page.name == "learn")
        return isCurrent || kind() == SubjectKind::Learn;
    if (!page.hasTab || isCurrent || m_visited.contains(page.name))
        return page.hasTab;
    // Beside a slide or the list of lessons, other pages would have nothing to do with it.
    const PageKind& current = m_workspace->currentKind();
    return (m_workspace->isWriting() || (!showsSlide() && current.hasTab && current.name != "learn"))
           && m_workspace->hasContentFor(page);
}

void Subject::showPage(const std::string& name)
{
    if (name != textPage)
        document().showPage(name);
    else if (m_workspace->slideOnScreen() == nullptr)
        goToSlide(*m_workspace, m_workspace->lesson().index());
    showWholePage(name != textPage && name != "learn" && m_workspace->scene().isLesson());
}

void Subject::closeLesson()
{
    if (kind() != SubjectKind::Learn) {
        emit closeRequested();
    } else if (m_files->mayDiscard()) {
        document().showPage("learn");
        m_workspace->closeScene();
        m_visited.clear();
        follow();
    }
}

QWidget* Subject::makeSidebar()
{
    auto* tree = new ParameterTree(document());
    m_filter->setObjectName("Filter");
    m_filter->setAccessibleName("Filter tensors");
    m_filter->setPlaceholderText("Filter tensors   Ctrl+F");
    m_filter->setClearButtonEnabled(true);
    connect(m_filter, &QLineEdit::textChanged, tree, &ParameterTree::setFilter);
    connect(m_filter, &QLineEdit::returnPressed, tree, &ParameterTree::enter);
    auto* column = new QVBoxLayout(m_sidebar);
    column->setContentsMargins(8, 10, 8, 0);
    column->addWidget(m_filter);
    column->addWidget(tree);
    m_sidebar->setMinimumWidth(170);
    return m_sidebar;
}

QWidget* Subject::makeStatusBar()
{
    auto* bar = new QStatusBar;
    bar->addWidget(m_chip);
    bar->setContentsMargins(8, 0, 0, 0);
    bar->addWidget(makeStatusLine(*m_workspace), 1);
    bar->setSizeGripEnabled(false);
    bar->setFont(fontOf(Font::Label));
    connect(m_files, &FileActions::done, bar,
            [bar](const QString& message) { bar->showMessage("   " + message, 4000); });
    return bar;
}

bool Subject::showsSlide() const
{
    return m_workspace->currentKind().name == textPage || m_workspace->currentKind().name == questionPage
           || (m_workspace->scene().isLesson() && m_workspace->slideOnScreen() != nullptr && !m_wholePage);
}

void Subject::showWholePage(bool shown)
{
    m_wholePage = shown;
    emit m_workspace->sceneChanged();
}

bool Subject::showsModel() const
{
    return m_workspace->currentKind().hasSidebar && document().source() && !showsSlide();
}

bool Subject::showsTensorList() const
{
    const PageKind& kind = m_workspace->currentKind();
    return showsModel() && QSettings().value(treeKeyOf(kind), kind.opensWithTree).toBool();
}

void Subject::showTensorList(bool shown)
{
    QSettings().setValue(treeKeyOf(m_workspace->currentKind()), shown);
    follow();
}

void Subject::showProblems(bool shown)
{
    m_problemsOpen = shown;
    m_drawerOpenedItself = false;
    follow();
}

void Subject::find()
{
    auto* own = m_workspace->currentPage().findChild<QLineEdit*>("Search");
    QLineEdit* field = own != nullptr ? own : m_filter;
    if (own == nullptr && showsModel())
        showTensorList(true);
    field->setFocus();
    field->selectAll();
}

void Subject::showMessage(const Finding& finding)
{
    if (m_opening)
        m_waitingMessage = finding;
    else
        m_messages->showFinding(finding);
}

void Subject::dismiss()
{
    if (!m_messages->isHidden())
        m_messages->hide();
    else if (!m_problems->isHidden())
        showProblems(false);
    else if (kind() == SubjectKind::Learn && m_workspace->scene().isLesson() && !m_workspace->isWriting())
        closeLesson();
}

void Subject::follow()
{
    if (!showsSlide())
        m_visited.insert(m_workspace->currentKind().name);
    m_strip->setVisible(m_workspace->isWriting());
    m_caption->setAboveSlide(showsSlide());
    m_slide->setVisible(showsSlide());
    m_workspace->setVisible(!showsSlide());
    followFocus();
    m_sidebar->setVisible(showsTensorList());
    m_workspace->currentPage().setInspectorWanted(QSettings().value("inspector", true).toBool());
    m_chip->setVisible(showsModel());
    m_chip->setOpen(m_problemsOpen);
    m_problems->setVisible(showsModel() && m_problemsOpen);
    emit changed();
}

void Subject::followFocus()
{
    // The focus would otherwise end up on a button or in a text field, where Space does something else.
    QWidget* shown = showsSlide() ? static_cast<QWidget*>(m_slide) : &m_workspace->currentPage();
    const PageKind& kind = m_workspace->currentKind();
    QWidget* focused = window()->focusWidget();
    const bool staysThere =
        (kind.hasTab && m_problems->isAncestorOf(focused)) || (kind.hasSidebar && m_sidebar->isAncestorOf(focused));
    if (std::exchange(m_shown, shown) != shown && !staysThere)
        focusPicture();
}

void Subject::focusPicture()
{
    if (isHidden() || m_strip->isAncestorOf(window()->focusWidget()))
        return;
    if (showsSlide())
        m_slide->setFocus();
    else
        m_workspace->currentPage().takeFocus();
}

void Subject::followFindings()
{
    std::vector<Finding> errors;
    for (const Finding& finding : document().findings() | std::views::take(20)) {
        if (finding.severity == Severity::Error)
            errors.push_back({.code = finding.code, .file = finding.file, .message = finding.message});
    }
    // Reading finds only some of the errors, so an open drawer waits for the check.
    if ((errors.empty() && !document().checked()) || errors == m_announced)
        return;
    if (errors.empty() ? m_drawerOpenedItself : !m_problemsOpen) {
        m_problemsOpen = !errors.empty();
        m_drawerOpenedItself = !errors.empty();
    }
    m_announced = std::move(errors);
}

} // namespace shardscope
