#pragma once

#include "ui/window/bars.h"
#include "ui/window/file_actions.h"
#include "ui/window/parameter_tree.h"
#include "ui/window/theme_choice.h"

#include "ui/window/header_parts.h"
#include "ui/window/problems_panel.h"
#include <QMainWindow>
#include <QSpinBox>
#include <QSplitter>
#include <QTabBar>
#include <QToolButton>

namespace shardscope {

class MainWindow : public QMainWindow {
public:
    MainWindow();
    ~MainWindow() override;

    Workspace& workspace() { return *m_workspace; }
    FileActions& files() { return *m_files; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QWidget* makeHeader();
    QWidget* makeSidebar();
    void follow();
    void followFindings();

    // In menus.cpp.
    QAction* addCommand(QMenu* menu, const QString& text, const QKeySequence& key, const std::function<void()>& run);
    void addFileMenu();
    void addEditMenu();
    void addViewMenu();
    void addPlayMenu();
    void addExamplesMenu();
    void addHelpMenu();

    ThemeChoice* m_theme;
    Workspace* m_workspace;
    FileActions* m_files;
    MessageBar* m_messages;
    CaptionBar* m_caption;
    PageTabs* m_tabs;
    QSpinBox* m_rank;
    FileButton* m_source;
    FileButton* m_target;
    QLineEdit* m_filter;
    QWidget* m_sidebar;
    ProblemsPanel* m_problems;
    ProblemsChip* m_chip;
    QSplitter* m_rows;
    QSplitter* m_columns;
    QMenu* m_openMenu;
    QMenu* m_targetMenu;
    QAction* m_treeShown = nullptr;
    QAction* m_inspectorShown = nullptr;
    QAction* m_problemsShown = nullptr;
    /// The errors for which the drawer last opened by itself. The same errors do not open it again.
    std::vector<Finding> m_announced;
    /// Whether the drawer is open only because of those errors.
    bool m_drawerOpenedItself = false;
};

} // namespace shardscope
