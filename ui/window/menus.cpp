#include "ui/document/bundled.h"
#include "ui/widgets/canvas.h"
#include "ui/window/help.h"
#include "ui/window/main_window.h"
#include "ui/workspace/slide_edits.h"

#include "core/targets/targets.h"
#include "ui/pages/convert/convert_dialog.h"
#include "ui/text.h"
#include "ui/widgets/panel.h"
#include <QActionGroup>
#include <QKeyEvent>
#include <QSettings>
#include <ranges>

namespace shardscope {

QAction* MainWindow::addCommand(QMenu* menu, const QString& text, const QKeySequence& key,
                                const std::function<void()>& run)
{
    QAction* action = menu->addAction(text, key, this, run);
    action->setObjectName(QString(text).remove('&').remove("…"));
    return action;
}

void MainWindow::addFileMenu()
{
    using Role = FileActions::Role;
    QMenu* menu = menuBar()->addMenu("&File");
    addCommand(menu, "&Open…", QKeySequence::Open, [this] { files().browse(Role::Source, false); });
    addCommand(menu, "Open &folder…", tr("Ctrl+Shift+O"), [this] { files().browse(Role::Source, true); });
    QMenu* recent = menu->addMenu("Open &recent");
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { files().fillRecentMenu(recent); });
    m_newTabMenu->addActions(menu->actions());
    addCommand(menu, "Attach &weights…", tr("Ctrl+Shift+W"), [this] { files().browse(Role::Weights, true); });
    addCommand(menu, "Attach &configuration…", {}, [this] { files().browse(Role::Configuration, false); });
    addCommand(menu, "Training ste&p…", {}, [this] { files().askForStep(); });
    addCommand(menu, "Re&load", tr("Ctrl+R"), [this] { workspace().reload(); });
    m_openMenu->addActions(menu->actions().mid(m_newTabMenu->actions().size()));

    menu->addMenu(m_targetMenu);
    addCommand(m_targetMenu, "Open target &file…", tr("Ctrl+T"), [this] { files().browse(Role::Target, false); });
    addCommand(m_targetMenu, "Open target f&older…", tr("Ctrl+Shift+T"),
               [this] { files().browse(Role::Target, true); });
    addCommand(m_targetMenu, "&What if: other degrees…", tr("Ctrl+D"), [this] { files().askForDegrees(); });
    for (const WholeTarget& whole : wholeTargets)
        addCommand(m_targetMenu, '&' + shown(whole.title), {},
                   [this, &whole] { files().openTarget(std::string(whole.word)); });
    addCommand(m_targetMenu, "&No target", {}, [this] { document().openTarget({}); });
    addCommand(menu, "Con&vert weights…", tr("Ctrl+K"), [this] {
        if (!document().source())
            return files().browse(Role::Source, true);
        // Without a target, the page asks for one.
        document().showPage("convert");
        if (document().target())
            openWeightsDialog(WeightsTask::Convert, document(), &workspace().currentPage());
    });

    menu->addSeparator();
    addCommand(menu, "&Save scene", QKeySequence::Save, [this] { files().saveScene(false); });
    addCommand(menu, "Save scene &as…", tr("Ctrl+Shift+S"), [this] { files().saveScene(true); });
    addCommand(menu, "Save strate&gy as…", {}, [this] { files().saveStrategy(); });
    addCommand(menu, "Export &picture…", tr("Ctrl+E"), [this] { files().exportPicture(); });
    QMenu* panels = menu->addMenu("Export one picture alon&e");
    connect(panels, &QMenu::aboutToShow, this, [this, panels] {
        panels->clear();
        for (const Figure::Part& part : workspace().figure(0, QStringList()).parts)
            panels->addAction(part.name + "…", this, [this, name = part.name] { files().exportPicture(name); });
        if (panels->isEmpty())
            panels->addAction("This page has no picture")->setEnabled(false);
    });
    m_viewActions << addCommand(menu, "Export before an&d after…", {}, [this] { files().exportBeforeAndAfter(); })
                  << addCommand(menu, "Export a&nimation…", tr("Ctrl+Shift+E"), [this] { files().exportAnimation(); });
    addCommand(menu, "Export all sl&ides…", {}, [this] { files().exportSlides(); });
    addCommand(menu, "Export ta&ble…", tr("Ctrl+Shift+B"), [this] { files().exportTable(); });
    menu->addSeparator();
    addCommand(menu, "Close tab", tr("Ctrl+W"), [this] { m_subjects->close(subject()); });
    addCommand(menu, "&Quit", tr("Ctrl+Q"), [this] { close(); });
}

