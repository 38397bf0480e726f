#pragma once

#include "ui/lessons/caption_bar.h"
#include "ui/lessons/slide_strip.h"
#include "ui/lessons/slide_view.h"
#include "ui/window/bars.h"
#include "ui/window/file_actions.h"
#include "ui/window/last_visit.h"
#include "ui/window/problems_panel.h"

#include <QSplitter>

namespace shardscope {

/// The actions of the Lesson menu that also have buttons.
struct LessonButtons {
    QList<QAction*> inCaption;
    QList<QAction*> inStrip;
};

/// One tab of the window: a run, the Sandbox or Learn. It is a workspace with its tensor list, problems, lesson bars
/// and status line.
class Subject : public QWidget {
    Q_OBJECT

public:
    /// It reads nothing before begin().
    Subject(const Visit& visit, const LessonButtons& buttons);
    ~Subject() override;

    Workspace& workspace() const { return *m_workspace; }
    Document& document() const { return m_workspace->document(); }
    FileActions& files() const { return *m_files; }
    CaptionBar& caption() const { return *m_caption; }
    SlideStrip& strip() const { return *m_strip; }

    /// Called when it becomes the current tab.
    void begin();
    /// The Sandbox stops being that when a lesson is written in it.
    SubjectKind kind() const;
    QString title() const;
    /// The file or folder that it is about, if any.
    Path path() const;
    Visit visit() const;

    /// Whether the page has a tab in the header. The text page's tab stands for the slide.
    bool offers(const PageKind& kind) const;
    void showPage(const std::string& name);

    /// Whether the slide is shown in place of its page.
    bool showsSlide() const;
    bool showsWholePage() const { return m_wholePage; }
    void showWholePage(bool shown);
    /// Whether the page is about the open model, so that its tensors and problems can be listed.
    bool showsModel() const;
    bool showsTensorList() const;
    void showTensorList(bool shown);
    bool showsProblems() const { return m_problemsOpen; }
    void showProblems(bool shown);
    /// Gives the focus to the page's search field, or else to that of the tensor list.
    void find();
    /// It waits while the tab's own files are being opened.
    void showMessage(const Finding& finding);
    /// Hides the message, or else the problems, or else closes a lesson of the course.
    void dismiss();
    /// Shows and hides the parts to suit the document and the settings.
    void follow();

signals:
    /// The header or the menus may be out of date.
    void changed();
    void closeRequested();
    /// Its files could not be read, or the user cancelled. It has nothing to show.
    void notOpened(const std::optional<shardscope::Finding>& failure);

private:
    QWidget* makeSidebar();
    QWidget* makeStatusBar();
    void closeLesson();
    void endOpening();
    void followFindings();
    void followFocus();
    void focusPicture();

    Visit m_start;
    bool m_begun = false;
    bool m_opening = false;
    std::optional<Finding> m_failure;
    std::optional<Finding> m_waitingMessage;
    /// The pages that a jump has led to. They keep their tabs.
    std::set<std::string> m_visited;
    Workspace* m_workspace;
    FileActions* m_files;
    MessageBar* m_messages = new MessageBar;
    SlideView* m_slide;
    CaptionBar* m_caption;
    SlideStrip* m_strip;
    QLineEdit* m_filter = new QLineEdit;
    QWidget* m_sidebar = new QWidget;
    ProblemsPanel* m_problems;
    ProblemsChip* m_chip;
    bool m_wholePage = false;
    bool m_problemsOpen = false;
    /// The page or the slide that was last given the focus.
    QWidget* m_shown = nullptr;
    /// The errors for which the Problems panel last opened by itself. The same errors do not open it again.
    std::vector<Finding> m_announced;
    /// Whether that panel is open only because of those errors.
    bool m_drawerOpenedItself = false;
};

} // namespace shardscope
