#pragma once

#include "core/graph/graph_model.h"
#include "core/scene/saved_graph.h"
#include "ui/document/document.h"

namespace shardscope {

/// The open graph with its edits. It loads, analyses, undoes and saves; the Graph page only shows the result.
class GraphDocument : public QObject {
    Q_OBJECT

public:
    using Change = std::function<void(Graph&)>;

    /// It uses the document's jobs and undo stack.
    explicit GraphDocument(Document& document);

    /// The last graph that was analysed. Null until one is loaded.
    const std::shared_ptr<const GraphModel>& model() const { return m_model; }
    bool isLoading() const { return m_loading; }
    /// Whether an edit is still being analysed, so that model() does not have it yet.
    bool isBehind() const { return m_newest != m_analysed; }

    /// Opens a graph file or compiler dumps.
    void open(const Path& path);
    /// Opens what savedState() wrote, or a bundled example.
    void restore(const std::string& state);
    /// Gives the axes of an XLA program other names. `page` is the view to keep.
    void nameAxes(const Mesh& mesh, const GraphPageView& page);
    /// `what` names the edit in the Undo menu. `selected` is the operator to select afterwards.
    void edit(const QString& what, std::optional<OperatorId> selected, const Change& change);

    // These two keep the newest edit, analysed or not. Each returns the slow part of its work, for any thread.

    std::function<std::string()> savedState(const OutlineView& view, std::optional<OperatorId> selected,
                                            const GraphPageView& page) const;
    std::function<void(const Progress&)> saver(const Path& path) const;
    /// Call it after the graph is saved. Other unsaved edits stay unsaved.
    void markSaved();

signals:
    /// model() is new. `view` is the view to start with, and is empty if only an edit changed the graph.
    /// `page` is empty unless a scene says what to show.
    void analysed(const std::optional<shardscope::OutlineView>& view, std::optional<shardscope::OperatorId> selected,
                  const std::optional<shardscope::GraphPageView>& page = {});
    void loadFailed(const shardscope::Finding& finding);

private:
    class Edit;
    struct Revision;

    void load(const std::function<SavedGraph(const Progress&)>& read, bool takeRank);
    void revise(const std::shared_ptr<const Revision>& revision, std::optional<OperatorId> selected);

    Document& m_document;
    std::shared_ptr<const Revision> m_newest;
    /// The revision of `m_model`.
    std::shared_ptr<const Revision> m_analysed;
    /// While the model is behind, the place of its revision in the undo stack.
    int m_analysedIndex = 0;
    std::shared_ptr<const GraphModel> m_model;
    bool m_loading = false;
};

} // namespace shardscope
