#include "ui/pages/graph/graph_view.h"

#include "ui/text.h"

#include <QKeyEvent>
#include <QTimer>

#include <algorithm>
#include <utility>

namespace shardscope {
namespace {

using Kind = Outline::Node::Kind;
using ItemKind = GraphPicture::Item::Kind;

/// A graph that would be smaller than the first is not shown whole, but from its top at the second.
constexpr double leastFitted = 0.75;
constexpr double readable = 1;
constexpr double leastStarted = 0.9;

} // namespace

GraphView::GraphView(Jobs& jobs)
    : Canvas("Operator graph")
    , m_jobs(jobs)
{
    connect(this, &Canvas::picked, this, &GraphView::pick);
    connect(this, &Canvas::activated, this, &GraphView::activate);
}

void GraphView::showGraph(std::shared_ptr<const GraphModel> model, OutlineView view, GraphSelection selection)
{
    const bool another = !m_drawnFor || m_drawnFor->source != model->source;
    m_model = std::move(model);
    m_outlineView = std::move(view);
    m_selection = std::move(selection);
    m_failure.reset();
    redraw(another ? Keep::Nothing : Keep::Place, m_selection.at);
}

Drawing GraphView::foldingDrawing() const
{
    Drawing plain = drawing();
    if (!picture() || view().zoom > 1)
        return plain;
    Drawing folding = plain;
    folding.paint = [plain, drawn = m_drawn, selected = view().selected](QPainter& painter, const View& given) {
        if (const std::optional<double> fold = drawn->foldIn(given))
            drawn->paintFolded(painter, {.frame = given.frame, .theme = given.theme, .selected = selected}, *fold);
        else
            plain.paint(painter, given);
    };
    folding.hitTest = [plain, drawn = m_drawn](const QPointF& point, const View& given) {
        return drawn->foldIn(given) ? Hit() : plain.hitTest(point, given);
    };
    return folding;
}

void GraphView::showFailure(const Finding& finding)
{
    m_failure = finding;
    setMessage(sentenceOf(finding));
}

void GraphView::setOptions(bool gradients, bool foldRepeats)
{
    m_outlineView.gradients = gradients;
    m_outlineView.foldRepeats = foldRepeats;
    if (m_model)
        redraw(Keep::Place, m_selection.at);
}

void GraphView::select(GraphSelection selection, bool reveal)
{
    m_selection = std::move(selection);
    const OutlineView before = m_outlineView;
    if (reveal && m_selection.at)
        m_outlineView.reveal(m_model->graph->operators[*m_selection.at].scope);
    if (reveal && (m_outlineView != before || !isCurrent()))
        return redraw(Keep::Selection);
    setSelected(selectedNode());
    if (reveal)
        revealSelection();
}

void GraphView::redraw(Keep keep, std::optional<OperatorId> anchor)
{
    const auto work = [model = m_model, view = m_outlineView](const Progress&) {
        return makeLarge<GraphPicture>(model, view);
    };
    m_jobs.run(Lane::Outline, this, work, [this, keep, anchor](const auto& drawn) { showDrawn(drawn, keep, anchor); });
}

void GraphView::showDrawn(const std::shared_ptr<const GraphPicture>& drawn, Keep keep, std::optional<OperatorId> anchor)
{
    if (!m_drawnFor || m_drawnFor->source != m_model->source)
        keep = Keep::Nothing;
    const auto nodeOf = [&](const GraphPicture& picture) {
        return static_cast<Index>(picture.outline().nodeOfOperator[*anchor]);
    };
    const bool kept = keep != Keep::Nothing;
    const double scale = kept ? m_drawn->scaleAt(view()) : 1;
    const bool wasWhole = view().zoom == 1;
    const QPointF place = kept && anchor ? m_drawn->locate(nodeOf(*m_drawn), view())->center() : QPointF();

    m_drawn = drawn;
    m_drawnFor = m_model;
    setHovered(std::nullopt);
    setSelected(selectedNode());
    if (drawn->outline().nodes.empty())
        setMessage(m_model->source->compiled ? "A validate dump has the collectives, but not the model. Keep the "
                                               "step_parallel_begin dump beside it to see the graph."
                                             : "This graph has no operators.");
    else
        setPicture(drawn);

    if (!kept) {
        fit();
        m_started = false;
        startReadable();
    } else if (wasWhole && drawn->scaleAt(view()) >= leastFitted) {
        fit();
    } else if (anchor) {
        moveTo(nodeOf(*drawn), place, std::max(scale, wasWhole ? readable : 0));
    } else {
        setViewport(view().zoom * scale / drawn->scaleAt(view()), view().centre);
    }
    if (keep == Keep::Selection)
        revealSelection();
    emit redrawn();
}

void GraphView::moveTo(Index item, const QPointF& point, double scale)
{
    setViewport(view().zoom * scale / m_drawn->scaleAt(view()), view().centre);
    const auto [area, content] = m_drawn->placement(view());
    const QPointF middle = m_drawn->locate(item, view())->center() + area.center() - point - content.topLeft();
    setViewport(view().zoom, {middle.x() / content.width(), middle.y() / content.height()});
}

void GraphView::startReadable()
{
    // A page that is only exported has no real size, and shows the whole graph.
    if (!isVisible() || !isCurrent() || !picture() || std::exchange(m_started, true)
        || m_drawn->scaleAt(view()) >= leastFitted)
        return;
    if (selectedNode())
        return revealSelection();
    // Large enough to fill the width, if that is readable, and starting above the most communication.
    const double whole = m_drawn->scaleAt(view());
    const double widthFilled = whole * view().frame.width() / m_drawn->placement(view()).content.width();
    const std::vector<Outline::Node>& nodes = m_drawn->outline().nodes;
    moveTo(std::ranges::max_element(nodes, {}, &Outline::Node::received) - nodes.begin(), view().frame.center(),
           std::clamp(widthFilled, leastStarted, readable));
    setViewport(view().zoom, {view().centre.x(), 0});
}

void GraphView::revealSelection()
{
    const std::optional<Index> node = selectedNode();
    if (!node || !isVisible())
        return;
    const double scale = m_drawn->scaleAt(view());
    if (scale < leastFitted || !view().frame.contains(*m_drawn->locate(*node, view())))
        moveTo(*node, view().frame.center(), scale < leastFitted ? readable : scale);
}

std::optional<Index> GraphView::selectedNode() const
{
    if (!isCurrent() || !m_selection.at)
        return std::nullopt;
    const Outline& outline = m_drawn->outline();
    std::optional<TensorId> tensor = m_selection.tensor;
    if (m_selection.collective) {
        if (const auto node = outline.nodeOfCollective[*m_selection.collective])
            return *node;
        tensor = m_model->analysis.collectives[*m_selection.collective].tensor;
    }
    const auto source = std::ranges::find_if(
        outline.nodes, [&](const Outline::Node& node) { return node.kind == Kind::Tensor && node.tensor == tensor; });
    return source != outline.nodes.end() ? source - outline.nodes.begin()
                                         : static_cast<Index>(outline.nodeOfOperator[*m_selection.at]);
}

void GraphView::pick(Index item)
{
    if (!isCurrent())
        return;
    const Outline& outline = m_drawn->outline();
    const auto [kind, index] = m_drawn->itemAt(item);
    if (kind == ItemKind::Link)
        return playLink(outline.links[index]);
    if (kind == ItemKind::Frame)
        return toggle(outline.frames[index].scope, outline.frames[index].first);
    const Outline::Node& node = outline.nodes[index];
    if (kind == ItemKind::Handle)
        return toggle(node.scope, node.at);
    emit chosen({.at = node.at,
                 .tensor = node.kind == Kind::Tensor ? std::optional(node.tensor) : std::nullopt,
                 .collective = node.kind == Kind::Communication ? std::optional(node.collectives[0]) : std::nullopt,
                 .cell = node.scope});
}

void GraphView::activate(Index item)
{
    if (!isCurrent() || m_drawn->itemAt(item).kind != ItemKind::Node)
        return;
    const Outline::Node& node = m_drawn->outline().nodes[item];
    if (node.kind == Kind::Cell && !m_outlineView.open.contains(node.scope))
        return toggle(node.scope, node.at);
    if (node.kind == Kind::Operator)
        emit operatorActivated(node.at);
    const Collective* first =
        node.kind == Kind::Communication ? &m_model->analysis.collectives[node.collectives[0]] : nullptr;
    if (first != nullptr && first->change)
        emit playRequested(*first->change, first->tensor, first->stage);
}

void GraphView::toggle(const std::string& scope, OperatorId inside)
{
    if (m_outlineView.open.erase(scope) == 0)
        m_outlineView.open.insert(scope);
    redraw(Keep::Place, inside);
}

void GraphView::playLink(const Outline::Link& link)
{
    const Outline::Node& to = m_drawn->outline().nodes[link.to];
    const Collective* own =
        to.kind == Kind::Communication ? &m_model->analysis.collectives[to.collectives[0]] : nullptr;
    const GraphOperator& user = m_model->graph->operators[link.port.consumer];
    if (own != nullptr && own->change)
        emit playRequested(*own->change, own->tensor, own->stage);
    else if (const auto& edge = m_model->analysis.operators[link.port.consumer].edges[link.port.input])
        emit playRequested(edge->request, user.inputs[link.port.input], user.stage);
    else
        emit chosen({.at = link.port.consumer});
}

void GraphView::keyPressEvent(QKeyEvent* event)
{
    const std::optional<Index> node = selectedNode();
    if (event->key() == Qt::Key_Escape && m_selection.at) {
        emit chosen({});
    } else if (event->key() == Qt::Key_Backspace && node && m_drawn->outline().nodes[*node].frame != 0) {
        const Outline::Frame frame = m_drawn->outline().frames[m_drawn->outline().nodes[*node].frame];
        toggle(frame.scope, frame.first);
        emit chosen({.at = frame.first, .cell = frame.scope});
    } else {
        Canvas::keyPressEvent(event);
    }
}

void GraphView::mouseReleaseEvent(QMouseEvent* event)
{
    const bool dragged = cursor().shape() == Qt::ClosedHandCursor;
    const bool onNothing = isCurrent() && !m_drawn->hitTest(event->position(), view()).item;
    Canvas::mouseReleaseEvent(event);
    if (onNothing && !dragged && m_selection.at)
        emit chosen({});
}

void GraphView::showEvent(QShowEvent* event)
{
    Canvas::showEvent(event);
    QTimer::singleShot(0, this, &GraphView::startReadable);
}

} // namespace shardscope