void MainWindow::addEditMenu()
{
    QMenu* menu = menuBar()->addMenu("&Edit");
    QAction* undo = m_histories->createUndoAction(this, "&Undo");
    undo->setObjectName("Undo");
    undo->setShortcut(QKeySequence::Undo);
    QAction* redo = m_histories->createRedoAction(this, "&Redo");
    redo->setObjectName("Redo");
    redo->setShortcuts({tr("Ctrl+Shift+Z"), tr("Ctrl+Y")});
    menu->addActions({undo, redo});
    menu->addSeparator();
    addCommand(menu, "Edit the &layout", tr("Ctrl+L"), [this] {
        if (subject().showsSlide() && m_controlsShown->isEnabled())
            m_controlsShown->trigger();
        if (auto* field = workspace().currentPage().findChild<QLineEdit*>()) {
            field->setFocus();
            field->selectAll();
        }
    });
    addCommand(menu, "Edit the c&aption", tr("F2"), [this] { subject().caption().beginEditing(); });
    addCommand(menu, "&Copy picture", tr("Ctrl+Shift+C"), [this] { files().copyPicture(); });
    addCommand(menu, "&Find", QKeySequence::Find, [this] { subject().find(); });
}

void MainWindow::addViewMenu()
{
    QMenu* menu = menuBar()->addMenu("&View");
    m_treeShown =
        addCommand(menu, "Tensor &list", tr("Ctrl+B"), [this] { subject().showTensorList(m_treeShown->isChecked()); });
    m_inspectorShown = addCommand(menu, "I&nspector", tr("Ctrl+I"), [this] {
        QSettings().setValue("inspector", m_inspectorShown->isChecked());
        subject().follow();
    });
    m_problemsShown =
        addCommand(menu, "Pro&blems", tr("Ctrl+J"), [this] { subject().showProblems(m_problemsShown->isChecked()); });
    for (QAction* action : {m_treeShown, m_inspectorShown, m_problemsShown})
        action->setCheckable(true);
    addCommand(menu, "&Maximise the panel", tr("F11"), [this] { Panel::toggleMaximised(workspace().currentPage()); });
    m_inspectorShown->setChecked(QSettings().value("inspector", true).toBool());
    menu->addSeparator();

    // The picture that has the focus, or else all of the page's.
    const auto onPictures = [this](const std::function<void(Canvas&)>& act) {
        return [this, act] {
            auto* focused = qobject_cast<Canvas*>(focusWidget());
            for (Canvas* canvas :
                 focused != nullptr ? QList{focused} : workspace().currentPage().findChildren<Canvas*>())
                act(*canvas);
        };
    };
    addCommand(menu, "Zoom &in", {}, onPictures([](Canvas& canvas) { canvas.zoomBy(1.5); }))
        ->setShortcuts({tr("Ctrl++"), tr("Ctrl+=")});
    addCommand(menu, "Zoom o&ut", QKeySequence::ZoomOut, onPictures([](Canvas& canvas) { canvas.zoomBy(1 / 1.5); }));
    addCommand(menu, "&Fit", tr("Ctrl+0"),
               [this] { std::ranges::for_each(workspace().currentPage().findChildren<Canvas*>(), &Canvas::fit); });
    addCommand(menu, "Go to ran&k", tr("Ctrl+G"), [this] {
        m_rank->setFocus();
        m_rank->selectAll();
        document().goToRank(document().viewpoint().rank);
    });
    menu->addSeparator();
    QMenu* themes = menu->addMenu("&Theme");
    auto* group = new QActionGroup(this);
    for (const QString name : {"System", "Light", "Dark"}) {
        QAction* action =
            group->addAction(addCommand(themes, '&' + name, {}, [this, name] { m_theme->choose(name.toLower()); }));
        action->setCheckable(true);
        action->setChecked(m_theme->choice() == name.toLower());
    }
}

void MainWindow::addGoMenu()
{
    QMenu* menu = menuBar()->addMenu("&Go");
    int digit = 0;
    for (const PageKind& kind : pageKinds() | std::views::filter(&PageKind::hasTab))
        addCommand(menu, kind.title, kind.shortcut.isEmpty() ? tr("Ctrl+%1").arg(++digit) : kind.shortcut,
                   [this, &kind] { m_subjects->showPage(kind); });
    menu->addSeparator();
    m_back = addCommand(menu, "&Back", tr("Ctrl+["), [this] { m_trail->go(-1); });
    m_forward = addCommand(menu, "&Forward", tr("Ctrl+]"), [this] { m_trail->go(1); });
    menu->addSeparator();
    m_newTabMenu->addSeparator();
    m_newTabMenu->addAction(addCommand(menu, "&Sandbox", {}, [this] { m_subjects->show(SubjectKind::Sandbox); }));
    m_newTabMenu->addAction(addCommand(menu, "&Learn", {}, [this] { m_subjects->show(SubjectKind::Learn); }));
    const auto turn = [this](int by) {
        return [this, by] {
            m_subjects->show(
                m_subjects->at((m_subjects->currentIndex() + by + m_subjects->count()) % m_subjects->count()));
        };
    };
    addCommand(menu, "&Next tab", tr("Ctrl+Tab"), turn(1));
    addCommand(menu, "&Previous tab", tr("Ctrl+Shift+Tab"), turn(-1));
}

