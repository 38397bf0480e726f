#include "ui/window/main_window.h"

#include "ui/text.h"
#include "ui/widgets/labels.h"
#include "ui/window/last_visit.h"
#include "ui/window/problems_panel.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCloseEvent>
#include <QMenu>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStatusBar>
#include <ranges>

namespace shardscope {

MainWindow::MainWindow(const std::string& page)
    : m_theme(new ThemeChoice(this))
    , m_workspace(new Workspace(page))
    , m_files(new FileActions(*m_workspace, this))
    , m_messages(new MessageBar)
    , m_slide(new SlideView(*m_workspace))
    , m_tabs(new PageTabs)
    , m_rank(new QSpinBox)
    , m_filter(new QLineEdit)
    , m_sidebar(new QWidget)
    , m_problems(new ProblemsPanel(m_workspace->document()))
    , m_chip(new ProblemsChip(m_workspace->document()))
    , m_rows(new QSplitter(Qt::Vertical))
    , m_columns(new QSplitter)
    , m_openMenu(new QMenu(this))
    , m_targetMenu(new QMenu("&Target", this))
{
    m_source = new FileButton("Source", m_openMenu);
    m_target = new FileButton("Target", m_targetMenu);
    setWindowIcon(QIcon(":/icon.svg"));
    setAcceptDrops(true);
    addFileMenu();
    addEditMenu();
    addViewMenu();
    addPlayMenu();
    addLessonMenu();
    addExamplesMenu();
    addHelpMenu();

    auto* pages = new QWidget;
    auto* pageColumn = new QVBoxLayout(pages);
    m_columns->addWidget(makeSidebar());
    m_columns->addWidget(pages);
    auto* central = new QWidget;
    auto* column = new QVBoxLayout(central);
    column->addWidget(makeHeader());
    column->addWidget(horizontalRule());
    m_rows->addWidget(m_columns);
    m_rows->addWidget(m_problems);
    column->addWidget(m_rows, 1);
    pageColumn->addWidget(m_messages);
    pageColumn->addWidget(m_caption);
    pageColumn->addWidget(m_workspace, 1);
    pageColumn->addWidget(m_slide, 1);
    pageColumn->addWidget(m_strip);
    for (QVBoxLayout* layout : {column, pageColumn}) {
        layout->setContentsMargins({});
        layout->setSpacing(0);
    }
    setCentralWidget(central);
    statusBar()->addWidget(m_chip);
    statusBar()->setContentsMargins(8, 0, 0, 0);
    statusBar()->addWidget(makeStatusLine(*m_workspace), 1);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->setFont(fontOf(Font::Label));

    resize(QSize(1440, 880).boundedTo(screen()->availableSize()));
    m_columns->setStretchFactor(1, 1);
    m_columns->setSizes({250, 1000});
    m_rows->setStretchFactor(0, 1);
    m_rows->setSizes({1000, 190});
    const QSettings settings;
    restoreGeometry(settings.value("window").toByteArray());
    m_columns->restoreState(settings.value("columns").toByteArray());
    m_rows->restoreState(settings.value("rows").toByteArray());
    for (QSplitter* splitter : {m_columns, m_rows}) {
        splitter->setHandleWidth(1);
        splitter->setChildrenCollapsible(false);
    }

    Document& document = m_workspace->document();
    connect(&document, &Document::changed, this, [this](Document::Changes changes) {
        if (changes.testFlag(Document::FindingsChanged))
            followFindings();
        follow();
    });
    connect(m_chip, &QToolButton::clicked, m_problemsShown, &QAction::trigger);
    connect(m_problemsShown, &QAction::triggered, this, [this] { m_drawerOpenedItself = false; });
    connect(m_workspace, &Workspace::sceneChanged, this, &MainWindow::follow);
    connect(&document, &Document::failed, m_messages, &MessageBar::showFinding);
    connect(&document, &Document::filesOpened, m_messages, &QWidget::hide);
    connect(m_workspace, &Workspace::opening, m_messages, &QWidget::hide);
    connect(&document.undoStack(), &QUndoStack::cleanChanged, this,
            [this] { setWindowModified(m_files->hasUnsavedWork()); });
    connect(m_workspace, &Workspace::slideShown, this, &MainWindow::focusPicture);
    connect(m_workspace, &Workspace::opened, this, [this] {
        m_controlsShown->setChecked(m_workspace->isWriting());
        follow();
    });
    qApp->installEventFilter(this);
    connect(m_files, &FileActions::done, this,
            [this](const QString& message) { statusBar()->showMessage("   " + message, 4000); });
    follow();
}

MainWindow::~MainWindow()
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

QWidget* MainWindow::makeHeader()
{
    Document& document = m_workspace->document();
    auto* open = new QPushButton("Open…");
    connect(open, &QPushButton::clicked, this, [this] { m_files->browse(FileActions::Role::Source, false); });
    connect(m_tabs, &QTabBar::currentChanged, this,
            [&document](int index) { document.showPage(pageKinds()[index].name); });
    connect(m_tabs, &QTabBar::tabBarClicked, this, [this](int index) {
        if (index == m_tabs->currentIndex() && showsSlide())
            m_controlsShown->trigger();
    });
    m_rank->setObjectName("Rank");
    m_rank->setAccessibleName("Go to rank");
    m_rank->setToolTip("Go to rank (Ctrl+G)");
    m_rank->setPrefix("rank ");
    m_rank->setFont(fontOf(Font::Label));
    m_rank->setFixedWidth(92);
    m_rank->setKeyboardTracking(false);
    connect(m_rank, &QSpinBox::valueChanged, &document, &Document::goToRank);

    auto* header = new QWidget;
    auto* row = new QHBoxLayout(header);
    row->setContentsMargins(12, 0, 8, 0);
    row->setSpacing(4);
    row->addWidget(open);
    row->addWidget(paneButton(m_treeShown, ":/icons/left-pane.svg"));
    // A fixed gap keeps the tabs under the pointer when the buttons on the right come and go.
    row->addSpacing(28);
    row->addWidget(m_tabs, 0, Qt::AlignBottom);
    row->addStretch(1);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_rank, m_source, m_target})
        row->addWidget(widget);
    row->addWidget(paneButton(m_inspectorShown, ":/icons/right-pane.svg"));
    return header;
}

