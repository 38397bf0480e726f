#pragma once

#include "ui/window/header_parts.h"
#include "ui/window/theme_choice.h"
#include "ui/window/trail.h"

#include <QMainWindow>
#include <QMenu>
#include <QSpinBox>
#include <QUndoGroup>

namespace shardscope {

class MainWindow : public QMainWindow {
public:
    /// It starts with these tabs.
    explicit MainWindow(const Visits& visits);

    Subjects& subjects() const { return *m_subjects; }
    /// The current tab.
    Subject& subject() const { return m_subjects->current(); }
    Workspace& workspace() const { return subject().workspace(); }
    Document& document() const { return subject().document(); }
    FileActions& files() const { return subject().files(); }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QWidget* makeHeader();
    /// Updates the title, the header and the menus from the subject.
    void follow();
    void followMenus();
    void followTrail();

    // In menus.cpp.
    QAction* addCommand(QMenu* menu, const QString& text, const QKeySequence& key, const std::function<void()>& run);
    void addFileMenu();
    void addEditMenu();
    void addViewMenu();
    void addGoMenu();
    void addPlayMenu();
    void addLessonMenu();
    void addExamplesMenu();
    void addHelpMenu();

    ThemeChoice* m_theme;
    Subjects* m_subjects = nullptr;
    Trail* m_trail = nullptr;
    LessonButtons m_lessonButtons;
    QSpinBox* m_rank;
    FileButton* m_source;
    FileButton* m_target;
    QMenu* m_openMenu;
    QMenu* m_newTabMenu = new QMenu(this);
    QMenu* m_targetMenu;
    QUndoGroup* m_histories = new QUndoGroup(this);
    QAction* m_back = nullptr;
    QAction* m_forward = nullptr;
    QAction* m_treeShown = nullptr;
    QAction* m_inspectorShown = nullptr;
    QAction* m_problemsShown = nullptr;
    QAction* m_controlsShown = nullptr;
    QAction* m_stripShown = nullptr;
    /// Enabled while a lesson is open.
    QList<QAction*> m_slideActions;
    /// Enabled while the slides are being edited.
    QList<QAction*> m_writingActions;
    /// Enabled while the current page can go on a slide.
    QList<QAction*> m_viewActions;
};

} // namespace shardscope
