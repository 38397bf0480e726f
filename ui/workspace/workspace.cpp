#include "ui/workspace/workspace.h"

#include "core/model/stored_parts.h"
#include "ui/document/bundled.h"
#include "ui/document/history.h"
#include "ui/export/panels.h"
#include "ui/pictures/finding_rows.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

/// Null if the path is for none of the pages.
const PageKind* claimerOf(const Path& path)
{
    const auto kind = std::ranges::find_if(
        pageKinds(), [&](const PageKind& each) { return each.claims != nullptr && each.claims(path); });
    return kind == pageKinds().end() ? nullptr : &*kind;
}

/// A remedy may name a bundled file, whose folder has another name each time.
std::shared_ptr<const std::vector<Finding>> findingsToDraw(const Document& document)
{
    if (document.sources().source.empty() || !isBundled(document.sources().source))
        return document.sharedFindings();
    auto findings = std::make_shared<std::vector<Finding>>(document.findings());
    for (Finding& finding : *findings)
        finding.remedy = withoutTemporaryFolder(QString::fromStdString(finding.remedy)).toStdString();
    return findings;
}

/// Whether a training step of the model can be sized.
bool hasSizes(const ShardedModel& model)
{
    return model.architecture || model.configuration || model.savedConfiguration
           || (!model.parameters.empty() && model.parameters.front().tensor.shape);
}

std::optional<Index> memoryLimitOf(const ShardedModel& model)
{
    return model.configuration && model.configuration->job ? model.configuration->job->memoryLimit : std::nullopt;
}

/// The same slide in a later version of the scene: one with the same words that is nearest to the old place.
Index placeOf(const Slide& slide, Index before, const Scene& scene)
{
    const auto distance = [&](const Slide& other) {
        return std::tuple(slide.caption.empty() || other.caption != slide.caption,
                          slide.title.empty() || other.title != slide.title,
                          std::abs(&other - scene.slides.data() - before));
    };
    return std::ranges::min_element(scene.slides, {}, distance) - scene.slides.begin();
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

/// What a path turns out to be: a scene, a file that one page opens, or else a model.
struct PathContent {
    FileStamp stamp;
    std::optional<Scene> scene;
    const PageKind* page = nullptr;
    /// The pages that have files in a model's folder.
    std::set<std::string> pagesWithFiles;

    static PathContent ofOther(const Path& path)
    {
        PathContent content{.page = claimerOf(path)};
        for (const PageKind& kind : pageKinds()) {
            if (kind.claimsPartOf != nullptr && kind.claimsPartOf(path))
                content.pagesWithFiles.insert(kind.name);
        }
        return content;
    }

    static PathContent ofScene(const Path& path, const Progress& progress)
    {
        return {stampOf(path), readLargeScene(path, progress)};
    }
};

} // namespace

Workspace::Workspace(const std::string& page)
{
    setObjectName("pages");
    m_document.showPage(page);
    connect(&m_lesson, &Lesson::changed, this, &Workspace::sceneChanged);
    // Showing a slide may add to the history, which must not happen in the middle of an undo.
    connect(&m_lesson, &Lesson::restored, this, [this] { showSlide(m_lesson.index()); }, Qt::QueuedConnection);
    connect(&m_lesson, &Lesson::fileChanged, this, [this] {
        if (!hasUnsavedWork(m_document.undoStack()) && !m_lesson.isModified() && !m_document.jobs().busy(Lane::Open))
            return reloadScene();
        emit m_document.failed(
            {.code = "scene-changed",
             .severity = Severity::Warning,
             .file = m_lesson.path().string(),
             .message = "has changed on the disk",
             .remedy = "Press Ctrl+R to read it again and lose your edits here, or Ctrl+S to replace it."});
    });
    // A graph's edits are known only to its page and to the history.
    connect(&m_document.undoStack(), &QUndoStack::indexChanged, this, [this] {
        m_viewEdited = m_viewEdited
                       || (lastWork(m_document.undoStack()) != nullptr && currentKind().claims != nullptr
                           && !m_lesson.madeLastEdit());
    });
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
    return pageKind(m_document.viewpoint().page);
}

bool Workspace::hasContentFor(const PageKind& kind) const
{
    const Slide* slide = m_lesson.slide();
    if (m_pagesWithFiles.contains(kind.name)
        || (slide != nullptr && (slide->viewpoint.page == kind.name || slide->pageStates.contains(kind.name))))
        return true;
    // A graph stands alone, but the writer of a lesson may want any page.
    if (!m_claimed.empty() && !m_document.source() && !m_writing)
        return false;
    return kind.appliesTo == nullptr || kind.appliesTo(m_document)
           || (m_writing && !kind.hasSidebar && kind.name != "learn");
}

void Workspace::showPageThatPlays()
{
    if (!currentKind().plays)
        m_document.showPage("redistribute");
}

