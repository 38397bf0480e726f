#pragma once

#include "core/report/facts.h"
#include "core/scene/saved_graph.h"
#include "ui/export/figure.h"
#include "ui/pages/graph/scope_list.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

namespace shardscope {

/// Where a compiled program communicates: its collectives by scope, and the layouts around the selected one.
class CompiledView : public QObject {
    Q_OBJECT

public:
    explicit CompiledView(QObject* parent);

    /// The page puts these two in its own columns, and then owns them.
    QWidget* listPanel() const { return m_listPanel; }
    QWidget* changePanel() const { return m_changePanel; }
    ScopeList& list() const { return *m_list; }

    void showModel(std::shared_ptr<const GraphModel> model, CollectiveOrder order);
    void select(std::optional<std::size_t> row);
    void search(std::string sought);
    /// The panel of the change is hidden while another view is shown.
    void setShown(bool isShown);

    CollectiveOrder order() const;
    bool hasChange() const { return m_change->picture() != nullptr; }
    /// `facts` explain the selection. Unless the view is shown, its panels are drawn only on request.
    QList<Figure::Part> parts(const Facts& facts) const;

private:
    std::shared_ptr<const GraphModel> m_model;
    std::string m_sought;
    bool m_shown = false;
    ScopeList* m_list = new ScopeList;
    Segments* m_order = new Segments({"Program order", "Largest first"});
    Canvas* m_axes = new Canvas("Bytes by axis");
    Panel* m_listPanel = new Panel("Collectives", m_list);
    Canvas* m_change = new Canvas("Change of layout");
    Panel* m_changePanel = new Panel({}, m_change);
};

} // namespace shardscope
