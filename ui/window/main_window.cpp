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
#include <QWindow>
#include <ranges>

namespace shardscope {

MainWindow::MainWindow(const Visits& visits)
    : m_theme(new ThemeChoice(this))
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
    addGoMenu();
    addPlayMenu();
    addLessonMenu();
    addExamplesMenu();
    addHelpMenu();

    m_subjects = new Subjects(m_lessonButtons, visits);
    m_trail = new Trail(*m_subjects);
    auto* central = new QWidget;
    auto* column = new QVBoxLayout(central);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(makeHeader());
    column->addWidget(horizontalRule());
    column->addWidget(m_subjects, 1);
    setCentralWidget(central);
    resize(QSize(1440, 880).boundedTo(screen()->availableSize()));
    restoreGeometry(QSettings().value("window").toByteArray());
    connect(m_subjects, &Subjects::changed, this, &MainWindow::follow);
    connect(m_trail, &Trail::changed, this, &MainWindow::followTrail);
    followTrail();
    subject().begin();
    qApp->installEventFilter(this);
    follow();
}

QWidget* MainWindow::makeHeader()
{
    auto* open = new QToolButton;
    open->setText("+");
    open->setFont(fontOf(Font::Title));
    open->setAccessibleName("New tab");
    open->setToolTip("Open a run, the Sandbox or Learn in a new tab");
    open->setPopupMode(QToolButton::InstantPopup);
    open->setMenu(m_newTabMenu);
    auto* rule = new QFrame;
    rule->setObjectName("rule");
    rule->setFixedSize(1, 18);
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
    header->setFixedHeight(38);
    row->setContentsMargins(6, 0, 8, 0);
    row->setSpacing(2);
    row->addWidget(iconButton(m_back, ":/icons/back.svg"));
    row->addWidget(iconButton(m_forward, ":/icons/forward.svg"));
    row->addWidget(new SubjectTabs(*m_subjects), 0, Qt::AlignVCenter);
    row->addWidget(open);
    row->addWidget(rule);
    row->addSpacing(6);
    row->addWidget(new PageTabs(*m_subjects), 0, Qt::AlignBottom);
    row->addStretch(1);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_rank, m_source, m_target})
        row->addWidget(widget);
    row->addWidget(iconButton(m_treeShown, ":/icons/left-pane.svg"));
    row->addWidget(iconButton(m_inspectorShown, ":/icons/right-pane.svg"));
    return header;
}

void MainWindow::follow()
{
    const Document& document = this->document();
    const PageKind& kind = workspace().currentKind();
    const ShownTensor& shownTensor = document.shownTensor();
    m_histories->setActiveStack(&subject().document().undoStack());
    const QSignalBlocker quietRank(m_rank);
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
    m_source->showModel(document.source().get(), {}, {});
    m_target->showModel(document.target().get(), shown(document.sources().target), "none");
    for (FileButton* button : {m_source, m_target})
        button->setVisible(subject().showsModel());
    const bool inLesson = workspace().scene().isLesson() && kind.name != "learn";
    const QString name = inLesson ? shown(workspace().scene().title) : subject().title();
    setWindowTitle(name.left(200).remove("[*]") + " – Shardscope[*]");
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
    for (QAction* action : std::as_const(m_writingActions))
        action->setEnabled(inLesson && workspace().isWriting());
    // In the strip of slides, Alt and an arrow move a slide.
    for (const auto& [action, keys] : {std::pair(m_back, "Ctrl+[; Alt+Left"), {m_forward, "Ctrl+]; Alt+Right"}})
        action->setShortcuts(QKeySequence::listFromString(keys).first(workspace().isWriting() ? 1 : 2));
    m_targetMenu->setEnabled(document().source() != nullptr);
    m_stripShown->setChecked(workspace().isWriting());
    m_controlsShown->setChecked(subject().showsWholePage());
    m_treeShown->setEnabled(subject().showsModel());
    m_treeShown->setChecked(subject().showsTensorList());
    m_inspectorShown->setEnabled(workspace().currentPage().hasInspector() && !subject().showsSlide());
    m_problemsShown->setEnabled(subject().showsModel());
    m_problemsShown->setChecked(subject().showsProblems());
}

void MainWindow::followTrail()
{
    m_back->setEnabled(m_trail->leads(-1));
    m_forward->setEnabled(m_trail->leads(1));
}

bool MainWindow::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::MouseButtonPress && watched == windowHandle()) {
        const Qt::MouseButton button = static_cast<QMouseEvent*>(event)->button();
        if (button == Qt::BackButton || button == Qt::ForwardButton) {
            m_trail->go(button == Qt::BackButton ? -1 : 1);
            return true;
        }
    }
    // On X11 a text field would take these for editing, as Emacs does, and the window's commands would do nothing.
    const auto* key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event) : nullptr;
    return key != nullptr && watched->isWidgetType() && key->modifiers() == Qt::ControlModifier
           && (key->key() == Qt::Key_E || key->key() == Qt::Key_D || key->key() == Qt::Key_K);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    const Visits visits = m_subjects->visits();
    event->setAccepted(m_subjects->mayCloseAll());
    // A lesson may have got its file just now.
    storeVisits({m_subjects->visits().tabs, visits.current});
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
            m_subjects->open(dropped);
    });
}

} // namespace shardscope