Page& Workspace::page(const std::string& name)
{
    const PageKind& kind = pageKind(name);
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
    if (changes.testAnyFlags(Document::ModelChanged | Document::TensorChanged | Document::ViewpointChanged))
        m_viewEdited = true;
    for (auto& [name, entry] : m_pages)
        entry.pending |= changes;
    Page& current = currentPage();
    setCurrentWidget(&current);
    current.refresh(std::exchange(m_pages[currentKind().name].pending, {}));
}

void Workspace::open(const Sources& sources, const std::function<void()>& then)
{
    emit opening();
    const auto finish = [this, then](const Sources& read) {
        emit opened(read);
        if (then)
            then();
    };
    // Even telling a path's kind can be slow: a folder may hold a file for every rank, on a distant disk.
    const Sources files = resolved(sources);
    const auto work = [path = files.source](const Progress& progress) {
        return isSceneFile(path) ? PathContent::ofScene(path, progress) : PathContent::ofOther(path);
    };
    m_document.jobs().run(Lane::Open, this, work, [this, files, finish](const PathContent& content) {
        const Path& path = files.source;
        if (content.scene) {
            showScene(*content.scene, 0);
            m_lesson.setFile(path, content.stamp);
            finish({path});
        } else if (content.page) {
            leaveScene();
            openOnPage(path, content.page->name);
            finish({path});
        } else {
            openModel(files, content.pagesWithFiles, [this, finish] { finish(m_document.sources()); });
        }
    });
}

void Workspace::reload()
{
    m_document.reload();
    if (!m_lesson.path().empty())
        reloadScene();
}

void Workspace::reloadScene()
{
    const Path path = m_lesson.path();
    const auto work = [path](const Progress& progress) { return PathContent::ofScene(path, progress); };
    m_document.jobs().run(Lane::ReloadScene, this, work, [this, path](const PathContent& content) {
        if (path != m_lesson.path())
            return;
        emit opening();
        showScene(*content.scene, m_lesson.slide() ? placeOf(*m_lesson.slide(), m_lesson.index(), *content.scene) : 0);
        m_lesson.setFile(path, content.stamp);
    });
}

void Workspace::openOnPage(const Path& path, const std::string& name)
{
    m_claimed = path;
    m_pagesWithFiles.insert(name);
    m_document.showPage(name);
    page(name).open(path);
}

void Workspace::openModel(const Sources& sources, const std::set<std::string>& pagesWithFiles,
                          const std::function<void()>& then)
{
    m_document.open(sources, [this, then, pagesWithFiles, first = !m_document.source()] {
        if (m_document.shownTensor().edited && m_document.source()->find(m_document.shownTensor().name) != nullptr)
            m_document.selectParameter(m_document.shownTensor().name);
        leaveScene();
        m_pagesWithFiles = pagesWithFiles;
        // The pages about a whole model turn to the one that was opened.
        m_document.changeViewpoint([&](Viewpoint& viewpoint) {
            viewpoint.showsTraining = false;
            viewpoint.training = hasSizes(*m_document.source()) ? TrainingRequest() : Viewpoint().training;
            if (const auto limit = memoryLimitOf(*m_document.source()))
                viewpoint.cluster.memory = static_cast<double>(*limit) / Cluster::gibibyte;
        });
        // An example comes with a target, but a newcomer should see the model before its conversion.
        if (m_document.target() && !isBundled(m_document.source()->path))
            m_document.showPage("convert");
        else if (!currentKind().hasSidebar || m_document.source()->parameters.empty() || first)
            m_document.showPage(isBestSeenAsFiles(*m_document.source()) ? "files" : "overview");
        then();
    });
}

void Workspace::leaveScene()
{
    m_slidePage.clear();
    m_viewEdited = true;
    m_document.undoStack().clear();
    if (m_lesson.slide())
        m_document.setCaption({});
    if (!m_writing || !scene().isLesson())
        m_lesson.reset();
}

void Workspace::closeScene()
{
    m_writing = false;
    leaveScene();
    m_document.setModel(nullptr, nullptr);
    m_claimed.clear();
    m_pagesWithFiles.clear();
}

void Workspace::setWriting(bool writing)
{
    if (std::exchange(m_writing, writing) != writing)
        emit sceneChanged();
}

void Workspace::showScene(Scene scene, Index index)
{
    m_document.undoStack().clear();
    m_lesson.reset(std::move(scene));
    showSlide(index);
}

void Workspace::showSlide(Index index)
{
    if (index < 0 || index >= std::ssize(scene().slides))
        return;
    m_lesson.setIndex(index);
    m_claimed.clear();
    m_pagesWithFiles.clear();
    const Slide slide = *m_lesson.slide();
    const Sources files = resolved(Sources{slide.sourceFile, slide.targetFile});
    m_document.jobs().drop(Lane::Open);
    if (!slide.isText() && files.source.empty())
        m_document.setModel(slide.source, slide.target);
    if (slide.isText() || files.source.empty()
        || (files.source == m_document.sources().source && files.target == m_document.sources().target))
        return applySlide(slide);
    // The words do not wait for the files, and stay if those cannot be read.
    applySlide({.viewpoint = {.page = std::string(textPage)}, .caption = slide.caption});
    openSlideFiles(slide, files);
}

