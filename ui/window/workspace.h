#pragma once

#include "ui/pages/page.h"

#include <QStackedWidget>

namespace shardscope {

/// The document with its pages, and the scene that is being shown. It is all of the window that `render` needs.
class Workspace : public QStackedWidget {
    Q_OBJECT

public:
    Workspace();
    ~Workspace() override;

    Document& document() { return m_document; }
    /// Makes it if need be. An unknown name gives the Layout page.
    Page& page(const std::string& name);
    Page& currentPage() { return page(m_document.viewpoint().page); }
    const PageKind& currentKind() const;
    /// Goes to the Redistribute page, unless the current page can be played too.
    void showPageThatPlays();

    /// A scene, what a page claims, or else a strategy. Failures go to Document::failed.
    /// A model is shown on `page`. Without it, a source with a target is shown on Convert.
    void open(const Sources& sources, const std::string& page = {});

    /// The lesson or saved screen that was opened last; it has no slides if something else was.
    const Scene& scene() const { return m_scene; }
    Index slideIndex() const { return m_slideIndex; }
    void showSlide(Index index);
    /// What is on screen, as a scene that needs no other file.
    /// The function that is returned does the slow part, on any thread.
    std::function<Scene()> capture();

    /// The current page with the caption.
    Figure figure(double time);

signals:
    void statusChanged();
    void sceneChanged();
    void opening();
    void opened(const shardscope::Sources& sources);

private:
    struct Entry {
        Page* page = nullptr;
        Document::Changes pending = Document::EverythingChanged;
    };

    void follow(Document::Changes changes);
    void openScene(const Path& path, const Scene& scene);
    void openOnPage(const Path& path, const std::string& name);
    void openModel(const Sources& sources, const std::string& page);
    void setScene(Scene scene);
    void applySlide(const Slide& slide);

    Document m_document;
    std::map<std::string, Entry> m_pages;
    Scene m_scene;
    Index m_slideIndex = 0;
};

} // namespace shardscope
