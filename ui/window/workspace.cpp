#include "ui/window/workspace.h"

#include "ui/document/bundled.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

const PageKind& kindNamed(const std::string& name)
{
    const auto kind = std::ranges::find(pageKinds(), name, &PageKind::name);
    return kind != pageKinds().end() ? *kind : kindNamed("layout");
}

Scene readLargeScene(const Path& path, const Progress& progress)
{
    Scene scene = readScene(path, progress);
    for (Slide& slide : scene.slides) {
        slide.source = freedInBackground(slide.source);
        slide.target = freedInBackground(slide.target);
    }
    return scene;
}

} // namespace

Workspace::Workspace()
{
    setObjectName("pages");
    connect(&m_document, &Document::changed, this, &Workspace::follow);
    follow({});
}

Workspace::~Workspace()
{
    // Pages and their undo commands refer to the document, which as a member would go first.
    m_document.disconnect();
    m_document.jobs().disconnect();
    m_document.undoStack().disconnect();
    m_document.undoStack().clear();
    for (const auto& [name, entry] : m_pages)
        delete entry.page;
}

const PageKind& Workspace::currentKind() const
{
    return kindNamed(m_document.viewpoint().page);
}

void Workspace::showPageThatPlays()
{
    if (!currentKind().plays)
        m_document.showPage("redistribute");
}

Page& Workspace::page(const std::string& name)
{
    const PageKind& kind = kindNamed(name);
    Entry& entry = m_pages[kind.name];
    if (entry.page == nullptr) {
        entry.page = kind.make(m_document);
        entry.page->setObjectName(kind.title + " page");
        addWidget(entry.page);
        connect(entry.page, &Page::statusChanged, this, &Workspace::statusChanged);
    }
    return *entry.page;
}

void Workspace::follow(Document::Changes changes)
{
    for (auto& [name, entry] : m_pages)
        entry.pending |= changes;
    Page& current = currentPage();
    setCurrentWidget(&current);
    current.refresh(std::exchange(m_pages[currentKind().name].pending, {}));
}

void Workspace::open(const Sources& sources, const std::string& page)
{
    emit opening();
    // Even telling a path's kind can be slow: a folder may hold a file for every rank, on a distant disk.
    m_document.jobs().run("open", this, [this, sources, page](const Progress& progress) -> Jobs::Outcome {
        const Path& path = sources.source;
        if (isSceneFile(path))
            return [this, path, scene = readLargeScene(path, progress)] { openScene(path, scene); };
        for (const PageKind& kind : pageKinds()) {
            if (kind.claims != nullptr && kind.claims(path))
                return [this, path, name = kind.name] { openOnPage(path, name); };
        }
        return [this, sources, page] { openModel(sources, page); };
    });
}

void Workspace::openScene(const Path& path, const Scene& scene)
{
    m_document.undoStack().clear();
    setScene(scene);
    showSlide(0);
    emit opened({path});
}

void Workspace::openOnPage(const Path& path, const std::string& name)
{
    setScene({});
    m_document.undoStack().clear();
    m_document.showPage(name);
    page(name).open(path);
    emit opened({path});
}

void Workspace::openModel(const Sources& sources, const std::string& page)
{
    m_document.open(sources, [this, page, first = !m_document.source()] {
        setScene({});
        if (m_document.shownTensor().edited && m_document.source()->find(m_document.shownTensor().name) != nullptr)
            m_document.selectParameter(m_document.shownTensor().name);
        m_document.undoStack().clear();
        // The pages about a whole model turn to the one that was opened.
        Viewpoint viewpoint = m_document.viewpoint();
        viewpoint.showsTraining = false;
        if (viewpoint.training.model.empty()
            || (!isBundled(m_document.source()->path) && m_document.source()->architecture))
            viewpoint.training = {};
        m_document.setViewpoint(viewpoint);
        const auto& parameters = m_document.source()->parameters;
        if (!page.empty() || m_document.target())
            m_document.showPage(page.empty() ? "convert" : page);
        else if (!currentKind().hasSidebar || parameters.empty() || first)
            m_document.showPage("overview");
        emit opened(m_document.sources());
    });
}

void Workspace::setScene(Scene scene)
{
    if (!m_scene.slides.empty())
        m_document.setCaption({});
    m_scene = std::move(scene);
    m_slideIndex = 0;
    emit sceneChanged();
}

void Workspace::showSlide(Index index)
{
    if (index < 0 || index >= std::ssize(m_scene.slides))
        return;
    m_slideIndex = index;
    const Slide slide = m_scene.slides[index];
    const Sources files{slide.sourceFile, slide.targetFile};
    if (!files.source.empty()
        && (files.source != m_document.sources().source || files.target != m_document.sources().target)) {
        m_document.open(files, [this, slide] { applySlide(slide); });
    } else {
        if (files.source.empty())
            m_document.setModel(slide.source, slide.target);
        applySlide(slide);
    }
    emit sceneChanged();
}

void Workspace::applySlide(const Slide& slide)
{
    if (slide.shownTensor && (slide.parameter.empty() || !m_document.source()))
        m_document.show(*slide.shownTensor);
    else if (!slide.parameter.empty())
        m_document.selectParameter(slide.parameter);
    m_document.setCaption(slide.caption);
    m_document.setViewpoint(slide.viewpoint);
    if (currentKind().name != slide.viewpoint.page)
        emit m_document.failed({.code = "scene-invalid",
                                .message = "slide " + std::to_string(m_slideIndex + 1) + ": there is no page called \""
                                           + slide.viewpoint.page + '"'});
    for (const auto& [name, state] : slide.pageStates) {
        try {
            if (kindNamed(name).name == name)
                page(name).restoreState(state);
        } catch (const InputError& error) {
            emit m_document.failed(error.finding);
        }
    }
    m_document.player().seek(slide.time);
    if (slide.plays)
        m_document.player().play();
}

std::function<Scene()> Workspace::capture()
{
    const Slide screen{.viewpoint = m_document.viewpoint(),
                       .caption = m_document.caption(),
                       .time = m_document.player().time(),
                       .shownTensor = m_document.shownTensor(),
                       .source = m_document.source(),
                       .target = m_document.target(),
                       .findings = m_document.sharedFindings()};
    std::map<std::string, std::function<std::string()>> states;
    for (const auto& [name, entry] : m_pages) {
        if (auto state = entry.page->savedState())
            states[name] = std::move(state);
    }
    return [screen, states] {
        Scene scene{.slides = {screen}};
        for (const auto& [name, state] : states)
            scene.slides.front().pageStates[name] = state();
        return scene;
    };
}

Figure Workspace::figure(double time)
{
    Figure figure = currentPage().figure(time);
    figure.caption = shown(m_document.caption());
    if (!m_scene.title.empty() && m_document.shownTensor().name.empty())
        figure.title = shown(m_scene.title);
    return figure;
}

} // namespace shardscope