void Workspace::openSlideFiles(const Slide& slide, const Sources& files)
{
    const auto work = [files](const Progress&) { return claimerOf(files.source); };
    m_document.jobs().run(Lane::Open, this, work, [this, slide, files](const PageKind* kind) {
        if (kind == nullptr)
            return m_document.open(files, [this, slide] { applySlide(slide); });
        Slide claimed = slide;
        claimed.viewpoint.page = kind->name;
        claimed.parameter.clear();
        claimed.pageStates.erase(kind->name);
        applySlide(claimed);
        openOnPage(files.source, kind->name);
    });
}

void Workspace::applySlide(const Slide& slide)
{
    m_slidePage = pageKind(slide.viewpoint.page).name;
    showView(slide);
    if (currentKind().name != slide.viewpoint.page)
        emit m_document.failed(
            {.code = "scene-invalid", .message = "there is no page called \"" + slide.viewpoint.page + '"'});
    if (slide.plays)
        m_document.player().playAfter(slide.readingSeconds(), slide.until);
    m_viewEdited = false;
    emit sceneChanged();
    emit slideShown();
}

void Workspace::showView(const Slide& slide)
{
    m_document.setCaption(slide.caption);
    if (slide.isText())
        return m_document.showPage(slide.viewpoint.page);
    if (slide.shownTensor && (slide.parameter.empty() || !m_document.source()))
        m_document.show(*slide.shownTensor);
    else if (!slide.parameter.empty())
        m_document.selectParameter(slide.parameter);
    m_document.setViewpointOfSlide(slide.viewpoint);
    for (const auto& [name, state] : slide.pageStates) {
        try {
            if (pageKind(name).name == name)
                page(name).restoreState(state);
        } catch (const InputError& error) {
            emit m_document.failed(error.finding);
        }
    }
    m_document.player().seek(slide.time);
}

const Slide* Workspace::slideOnScreen() const
{
    return m_slidePage == currentKind().name ? m_lesson.slide() : nullptr;
}

void Workspace::adoptView()
{
    m_slidePage = currentKind().name;
    m_viewEdited = false;
    m_document.setCaption(m_lesson.slide()->caption);
    emit sceneChanged();
}

std::function<Slide()> Workspace::captureView(bool allPages)
{
    Slide screen{.viewpoint = m_document.viewpoint(),
                 .caption = m_document.caption(),
                 .time = m_document.player().time(),
                 .shownTensor = m_document.shownTensor(),
                 .source = m_document.source(),
                 .target = m_document.target(),
                 .findings = m_document.sharedFindings()};
    screen.viewpoint.mark = currentPage().figure(screen.time).mark;
    std::map<std::string, std::function<std::string()>> states;
    for (const auto& [name, entry] : m_pages) {
        if (auto state = allPages || name == currentKind().name ? entry.page->savedState() : nullptr)
            states[name] = std::move(state);
    }
    return [screen, states] {
        Slide slide = screen;
        for (const auto& [name, state] : states)
            slide.pageStates[name] = state();
        return slide;
    };
}

std::function<Scene()> Workspace::capture()
{
    if (scene().isLesson())
        return [lesson = scene()] { return lesson; };
    return [view = captureView(true)] { return Scene{.slides = {view()}}; };
}

Figure Workspace::figure(double time, const std::optional<QStringList>& panels)
{
    Figure figure = currentPage().figure(time);
    figure.caption = shownLines(m_document.caption());
    if (m_document.source() && currentKind().hasSidebar && !figure.parts.isEmpty()) {
        const bool ofTensor = currentKind().name == "layout" || currentKind().name == "redistribute";
        figure.parts.append({"problems",
                             "Problems",
                             {},
                             {},
                             drawingOf(findingsToDraw(m_document), ofTensor ? m_document.shownTensor().name : ""),
                             1.2});
    }
    const Slide* slide = slideOnScreen();
    if (slide == nullptr)
        return withPanels(std::move(figure), panels.value_or(QStringList()));
    if (!slide->title.empty())
        figure.title = shown(slide->title);
    else if (!scene().title.empty() && (m_document.shownTensor().name.empty() || !currentKind().hasSidebar))
        figure.title = shown(scene().title);
    if (scene().slides.size() > 1)
        figure.footer = QString("%1  %2 / %3")
                            .arg(shown(scene().title).left(60), QString::number(m_lesson.index() + 1),
                                 QString::number(scene().slides.size()));
    QStringList names;
    std::ranges::transform(slide->panels, std::back_inserter(names), shown);
    return withPanels(std::move(figure), panels.value_or(names));
}

} // namespace shardscope
