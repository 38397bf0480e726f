#pragma once

#include "ui/window/header_parts.h"
#include "ui/window/subject.h"
#include "ui/window/theme_choice.h"

#include <QMainWindow>
#include <QSpinBox>
#include <QUndoGroup>

namespace shardscope {

class MainWindow : public QMainWindow {
public:
    /// It starts on this page.
    explicit MainWindow(const std::string& page = "layout");
    Subject& subject() const { return *m_subject; }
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

    // In menus.cpp.
    QAction* addCommand(QMenu* menu, const QString& text, const QKeySequence& key, const std::function<void()>& run);
    void addFileMenu();
    void addEditMenu();
    void addViewMenu();
    void addPlayMenu();
    void addLessonMenu();
    void addExamplesMenu();
    void addHelpMenu();

    ThemeChoice* m_theme;
    Subject* m_subject = nullptr;
    LessonButtons m_lessonButtons;
    PageTabs* m_tabs;
    QSpinBox* m_rank;
    FileButton* m_source;
    FileButton* m_target;
    QMenu* m_openMenu;
    QMenu* m_targetMenu;
    QUndoGroup* m_histories = new QUndoGroup(this);
    QAction* m_treeShown = nullptr;
    QAction* m_inspectorShown = nullptr;
    QAction* m_problemsShown = nullptr;
    QAction* m_controlsShown = nullptr;
    QAction* m_stripShown = nullptr;
    /// Enabled while a lesson is open.
    QList<QAction*> m_slideActions;
    /// Enabled while the current page can go on a slide.
    QList<QAction*> m_viewActions;
};

} // namespace shardscope