QWidget* MainWindow::makeSidebar()
{
    auto* tree = new ParameterTree(m_workspace->document());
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

void MainWindow::follow()
{
    const Document& document = m_workspace->document();
    const PageKind& kind = m_workspace->currentKind();
    const ShownTensor& shownTensor = document.shownTensor();
    const QSignalBlocker quietTabs(m_tabs);
    const QSignalBlocker quietRank(m_rank);
    m_tabs->setCurrentIndex(static_cast<int>(&kind - pageKinds().data()));
    const auto devices = [](const Side& side) { return side.stages * side.devicesPerStage; };
    m_rank->setMaximum(
        static_cast<int>(
            kind.hasSidebar && !(document.viewpoint().showsTraining && kind.name == "overview")
                ? std::max({devices(shownTensor.source), devices(shownTensor.target),
                            document.source() && kind.name == "overview" ? document.source()->devices() : 1})
                : limits::devices)
        - 1);
    m_rank->setValue(static_cast<int>(document.viewpoint().rank));
    m_rank->setVisible(kind.hasTab && kind.name != "learn");
    followLesson();
    const bool ofModel = kind.hasSidebar && document.source() && !showsSlide();
    m_treeShown->setEnabled(ofModel);
    m_treeShown->setChecked(
        ofModel && QSettings().value("tree/" + QString::fromStdString(kind.name), kind.opensWithTree).toBool());
    m_sidebar->setVisible(m_treeShown->isChecked());
    m_inspectorShown->setEnabled(m_workspace->currentPage().hasInspector() && !showsSlide());
    m_workspace->currentPage().setInspectorWanted(m_inspectorShown->isChecked());
    m_problemsShown->setEnabled(ofModel);
    m_chip->setVisible(m_problemsShown->isEnabled());
    m_chip->setOpen(m_problemsShown->isChecked());
    m_problems->setVisible(m_problemsShown->isEnabled() && m_problemsShown->isChecked());
    // The other pages do not show the model, so its name would mislead there.
    m_source->showModel(document.source().get(), {}, "none");
    m_target->showModel(document.target().get(), shown(document.sources().target), "none");
    for (FileButton* button : {m_source, m_target})
        button->setVisible(kind.hasSidebar && !showsSlide());
    std::string name;
    if (showsSlide())
        name = m_workspace->scene().title;
    else if (kind.hasSidebar)
        name = shownTensor.name;
    setWindowTitle((name.empty() ? "" : shown(name).left(200).remove("[*]") + " – ") + "Shardscope[*]");
    setWindowModified(m_files->hasUnsavedWork());
}

bool MainWindow::showsSlide() const
{
    return m_workspace->currentKind().name == textPage
           || (m_workspace->scene().isLesson() && m_workspace->slideOnScreen() != nullptr
               && !m_controlsShown->isChecked());
}

void MainWindow::followLesson()
{
    const bool inLesson = m_workspace->scene().isLesson();
    const PageKind& kind = m_workspace->currentKind();
    for (QAction* action : std::as_const(m_slideActions))
        action->setEnabled(inLesson);
    for (QAction* action : std::as_const(m_viewActions))
        action->setEnabled(kind.hasTab && (inLesson || !m_slideActions.contains(action)));
    m_stripShown->setChecked(m_workspace->isWriting());
    m_strip->setVisible(m_workspace->isWriting());
    m_caption->setAboveSlide(showsSlide());
    m_slide->setVisible(showsSlide());
    m_workspace->setVisible(!showsSlide());
    // The focus would otherwise end up on a button or in a text field, where Space does something else.
    QWidget* shown = showsSlide() ? static_cast<QWidget*>(m_slide) : &m_workspace->currentPage();
    const auto hasFocus = [this](const QWidget* part) {
        return part == focusWidget() || part->isAncestorOf(focusWidget());
    };
    if (std::exchange(m_shown, shown) != shown
        && !(kind.hasTab && std::ranges::any_of(std::initializer_list<const QWidget*>{m_tabs, m_problems}, hasFocus))
        && !(kind.hasSidebar && hasFocus(m_sidebar)))
        focusPicture();
}

void MainWindow::focusPicture()
{
    if (m_strip->isAncestorOf(focusWidget()))
        return;
    if (showsSlide())
        m_slide->setFocus();
    else
        m_workspace->currentPage().takeFocus();
}

bool MainWindow::eventFilter(QObject* watched, QEvent* event)
{
    // On X11 a text field would take these for editing, as Emacs does, and the window's commands would do nothing.
    const auto* key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event) : nullptr;
    return key != nullptr && watched->isWidgetType() && key->modifiers() == Qt::ControlModifier
           && (key->key() == Qt::Key_E || key->key() == Qt::Key_D || key->key() == Qt::Key_K);
}

