#include "ui/pictures/graph/graph_picture.h"

#include "core/base/text.h"
#include "core/graph/graph_product.h"
#include "core/graph/scopes.h"
#include "core/report/graph_facts.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/split_glyph.h"
#include "ui/text.h"

#include <QPainterPath>
#include <QTransform>

#include <cmath>

namespace shardscope {
namespace {

using Kind = Outline::Node::Kind;
using Status = OperatorAnalysis::Status;
using Why = Collective::Why;

constexpr double margin = 8;
constexpr double glyphSide = 20;
constexpr double textLeft = 36;
constexpr double handleWidth = 22;
constexpr double widestText = 200;
constexpr double widestCellText = 125;
/// Below this scale text cannot be read, and is left out.
constexpr double leastForText = 0.36;

QRectF rectOf(const GraphGeometry::Box& box)
{
    return {box.x, box.y, box.width, box.height};
}

QPointF pointOf(const GraphGeometry::Point& point)
{
    return {point.x, point.y};
}

QRectF handleOf(const QRectF& box)
{
    return {box.right() - handleWidth - 2, box.top(), handleWidth + 2, box.height()};
}

QRectF headingOf(const QRectF& frame)
{
    return {frame.topLeft(), QSizeF(frame.width(), frameHeading)};
}

/// A plus, or without `plus` a minus, in a small square.
void paintHandle(QPainter& painter, const QPointF& centre, bool plus, bool hovered, const Theme& theme)
{
    const QPen pen(hovered ? theme.accent : theme.muted, 1.3);
    drawRounded(painter, {centre - QPointF(7, 7), QSizeF(14, 14)}, 3, theme.panel,
                QPen(hovered ? theme.accent : theme.faint));
    drawLine(painter, {centre - QPointF(3.5, 0), centre + QPointF(3.5, 0)}, pen);
    if (plus)
        drawLine(painter, {centre - QPointF(0, 3.5), centre + QPointF(0, 3.5)}, pen);
}

/// Each stretch leaves and arrives vertically.
QPainterPath stretchBetween(const QPointF& from, const QPointF& to)
{
    const QPointF bend(0, std::max(std::abs(to.y() - from.y()) * 0.6, from.x() == to.x() ? 0.0 : 10.0));
    QPainterPath path(from);
    path.cubicTo(from + bend, to - bend, to);
    return path;
}

QRectF boundsOf(const QPointF& from, const QPointF& to)
{
    return QRectF(from, to).normalized().adjusted(-6, -6, 6, 6);
}

/// A name within its cell, since the frame around it says the rest.
QString localName(const std::string& name, const std::string& scope)
{
    const std::string prefix = dottedName(cellsOf(scope)) + ".";
    return shown(name.starts_with(prefix) ? name.substr(prefix.size()) : name);
}

} // namespace

QString briefStrategy(const ShardStrategy& strategy)
{
    QString text;
    for (const Shape& cuts : strategy) {
        QStringList numbers;
        for (const Index cut : cuts)
            numbers << QString::number(cut);
        text += '(' + numbers.join(',') + ')';
    }
    return text;
}

GraphPicture::GraphPicture(std::shared_ptr<const GraphModel> model, const OutlineView& view)
    : m_model(std::move(model))
    , m_outline(outlineOf(*m_model->graph, m_model->analysis, view))
{
    std::vector<GraphGeometry::Box> sizes;
    for (const Outline::Node& node : m_outline.nodes) {
        const Card& card = m_cards.emplace_back(cardOf(node));
        const double text = std::max(textWidth(card.title, Font::LabelStrong), textWidth(card.detail, Font::Small));
        sizes.push_back(
            {.width = std::ceil(textLeft + std::min(text, node.kind == Kind::Cell ? widestCellText : widestText)
                                + (node.kind == Kind::Cell ? handleWidth + 6 : 10)),
             .height = node.received > 0 ? 42.0 : 36.0});
        m_mostReceived = std::max(m_mostReceived, node.received);
    }
    std::vector<double> headings;
    for (const Outline::Frame& frame : m_outline.frames) {
        m_frameTitles.push_back(frame.scope.empty() ? QString()
                                                    : shown(cellTitle({.scope = frame.scope}, false))
                                                          + (frame.parent == 0 ? stageNote(frame.first) : QString()));
        headings.push_back(std::min(textWidth(m_frameTitles.back(), Font::LabelStrong), widestText) + 40);
    }
    m_arrangement = arrange(m_outline, std::move(sizes), headings);
    for (const std::vector<GraphGeometry::Point>& points : m_arrangement.links) {
        QRectF bounds;
        for (std::size_t index = 1; index < points.size(); ++index)
            bounds |= boundsOf(pointOf(points[index - 1]), pointOf(points[index]));
        m_linkSpans.emplace_back(bounds.top() - 5, bounds.bottom());
    }
}

std::vector<std::size_t> GraphPicture::linksBetween(double top, double bottom) const
{
    std::vector<std::size_t> links;
    for (const auto& span : m_linkSpans) {
        if (span.second >= top && span.first <= bottom)
            links.push_back(&span - m_linkSpans.data());
    }
    return links;
}

GraphPicture::Card GraphPicture::cardOf(const Outline::Node& node) const
{
    if (node.kind == Kind::Operator)
        return operatorCard(node);
    if (node.kind == Kind::Communication)
        return communicationCard(node);
    const TensorAnalysis& tensor = m_model->analysis.tensors[node.tensor];
    const std::optional<Sharding>& sharding = tensor.stored ? tensor.stored : tensor.held;
    Card card{.glyph = sharding ? &sharding->layout() : nullptr};
    if (node.kind == Kind::Tensor) {
        card.title = localName(m_model->graph->tensors[node.tensor].name, m_outline.frames[node.frame].scope);
        card.detail = tensor.shape ? shown(listText(*tensor.shape)) : "dynamic shape";
        card.transposed = sharding && sharding->shape().size() == 2 && !tensor.consumers.empty()
                          && std::ranges::all_of(tensor.consumers, [&](const Port& port) {
                                 return isTransposed(m_model->graph->operators[port.consumer], port.input);
                             });
        if (card.transposed) {
            card.title += "ᵀ";
            card.detail += " transposed";
        }
        return card;
    }
    card.title = shown(cellTitle(node, false)) + (node.repeats > 1 ? QString("  ×%1").arg(node.repeats) : QString());
    card.detail = node.invalid > 0 ? QString("%1 invalid").arg(node.invalid) : shown(countText(node.operators, "op"));
    if (node.received > 0)
        card.detail += " · " + shown(bytesText(node.received));
    else if (node.frame == 0)
        card.detail += stageNote(node.at);
    return card;
}

GraphPicture::Card GraphPicture::operatorCard(const Outline::Node& node) const
{
    const GraphOperator& given = m_model->graph->operators[node.at];
    const OperatorAnalysis& result = m_model->analysis.operators[node.at];
    const TensorAnalysis& tensor = m_model->analysis.tensors[node.tensor];
    Card card{.title = localName(given.name, m_outline.frames[node.frame].scope),
              .glyph = tensor.held ? &tensor.held->layout() : nullptr};
    if (result.status == Status::Invalid)
        card.detail = shown(result.reason.substr(
            result.reason.find("invalid: ") == std::string::npos ? 0 : result.reason.find("invalid: ")));
    else if (result.status == Status::NotAnalysed)
        card.detail = "not analysed";
    else if (result.placement)
        card.detail = briefStrategy(result.placement->strategy);
    else
        card.detail =
            shown(result.rule->kind == Rule::Kind::Reshape ? listText(*tensor.shape) : std::string(tensor.dtype.name));
    if (!card.title.contains(shown(given.type)) && result.status != Status::Invalid)
        card.detail.prepend(shown(given.type) + "  ");
    if (result.placement && !result.placement->exchanges.empty() && !result.placement->exchanges[0].onInput
        && result.placement->exchanges[0].index == 0)
        card.glyph = &result.placement->exchanges[0].before.layout();
    return card;
}

GraphPicture::Card GraphPicture::communicationCard(const Outline::Node& node) const
{
    QStringList kinds;
    for (const std::size_t index : node.collectives)
        kinds << shown(primitiveName(m_model->analysis.collectives[index].kind));
    const Collective& last = m_model->analysis.collectives[node.collectives.back()];
    const std::optional<Sharding>& held = m_model->analysis.tensors[last.tensor].held;
    const bool alike = kinds.size() > 1 && kinds.count(kinds[0]) == kinds.size();
    QString why = last.why == Why::Forward ? QString("%1 ranks").arg(groupSize(last.axes)) : shown(nameOf(last.why));
    if (last.why == Why::Pipeline)
        why = QString("to stage %1").arg(last.stage);
    if (last.why == Why::Gradient)
        why = QString("gradient, %1 ranks").arg(groupSize(last.axes));
    return {.title = alike ? QString("%1 ×%2").arg(kinds[0]).arg(kinds.size()) : kinds.join(" + "),
            .detail = shown(bytesText(node.received)) + " · " + why,
            .glyph = last.change ? &last.change->to : (held ? &held->layout() : nullptr)};
}

QStringList GraphPicture::describe(const Outline::Node& node) const
{
    const Graph& graph = *m_model->graph;
    const TensorAnalysis& tensor = m_model->analysis.tensors[node.tensor];
    const QString type =
        tensor.shape ? shown(std::string(tensor.dtype.name) + listText(*tensor.shape)) : "shape unknown";
    if (node.kind == Kind::Cell)
        return {shown(cellTitle(node, true)), shown(cellClass(cellsOf(node.scope).back())), "Double-click to open"};
    if (node.kind == Kind::Communication)
        return {shown(m_model->analysis.collectives[node.collectives[0]].reason), "Double-click to play"};
    if (node.kind == Kind::Tensor)
        return {shown(graph.tensors[node.tensor].name), type};
    const std::string& reason = m_model->analysis.operators[node.at].reason;
    return {shown(graph.operators[node.at].name), reason.empty() ? "gives " + type : shown(reason)};
}

GraphPicture::Item GraphPicture::itemAt(Index number) const
{
    auto index = static_cast<std::size_t>(number);
    for (const auto& [kind, count] : {std::pair(Item::Kind::Node, m_outline.nodes.size()),
                                      {Item::Kind::Link, m_outline.links.size()},
                                      {Item::Kind::Frame, m_outline.frames.size()}}) {
        if (index < count)
            return {kind, index};
        index -= count;
    }
    return {Item::Kind::Handle, index};
}

Index GraphPicture::numberOf(Item item) const
{
    return static_cast<Index>(item.index + (item.kind > Item::Kind::Node ? m_outline.nodes.size() : 0)
                              + (item.kind > Item::Kind::Link ? m_outline.links.size() : 0)
                              + (item.kind > Item::Kind::Frame ? m_outline.frames.size() : 0));
}

double GraphPicture::scaleAt(const View& view) const
{
    constexpr double largestFitted = 1.15;
    const GraphGeometry::Box& all = m_arrangement.frames[0];
    return view.zoom
           * std::max(1e-9, std::min({largestFitted, view.frame.width() / (all.width + 2 * margin),
                                      view.frame.height() / (all.height + 2 * margin)}));
}

Placement GraphPicture::placement(const View& view) const
{
    const GraphGeometry::Box& all = m_arrangement.frames[0];
    return place(view.frame, QSizeF(all.width + 2 * margin, all.height + 2 * margin) * scaleAt(view) / view.zoom, view);
}

double GraphPicture::deepestZoom(const View& view) const
{
    return 2 * view.zoom / scaleAt(view);
}

QTransform GraphPicture::transformOf(const View& view) const
{
    const QPointF corner = placement(view).content.topLeft();
    return QTransform::fromTranslate(corner.x(), corner.y())
        .scale(scaleAt(view), scaleAt(view))
        .translate(margin, margin);
}

void GraphPicture::paint(QPainter& painter, const View& view) const
{
    const SavedPainter saved(painter);
    const QTransform transform = transformOf(view);
    const QRectF visible = transform.inverted().mapRect(view.frame);
    const double scale = scaleAt(view);
    if (view.zoom > 1)
        painter.setClipRect(view.frame, Qt::IntersectClip);
    painter.setTransform(transform, true);
    // Where a row is less than a pixel high, one node stands for its neighbours and links are left out.
    const auto step = static_cast<std::size_t>(std::max(1.0, 0.01 / scale));
    QColor tint = view.theme->faint;
    tint.setAlphaF(0.08F);
    for (std::size_t frame = 1; frame < m_outline.frames.size(); frame += step) {
        if (const QRectF box = rectOf(m_arrangement.frames[frame]); visible.intersects(box))
            drawRounded(painter, box, 9, tint, QPen(view.theme->border));
    }
    if (scale > 0.05) {
        for (const std::size_t link : linksBetween(visible.top(), visible.bottom()))
            paintLink(painter, link, view, visible);
    }
    for (std::size_t frame = 1; frame < m_outline.frames.size() && scale >= leastForText; ++frame) {
        if (visible.intersects(headingOf(rectOf(m_arrangement.frames[frame]))))
            paintHeading(painter, frame, view);
    }
    for (std::size_t node = 0; node < m_outline.nodes.size(); node += step) {
        if (visible.intersects(rectOf(m_arrangement.nodes[node])))
            paintNode(painter, node, view, scale >= leastForText);
    }
    for (const auto& [item, colour] :
         {std::pair(view.hovered, view.theme->accent), std::pair(view.selected, view.theme->text)}) {
        if (item && *item < std::ssize(m_outline.nodes))
            drawRounded(painter, atLeast(rectOf(m_arrangement.nodes[*item]), 6 / scale), 7, Qt::NoBrush,
                        QPen(colour, 2 / std::min(1.0, scale)));
    }
}

double GraphPicture::foldedScale(const View& view, double fold) const
{
    constexpr double largestFolded = 1.8;
    const GraphGeometry::Box& all = m_arrangement.frames[0];
    return std::min({largestFolded, view.frame.width() / 2 / (all.width + 2 * margin),
                     view.frame.height() / (std::max(fold, all.height - fold) + 4 * margin)});
}

std::optional<double> GraphPicture::foldIn(const View& view) const
{
    constexpr std::size_t mostNodes = 40;
    constexpr double longestCutLink = 60;
    if (m_outline.nodes.size() > mostNodes || m_outline.frames.size() > 1)
        return std::nullopt;
    const double middle = m_arrangement.frames[0].height / 2;
    std::optional<double> best;
    for (const GraphGeometry::Box& node : m_arrangement.nodes) {
        const double fold = node.y - 1;
        const auto cutsNode = [&](const GraphGeometry::Box& box) { return box.y < fold && box.y + box.height > fold; };
        const auto cutsLongLink = [&](const std::pair<double, double>& span) {
            return span.first < fold && span.second > fold && span.second - span.first > longestCutLink;
        };
        if (std::ranges::none_of(m_arrangement.nodes, cutsNode) && std::ranges::none_of(m_linkSpans, cutsLongLink)
            && foldedScale(view, fold) > 1.25 * scaleAt(view)
            && std::abs(fold - middle) < std::abs(best.value_or(0) - middle))
            best = fold;
    }
    return best;
}

void GraphPicture::paintFolded(QPainter& painter, const View& view, double fold) const
{
    const GraphGeometry::Box& all = m_arrangement.frames[0];
    const double scale = foldedScale(view, fold);
    const double half = view.frame.width() / 2;
    for (const QRectF& part : {QRectF(0, 0, all.width, fold), QRectF(0, fold, all.width, all.height - fold)}) {
        const SavedPainter saved(painter);
        painter.translate(view.frame.center() + QPointF(part.top() > 0 ? half / 2 : -half / 2, 0));
        painter.scale(scale, scale);
        painter.translate(-part.center());
        for (const std::size_t link : linksBetween(part.top(), part.bottom() - 12))
            paintLink(painter, link, view, rectOf(all));
        for (std::size_t node = 0; node < m_outline.nodes.size(); ++node) {
            const QRectF box = rectOf(m_arrangement.nodes[node]);
            if (!part.contains(box.center()))
                continue;
            paintNode(painter, node, view, true);
            if (view.selected == static_cast<Index>(node))
                drawRounded(painter, box, 7, Qt::NoBrush, QPen(view.theme->text, 2));
        }
    }
}

void GraphPicture::paintHeading(QPainter& painter, std::size_t frame, const View& view) const
{
    const Theme& theme = *view.theme;
    const bool hovered = view.hovered == numberOf({Item::Kind::Frame, frame});
    const QRectF heading = headingOf(rectOf(m_arrangement.frames[frame]));
    const QRectF label(heading.left() + 28, heading.top() + 6,
                       std::min(heading.width() - 34, textWidth(m_frameTitles[frame], Font::LabelStrong)), 16);
    // Links that enter the frame pass behind its name.
    drawRounded(painter, label.adjusted(-22, -1, 4, 1), 4, theme.panel);
    paintHandle(painter, {heading.left() + 15, label.center().y()}, false, hovered, theme);
    drawLabel(painter, label, Qt::AlignLeft, m_frameTitles[frame], Font::LabelStrong,
              hovered ? theme.accent : theme.muted);
}

QString GraphPicture::stageNote(OperatorId id) const
{
    return m_model->graph->stages.size() > 1 ? QString(" · stage %1").arg(m_model->graph->operators[id].stage)
                                             : QString();
}

void GraphPicture::paintLink(QPainter& painter, std::size_t link, const View& view, const QRectF& visible) const
{
    const std::vector<GraphGeometry::Point>& points = m_arrangement.links[link];
    const Outline::Link& ends = m_outline.links[link];
    const auto isSelected = [&](std::size_t node) { return view.selected == static_cast<Index>(node); };
    const bool hovered = view.hovered == numberOf({Item::Kind::Link, link});
    QPainterPath path;
    for (std::size_t index = 1; index < points.size(); ++index) {
        const QPointF from = pointOf(points[index - 1]);
        const QPointF to = pointOf(points[index]) - QPointF(0, index + 1 == points.size() ? 5 : 0);
        if (visible.intersects(boundsOf(from, to)))
            path.addPath(stretchBetween(from, to));
    }
    if (path.isEmpty())
        return;
    const QColor colour = hovered
                              ? view.theme->accent
                              : (isSelected(ends.from) || isSelected(ends.to) ? view.theme->text : view.theme->faint);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.strokePath(path,
                       QPen(colour, hovered ? 2.5 : 1.4, ends.gradient ? Qt::DotLine : Qt::SolidLine, Qt::FlatCap));
    const QPointF tip = pointOf(points.back());
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawPolygon(QPolygonF({tip, tip + QPointF(-3.5, -6), tip + QPointF(3.5, -6)}));
    painter.setRenderHint(QPainter::Antialiasing, false);
}

void GraphPicture::paintNode(QPainter& painter, std::size_t index, const View& view, bool detailed) const
{
    const Theme& theme = *view.theme;
    const Outline::Node& node = m_outline.nodes[index];
    const Card& card = m_cards[index];
    const QRectF box = rectOf(m_arrangement.nodes[index]);
    const Status status = node.kind == Kind::Operator ? m_model->analysis.operators[node.at].status : Status::Placed;
    const bool invalid = status == Status::Invalid || node.invalid > 0;
    const bool talks = node.kind == Kind::Communication;
    const double share = static_cast<double>(node.received) / static_cast<double>(m_mostReceived);
    if (!detailed) {
        painter.fillRect(atLeast(box, 2 / scaleAt(view)), invalid ? theme.error : (talks ? theme.accent : theme.faint));
        return;
    }

    QPen outline(mix(theme.border, theme.faint, 0.6), 1, status == Status::NotAnalysed ? Qt::DashLine : Qt::SolidLine);
    QColor fill = node.kind == Kind::Tensor ? theme.panel : theme.card;
    if (talks) {
        outline = QPen(theme.accent, 0.8 + 1.4 * share);
        fill = theme.accentFill;
    } else if (invalid) {
        outline = QPen(theme.error, 1.6);
        fill = mix(theme.panel, theme.error, 0.08);
    }
    if (node.repeats > 1)
        drawRounded(painter, box.translated(4, 4), 7, fill, outline);
    drawRounded(painter, box, node.kind == Kind::Tensor ? 2 : 7, fill, outline);

    const QRectF glyph(box.left() + 8, box.top() + 8, glyphSide, glyphSide);
    if (card.glyph != nullptr && !invalid)
        paintSplitGlyph(painter, glyph, *card.glyph, card.transposed);
    else
        drawLabel(painter, glyph, Qt::AlignHCenter, invalid ? "!" : "?", Font::Title,
                  invalid ? theme.error : theme.muted);
    const double width = box.width() - textLeft - (node.kind == Kind::Cell ? handleWidth + 2 : 6);
    drawLabel(painter, {box.left() + textLeft, box.top() + 3, width, 16}, Qt::AlignLeft, card.title, Font::LabelStrong,
              talks ? theme.accent : theme.text);
    drawLabel(painter, {box.left() + textLeft, box.top() + 18, width, 14}, Qt::AlignLeft, card.detail, Font::Small,
              invalid ? theme.error : theme.muted);
    if (node.received > 0) {
        const QRectF track(box.left() + 8, box.bottom() - 8, box.width() - 16, 3.5);
        drawRounded(painter, track, 1.5, mix(fill, theme.accent, 0.15));
        drawRounded(painter, {track.topLeft(), QSizeF(std::max(3.0, track.width() * share), track.height())}, 1.5,
                    theme.accent);
    }
    if (node.kind == Kind::Cell)
        paintHandle(painter, {handleOf(box).center().x() - 1, box.top() + 18}, true,
                    view.hovered == numberOf({Item::Kind::Handle, index}), theme);
}

Hit GraphPicture::hitTest(const QPointF& point, const View& view) const
{
    const QPointF at = transformOf(view).inverted().map(point);
    for (std::size_t index = 0; index < m_outline.nodes.size(); ++index) {
        const QRectF box = rectOf(m_arrangement.nodes[index]);
        if (!box.contains(at))
            continue;
        if (m_outline.nodes[index].kind == Kind::Cell && handleOf(box).contains(at))
            return {numberOf({Item::Kind::Handle, index}), {"Open this cell"}};
        return {static_cast<Index>(index), describe(m_outline.nodes[index])};
    }
    for (const std::size_t link : linksBetween(at.y(), at.y())) {
        const std::vector<GraphGeometry::Point>& points = m_arrangement.links[link];
        for (std::size_t index = 1; index < points.size(); ++index) {
            const QPointF from = pointOf(points[index - 1]);
            const QPointF to = pointOf(points[index]);
            if (!boundsOf(from, to).contains(at)
                || !QPainterPathStroker(QPen(Qt::black, 9)).createStroke(stretchBetween(from, to)).contains(at))
                continue;
            const TensorId tensor = m_outline.nodes[m_outline.links[link].from].tensor;
            return {numberOf({Item::Kind::Link, link}),
                    {shown(m_model->graph->tensors[tensor].name), "Click to play what happens on this edge"}};
        }
    }
    for (std::size_t frame = 1; frame < m_outline.frames.size(); ++frame) {
        if (headingOf(rectOf(m_arrangement.frames[frame])).contains(at))
            return {numberOf({Item::Kind::Frame, frame}),
                    {shown(cellTitle({.scope = m_outline.frames[frame].scope}, true)), "Click to close"}};
    }
    return {};
}

std::optional<QRectF> GraphPicture::locate(Index number, const View& view) const
{
    const auto [kind, index] = itemAt(number);
    QRectF box;
    if (kind == Item::Kind::Link) {
        const std::vector<GraphGeometry::Point>& points = m_arrangement.links[index];
        box = boundsOf(pointOf(points[0]), pointOf(points[1]));
    } else if (kind == Item::Kind::Frame) {
        box = headingOf(rectOf(m_arrangement.frames[index]));
        box.setWidth(28);
    } else if (index < m_outline.nodes.size()) {
        box = rectOf(m_arrangement.nodes[index]);
    } else {
        return std::nullopt;
    }
    return transformOf(view).mapRect(kind == Item::Kind::Handle ? handleOf(box) : box);
}

std::optional<Index> GraphPicture::neighbour(const QPoint& direction, const View& view) const
{
    if (m_outline.nodes.empty())
        return std::nullopt;
    if (!view.selected || *view.selected >= std::ssize(m_outline.nodes))
        return 0;
    const QPointF here = rectOf(m_arrangement.nodes[*view.selected]).center();
    std::optional<std::pair<double, Index>> best;
    for (Index node = 0; node < std::ssize(m_outline.nodes); ++node) {
        const QPointF way = rectOf(m_arrangement.nodes[node]).center() - here;
        const double ahead = QPointF::dotProduct(way, direction);
        const double aside = std::abs(QPointF::dotProduct(way, direction.transposed()));
        const std::pair rating(ahead + aside * (direction.x() == 0 ? 0.5 : 4), node);
        if (ahead > 10)
            best = std::min(best.value_or(rating), rating);
    }
    return best ? std::optional(best->second) : std::nullopt;
}

} // namespace shardscope
