#pragma once

#include "ui/document/jobs.h"
#include "ui/pictures/graph/graph_picture.h"
#include "ui/widgets/canvas.h"

namespace shardscope {

/// The canvas of a graph. It opens and closes cells, and keeps the reader's place while it does.
class GraphView : public Canvas {
    Q_OBJECT

public:
    explicit GraphView(Jobs& jobs);

    void showGraph(std::shared_ptr<const GraphModel> model, OutlineView view, GraphSelection selection);
    /// As drawing(), but a small graph goes into two columns where it is larger that way. It then ignores the mouse.
    Drawing foldingDrawing() const;
    void showFailure(const Finding& finding);
    void setOptions(bool gradients, bool foldRepeats);
    /// With `reveal`, opens the cells around it and brings it into view.
    void select(GraphSelection selection, bool reveal);

    const OutlineView& outlineView() const { return m_outlineView; }
    /// Null until the present graph is drawn.
    std::shared_ptr<const Outline> outline() const
    {
        return isCurrent() ? std::shared_ptr<const Outline>(m_drawn, &m_drawn->outline()) : nullptr;
    }
    const std::optional<Finding>& failure() const { return m_failure; }

signals:
    /// Only for the user's own choice.
    void chosen(const shardscope::GraphSelection& selection);
    void playRequested(const shardscope::PlanRequest& change, shardscope::TensorId tensor, shardscope::Index stage);
    void operatorActivated(shardscope::OperatorId id);
    void redrawn();

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    /// What the viewport follows when the picture changes.
    enum class Keep { Nothing, Place, Selection };

    bool isCurrent() const { return m_drawn && m_drawnFor == m_model; }
    void redraw(Keep keep, std::optional<OperatorId> anchor = {});
    void showDrawn(const std::shared_ptr<const GraphPicture>& drawn, Keep keep, std::optional<OperatorId> anchor);
    /// Zooms to this scale, as far as that can be, with the item's centre at the point.
    void moveTo(Index item, const QPointF& point, double scale);
    void startReadable();
    void revealSelection();
    std::optional<Index> selectedNode() const;
    void pick(Index item);
    void activate(Index item);
    void toggle(const std::string& scope, OperatorId inside);
    void playLink(const Outline::Link& link);

    Jobs& m_jobs;
    std::shared_ptr<const GraphModel> m_model;
    OutlineView m_outlineView;
    GraphSelection m_selection;
    std::shared_ptr<const GraphPicture> m_drawn;
    std::shared_ptr<const GraphModel> m_drawnFor;
    std::optional<Finding> m_failure;
    bool m_started = false;
};

} // namespace shardscope
