#include "ui/window/main_window.h"

#include "ui/text.h"
#include "ui/widgets/labels.h"
#include "ui/window/last_visit.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCloseEvent>
#include <QMenu>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <ranges>

namespace shardscope {

MainWindow::MainWindow(const std::string& page)
    : m_theme(new ThemeChoice(this))
    , m_tabs(new PageTabs)
    , m_rank(new QSpinBox)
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

    m_subject = new Subject(page, m_lessonButtons);
    m_histories->setActiveStack(&document().undoStack());
    auto* central = new QWidget;
    auto* column = new QVBoxLayout(central);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(makeHeader());
    column->addWidget(horizontalRule());
    column->addWidget(m_subject, 1);
    setCentralWidget(central);
    resize(QSize(1440, 880).boundedTo(screen()->availableSize()));
    restoreGeometry(QSettings().value("window").toByteArray());
    connect(m_subject, &Subject::changed, this, &MainWindow::follow);
    qApp->installEventFilter(this);
    follow();
}

QWidget* MainWindow::makeHeader()
{
    auto* open = new QPushButton("Open…");
    connect(open, &QPushButton::clicked, this, [this] { files().browse(FileActions::Role::Source, false); });
    connect(m_tabs, &QTabBar::currentChanged, this,
            [this](int index) { document().showPage(pageKinds()[index].name); });
    connect(m_tabs, &QTabBar::tabBarClicked, this, [this](int index) {
        if (index == m_tabs->currentIndex() && subject().showsSlide())
            m_controlsShown->trigger();
    });
    m_rank->setObjectName("Rank");
    m_rank->setAccessibleName("Go to rank");
    m_rank->setToolTip("Go to rank (Ctrl+G)");
    m_rank->setPrefix("rank ");
    m_rank->setFont(fontOf(Font::Label));
    m_rank->setFixedWidth(92);
    m_rank->setKeyboardTracking(false);
    connect(m_rank, &QSpinBox::valueChanged, this, [this](int rank) { document().goToRank(rank); });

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

void MainWindow::follow()
{
    const Document& document = this->document();
    const PageKind& kind = workspace().currentKind();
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
    followMenus();
    // The other pages do not show the model, so its name would mislead there.
    m_source->showModel(document.source().get(), {}, "none");
    m_target->showModel(document.target().get(), shown(document.sources().target), "none");
    for (FileButton* button : {m_source, m_target})
        button->setVisible(kind.hasSidebar && !subject().showsSlide());
    std::string name;
    if (subject().showsSlide())
        name = workspace().scene().title;
    else if (kind.hasSidebar)
        name = shownTensor.name;
    setWindowTitle((name.empty() ? "" : shown(name).left(200).remove("[*]") + " – ") + "Shardscope[*]");
    setWindowModified(files().hasUnsavedWork());
}

void MainWindow::followMenus()
{
    const bool inLesson = workspace().scene().isLesson();
    const PageKind& kind = workspace().currentKind();
    for (QAction* action : std::as_const(m_slideActions))
        action->setEnabled(inLesson);
    for (QAction* action : std::as_const(m_viewActions))
        action->setEnabled(kind.hasTab && (inLesson || !m_slideActions.contains(action)));
    m_stripShown->setChecked(workspace().isWriting());
    m_controlsShown->setChecked(subject().showsWholePage());
    m_treeShown->setEnabled(subject().showsModel());
    m_treeShown->setChecked(subject().showsTensorList());
    m_inspectorShown->setEnabled(workspace().currentPage().hasInspector() && !subject().showsSlide());
    m_problemsShown->setEnabled(subject().showsModel());
    m_problemsShown->setChecked(subject().showsProblems());
}

bool MainWindow::eventFilter(QObject* watched, QEvent* event)
{
    // On X11 a text field would take these for editing, as Emacs does, and the window's commands would do nothing.
    const auto* key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event) : nullptr;
    return key != nullptr && watched->isWidgetType() && key->modifiers() == Qt::ControlModifier
           && (key->key() == Qt::Key_E || key->key() == Qt::Key_D || key->key() == Qt::Key_K);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    event->setAccepted(files().mayDiscard());
    rememberVisit(workspace());
    QSettings().setValue("window", saveGeometry());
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
            files().openAs(FileActions::Role::Target, dropped.source);
        else
            files().open(dropped);
    });
}

} // namespace shardscope