void MainWindow::addPlayMenu()
{
    QMenu* menu = menuBar()->addMenu("&Play");
    const auto add = [&](const QString& text, const char* key, const std::function<void(Player&)>& act) {
        addCommand(menu, text, tr(key), [this, act] {
            if (!workspace().currentKind().plays)
                m_subjects->showPage(pageKind("redistribute"));
            act(document().player());
        });
    };
    add("&Play or pause", "Ctrl+Space", &Player::toggle);
    add("&Next step", ".", &Player::stepForward);
    add("P&revious step", ",", &Player::stepBack);
    add("To the &start", "<", [](Player& player) { player.seek(0); });
    add("To the &end", ">", [](Player& player) { player.seek(limits::devices); });
    add("&Faster", "]", [](Player& player) { player.setSpeed(player.speed() * 2); });
    add("S&lower", "[", [](Player& player) { player.setSpeed(player.speed() / 2); });
}

void MainWindow::addLessonMenu()
{
    QMenu* menu = menuBar()->addMenu("&Lesson");
    // `brief` is for its button.
    const auto add = [&](const QString& text, const QString& brief, const char* key, const std::function<void()>& run) {
        QAction* action = addCommand(menu, text, tr(key), run);
        action->setIconText(brief);
        action->setToolTip(action->objectName() + (*key != 0 ? QString(" (%1)").arg(key) : ""));
        return action;
    };
    QAction* present = add("&Present", "Present", "F5", [this] { SlideView::present(workspace(), &subject()); });
    QAction* next = add("&Next slide", {}, "", [this] { turnSlide(workspace(), 1); });
    QAction* back = add("P&revious slide", {}, "", [this] { turnSlide(workspace(), -1); });
    next->setShortcuts({tr("PgDown"), tr("Ctrl+PgDown")});
    back->setShortcuts({tr("PgUp"), tr("Ctrl+PgUp")});
    m_controlsShown = add("Show the whole pa&ge", "Whole page", "F6",
                          [this] { subject().showWholePage(m_controlsShown->isChecked()); });
    menu->addSeparator();
    m_stripShown =
        add("&Edit the slides", "Edit slides", "F7", [this] { workspace().setWriting(!workspace().isWriting()); });
    QAction* view = add("&Add this view as a slide", "Add this view", "Ctrl+M", [this] {
        subject().showWholePage(true);
        addViewAsSlide(workspace());
        subject().strip().editTitle();
    });
    QAction* text = add("Add a &text slide", "Add text", "Ctrl+Shift+M", [this] {
        addTextSlide(workspace());
        subject().strip().editTitle();
    });
    QAction* caption = findChild<QAction*>("Edit the caption");
    caption->setIconText("Caption");
    QAction* update = add("&Update this slide from the view", "Update", "", [this] { updateSlide(workspace()); });
    const auto move = [this](Index by) {
        return [this, by] { workspace().lesson().moveTo(workspace().lesson().index() + by); };
    };
    QAction* earlier = add("Move this slide ear&lier", "←", "Alt+Left", move(-1));
    QAction* later = add("Move this slide lat&er", "→", "Alt+Right", move(1));
    QAction* remove = add("&Delete this slide", "Delete", "", [this] { deleteSlide(workspace()); });
    for (QAction* action : {m_controlsShown, m_stripShown})
        action->setCheckable(true);
    m_slideActions = {next, back, m_controlsShown, update, remove};
    m_writingActions = {earlier, later};
    m_viewActions << m_controlsShown << view << update;
    m_lessonButtons = {{m_controlsShown, m_stripShown, present}, {caption, update, earlier, later, remove, text, view}};
}

void MainWindow::addExamplesMenu()
{
    QMenu* menu = menuBar()->addMenu("E&xamples");
    // Filled when first opened, so that starting unpacks nothing.
    connect(
        menu, &QMenu::aboutToShow, this,
        [this, menu] {
            for (const auto* examples : {&exampleModels(), &exampleGraphs()}) {
                menu->addSeparator();
                for (const Example& example : *examples)
                    addCommand(menu, QString(example.title).replace('&', "&&"), {},
                               [this, &example] { m_subjects->open(example.sources); });
            }
        },
        Qt::SingleShotConnection);
}

void MainWindow::addHelpMenu()
{
    QMenu* menu = menuBar()->addMenu("&Help");
    addCommand(menu, "&Welcome", {}, [this] { m_subjects->show(SubjectKind::Welcome); });
    addCommand(menu, "&Keyboard shortcuts", tr("F1"), [this] { showShortcuts(this, *menuBar()); });
    addCommand(menu, "&About Shardscope", {}, [this] { showAbout(this); });
}

void MainWindow::keyPressEvent(QKeyEvent* event)
{
    // Keys that a focused control has its own use for arrive here only if it had none.
    if (event->key() == Qt::Key_Space && workspace().currentKind().plays)
        document().player().toggle();
    else if (event->key() == Qt::Key_Escape)
        subject().dismiss();
    else
        QMainWindow::keyPressEvent(event);
}

} // namespace shardscope
