#include "ui/document/graph_document.h"

#include "core/graph/graph_file.h"
#include "ui/document/bundled.h"

#include <algorithm>

namespace shardscope {

/// A graph as it was opened, and the edits since. An edited copy would be slow to make and large to keep.
struct GraphDocument::Revision {
    std::shared_ptr<const GraphSource> source;
    std::vector<Change> changes;

    std::shared_ptr<const Graph> graph() const
    {
        if (changes.empty())
            return {source, &source->graph};
        Graph edited = source->graph;
        for (const Change& change : changes)
            change(edited);
        return makeLarge<Graph>(std::move(edited));
    }
};

class GraphDocument::Edit : public QUndoCommand {
public:
    Edit(GraphDocument& graph, const QString& what, std::shared_ptr<const Revision> after,
         std::optional<OperatorId> selected)
        : QUndoCommand(what)
        , m_graph(graph)
        , m_before(graph.m_newest)
        , m_after(std::move(after))
        , m_selected(selected)
    {
    }

    void undo() override { m_graph.revise(m_before, m_selected); }
    void redo() override { m_graph.revise(m_after, m_selected); }

private:
    GraphDocument& m_graph;
    std::shared_ptr<const Revision> m_before;
    std::shared_ptr<const Revision> m_after;
    std::optional<OperatorId> m_selected;
};

GraphDocument::GraphDocument(Document& document)
    : m_document(document)
{
}

void GraphDocument::open(const Path& path)
{
    const auto read = [path](const Progress& progress) {
        SavedGraph saved{.source = openGraph(path, {}, progress)};
        saved.view = firstViewOf(saved.source.graph);
        return saved;
    };
    load(read, true);
}

void GraphDocument::restore(const std::string& state)
{
    load([state](const Progress&) { return parseSavedGraph(state, bundledPath("graphs")); }, false);
}

void GraphDocument::nameAxes(const Mesh& mesh, const GraphPageView& page)
{
    const auto read = [source = m_model->source, mesh, page](const Progress&) {
        SavedGraph saved{.source = *source, .page = page};
        saved.source.program->setMesh(mesh, "the Mesh field");
        return saved;
    };
    load(read, false);
}

void GraphDocument::load(const std::function<SavedGraph(const Progress&)>& read, bool takeRank)
{
    m_loading = true;
    const auto work = [read](const Progress& progress) {
        SavedGraph saved = read(progress);
        const auto revision =
            std::make_shared<const Revision>(Revision{makeLarge<GraphSource>(std::move(saved.source))});
        const auto model = makeLarge<GraphModel>(revision->source, revision->graph(), progress);
        std::optional<OperatorId> selected = model->graph->find(saved.selected);
        const auto invalid =
            std::ranges::find(model->analysis.operators, OperatorAnalysis::Status::Invalid, &OperatorAnalysis::status);
        if (!selected && invalid != model->analysis.operators.end()) {
            selected = invalid - model->analysis.operators.begin();
            saved.view.reveal(model->graph->operators[*selected].scope);
        }
        return std::tuple(revision, model, std::move(saved.view), selected, saved.page);
    };
    const auto done = [this, takeRank](const auto& loaded) {
        const auto& [revision, model, view, selected, page] = loaded;
        m_loading = false;
        m_newest = m_analysed = revision;
        m_model = model;
        emit analysed(view, selected, page);
        if (takeRank && (model->source->fromDumps || m_document.viewpoint().rank >= model->graph->devices()))
            m_document.selectRank(model->source->rank);
    };
    m_document.jobs().run(Lane::Graph, this, work, done, [this](const Finding& finding) {
        m_loading = false;
        // Loading replaced the analysis of the newest edit, if one was running.
        if (isBehind())
            revise(m_newest, std::nullopt);
        emit loadFailed(finding);
        emit m_document.failed(finding);
    });
}

void GraphDocument::edit(const QString& what, std::optional<OperatorId> selected, const Change& change)
{
    if (!m_model || m_loading || m_model->source != m_newest->source)
        return;
    auto after = std::make_shared<Revision>(*m_newest);
    after->changes.push_back(change);
    m_document.undoStack().push(new Edit(*this, what, std::move(after), selected));
}

void GraphDocument::revise(const std::shared_ptr<const Revision>& revision, std::optional<OperatorId> selected)
{
    if (!isBehind())
        m_analysedIndex = m_document.undoStack().index();
    m_newest = revision;
    m_loading = false;
    m_document.showPage("graph");
    if (!isBehind()) {
        m_document.jobs().drop(Lane::Graph);
        emit analysed(std::nullopt, selected);
        return;
    }
    const auto work = [revision](const Progress& progress) {
        return makeLarge<GraphModel>(revision->source, revision->graph(), progress);
    };
    const auto done = [this, revision, selected](const auto& model) {
        const bool sameSource = model->source == m_model->source;
        m_analysed = revision;
        m_model = model;
        emit analysed(sameSource ? std::nullopt : std::optional(firstViewOf(*model->graph)), selected);
    };
    // An edit that is not analysed is taken back, so that the picture always shows the graph that would be saved.
    m_document.jobs().run(Lane::Graph, this, work, done, [this](const Finding& finding) {
        m_document.undoStack().setIndex(m_analysedIndex);
        m_newest = m_analysed;
        emit m_document.failed(finding);
    });
}

std::function<std::string()> GraphDocument::savedState(const OutlineView& view, std::optional<OperatorId> selected,
                                                       const GraphPageView& page) const
{
    if (!m_model)
        return {};
    return [revision = m_newest, view, page, selected = m_newest->source == m_model->source ? selected : std::nullopt] {
        return savedGraphText(*revision->source, *revision->graph(), view, selected, page);
    };
}

std::function<void(const Progress&)> GraphDocument::saver(const Path& path) const
{
    return [path, inputs = m_document.inputs(), revision = m_newest](const Progress& progress) {
        inputs.refuseOverwriting(path);
        refuseOverwriting(path, revision->source->files);
        const std::string text = graphText(*revision->graph());
        progress.report("Saving", 0, 0);
        writeFile(path, text);
    };
}

void GraphDocument::markSaved()
{
    if (!m_document.hasUnsavedEdits())
        m_document.undoStack().setClean();
}

} // namespace shardscope
