#pragma once

#include "ui/document/lesson.h"
#include "ui/pages/page.h"

#include <QStackedWidget>
#include <set>

namespace shardscope {

/// The document with its pages, and the scene that is being shown. It is all of the window that `render` needs.
class Workspace : public QStackedWidget {
    Q_OBJECT

public:
    /// It starts on this page.
    explicit Workspace(const std::string& page = "layout");
    ~Workspace() override;

    Document& document() { return m_document; }
    /// Makes it if need be. An unknown name gives the Layout page.
    Page& page(const std::string& name);
    Page& currentPage() { return page(m_document.viewpoint().page); }
    const PageKind& currentKind() const;
    /// Whether the page has something to show of what is open.
    bool hasContentFor(const PageKind& kind) const;
    /// Goes to the Redistribute page, unless the current page can be played too.
    void showPageThatPlays();

    /// A scene, what a page claims, or else a strategy. Failures go to Document::failed, and success calls `then`.
    /// A source with a target is shown on Convert.
    void open(const Sources& sources, const std::function<void()>& then = {});
    /// Reads the open files again. A lesson keeps its place, and loses its unsaved edits.
    void reload();
    /// What a page opened last for itself, such as a graph.
    const Path& claimedPath() const { return m_claimed; }

    Lesson& lesson() { return m_lesson; }
    const Scene& scene() const { return m_lesson.scene(); }
    void showScene(Scene scene, Index index);
    void showSlide(Index index);
    /// Closes the lesson, with the model that it opened and its edits.
    void closeScene();
    /// Shows what the slide shows, but leaves the open model as it is.
    void showView(const Slide& slide);
    /// The current slide, unless the user has gone to another page or opened something else.
    const Slide* slideOnScreen() const;
    /// Whether the user has changed what the current slide shows, beyond the selection and the time.
    bool isViewEdited() const { return m_viewEdited; }
    /// The current slide has just been made from the view.
    void adoptView();
    /// While a lesson is being written, it stays open when a model or a graph is opened.
    bool isWriting() const { return m_writing; }
    void setWriting(bool writing);

    /// What is on screen, as a slide that needs no other file. With `allPages`, hidden pages keep their state too.
    /// The function that is returned does the slow part, on any thread.
    std::function<Slide()> captureView(bool allPages);
    /// The lesson if one is open, and otherwise the view.
    std::function<Scene()> capture();

    /// The current page with the caption, and with the title of its slide. `panels` replaces the slide's own choice.
    Figure figure(double time, const std::optional<QStringList>& panels = {});

signals:
    void statusChanged();
    void sceneChanged();
    void slideShown();
    /// The reader has passed the last slide of a lesson that leads to this one.
    void nextLessonReached(const shardscope::Path& path);
    void opening();
    void opened(const shardscope::Sources& sources);

private:
    struct Entry {
        Page* page = nullptr;
        Document::Changes pending = Document::EverythingChanged;
    };

    void follow(Document::Changes changes);
    void openOnPage(const Path& path, const std::string& name);
    void openModel(const Sources& sources, const std::set<std::string>& pagesWithFiles,
                   const std::function<void()>& then);
    void leaveScene();
    void reloadScene();
    void openSlideFiles(const Slide& slide, const Sources& files);
    void applySlide(const Slide& slide);

    Document m_document;
    Lesson m_lesson{m_document.undoStack()};
    std::map<std::string, Entry> m_pages;
    Path m_claimed;
    /// The pages that open files of their own, and have some.
    std::set<std::string> m_pagesWithFiles;
    /// Where the current slide is shown. Empty once something else has been opened.
    std::string m_slidePage;
    bool m_viewEdited = false;
    bool m_writing = false;
};

} // namespace shardscope
