#pragma once

#include "ui/window/bars.h"
#include "ui/window/file_actions.h"
#include "ui/window/parameter_tree.h"
#include "ui/window/theme_choice.h"

#include "ui/lessons/caption_bar.h"
#include "ui/lessons/slide_strip.h"
#include "ui/lessons/slide_view.h"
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
    /// It starts on this page.
    explicit MainWindow(const std::string& page = "layout");
    ~MainWindow() override;

    Workspace& workspace() { return *m_workspace; }
    FileActions& files() { return *m_files; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QWidget* makeHeader();
    QWidget* makeSidebar();
    /// Updates the title, the header and the side panels from the document.
    void follow();
    void followLesson();
    void followFindings();
    /// Whether the slide is shown in place of its page.
    bool showsSlide() const;
    void focusPicture();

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
    Workspace* m_workspace;
    FileActions* m_files;
    MessageBar* m_messages;
    SlideView* m_slide;
    /// These two show actions of the Lesson menu, so addLessonMenu() makes them.
    CaptionBar* m_caption = nullptr;
    SlideStrip* m_strip = nullptr;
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
    QAction* m_controlsShown = nullptr;
    QAction* m_stripShown = nullptr;
    /// Enabled while a lesson is open.
    QList<QAction*> m_slideActions;
    /// Enabled while the current page can go on a slide.
    QList<QAction*> m_viewActions;
    /// The page or the slide that was last given the focus.
    QWidget* m_shown = nullptr;
    /// The errors for which the Problems panel last opened by itself. The same errors do not open it again.
    std::vector<Finding> m_announced;
    /// Whether that panel is open only because of those errors.
    bool m_drawerOpenedItself = false;
};

} // namespace shardscope