void MainWindow::followFindings()
{
    const Document& document = m_workspace->document();
    std::vector<Finding> errors;
    for (const Finding& finding : document.findings() | std::views::take(20)) {
        if (finding.severity == Severity::Error)
            errors.push_back({.code = finding.code, .file = finding.file, .message = finding.message});
    }
    // Reading finds only some of the errors, so an open drawer waits for the check.
    if ((errors.empty() && !document.checked()) || errors == m_announced)
        return;
    if (errors.empty() ? m_drawerOpenedItself : !m_problemsShown->isChecked()) {
        m_problemsShown->setChecked(!errors.empty());
        m_drawerOpenedItself = !errors.empty();
    }
    m_announced = std::move(errors);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    event->setAccepted(m_files->mayDiscard());
    rememberVisit(*m_workspace);
    QSettings settings;
    settings.setValue("window", saveGeometry());
    settings.setValue("columns", m_columns->saveState());
    settings.setValue("rows", m_rows->saveState());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (event->mimeData()->urls().value(0).isLocalFile())
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event)
{
    const QList<QUrl> urls = event->mimeData()->urls();
    const Sources dropped{corePath(urls.value(0).toLocalFile()), corePath(urls.value(1).toLocalFile()).string()};
    const bool asTarget =
        childAt(event->position().toPoint()) == m_target || event->modifiers().testFlag(Qt::ShiftModifier);
    event->acceptProposedAction();
    // A question about unsaved work must wait until the drag has ended.
    QTimer::singleShot(0, this, [this, dropped, asTarget] {
        if (asTarget)
            m_files->openAs(FileActions::Role::Target, dropped.source);
        else
            m_files->open(dropped);
    });
}

} // namespace shardscope
