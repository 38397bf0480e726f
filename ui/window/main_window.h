#pragma once

#include "ui/window/bars.h"
#include "ui/window/file_actions.h"
#include "ui/window/parameter_tree.h"
#include "ui/window/theme_choice.h"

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
    QTabBar* m_tabs;
    QSpinBox* m_rank;
    QToolButton* m_source;
    QToolButton* m_target;
    QLineEdit* m_filter;
    QSplitter* m_sidebar;
    QSplitter* m_columns;
    QMenu* m_openMenu;
    QMenu* m_targetMenu;
};

} // namespace shardscope
