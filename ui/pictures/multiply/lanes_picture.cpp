#include "ui/pictures/multiply/lanes_picture.h"

#include "core/base/text.h"
#include "core/plan/routes.h"
#include "core/plan/steps.h"
#include "ui/pictures/cell_marks.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr Index mostRankLanes = 8;
constexpr double beatsHeight = 30;
constexpr double laneLabel = 16;

/// Whether the receiver's block after a step has data from the sender's block before it.
bool feeds(const Plan& plan, std::size_t index, Rank sender, Rank receiver)
{
    const Step& step = plan.steps[index];
    const Mesh& mesh = step.after.mesh();
    const Position from = *mesh.positionOf(sender);
    const Position to = *mesh.positionOf(receiver);
    if (step.kind == StepKind::Permute)
        return permuteSource(plan.stateAfter(index).layout(), step.after.layout(), to) == from;
    const std::vector<SubAxis> axes = isCollective(step.kind) ? axesOf(step) : std::vector<SubAxis>();
    return from - onlyAlong(axes, from) == to - onlyAlong(axes, to);
}

/// How far a beat has got, from 0 to 1.
double progressOf(std::size_t beat, const View& view)
{
    return std::clamp(view.time - static_cast<double>(beat) + 1, 0.0, 1.0);
}

} // namespace

struct LanesPicture::Geometry {
    Geometry(const LanesPicture& lanes, const View& view)
        : frame(view.frame.adjusted(0, beatsHeight + 4, 0, 0))
        , ranks(lanes.m_ranks.begin(),
                lanes.m_ranks.begin()
                    + std::min(std::ssize(lanes.m_ranks), std::max<Index>(2, static_cast<Index>(frame.height() / 66))))
        , pitch(frame.height() / static_cast<double>(ranks.size()))
        , nameWidth(textWidth(QString("rank %1").arg(std::ranges::max(ranks)), Font::LabelStrong) + 14)
        , row(*lanes.m_product, lanes.itemsAt(view), laneOf(0).adjusted(nameWidth, laneLabel + 2, -4, -4), true)
    {
        std::ranges::sort(ranks);
    }

    double down(std::size_t lane) const { return std::round(pitch * static_cast<double>(lane)); }
    QRectF laneOf(std::size_t lane) const { return {frame.left(), frame.top() + down(lane), frame.width(), pitch - 4}; }
    /// The heading of a beat, which is empty if the beat is not shown.
    QRectF headingOf(std::size_t beat) const
    {
        QRectF box;
        for (const ProductRow::Item& item : row.items())
            box |= item.beat == beat
                       ? QRectF(item.slot.left(), frame.top() - beatsHeight - 4, item.slot.width(), beatsHeight - 2)
                       : QRectF();
        if (beat == row.items().front().beat)
            box.setLeft(frame.left());
        return box;
    }

    QRectF frame;
    std::vector<Rank> ranks;
    double pitch;
    double nameWidth;
    /// That of the first lane.
    ProductRow row;
};

LanesPicture::LanesPicture(std::shared_ptr<const DrawnProduct> product, Rank selected)
    : m_product(std::move(product))
{
    const Mesh& mesh = m_product->plans().front().product.mesh();
    const Position own = mesh.positionOf(selected).value_or(selected % mesh.size());
    const auto addAlong = [&](const std::vector<SubAxis>& axes) {
        const Index first = indexAlong(axes, own) / mostRankLanes * mostRankLanes;
        for (Index member = first;
             member < std::min(groupSize(axes), first + mostRankLanes) && std::ssize(m_ranks) < mostRankLanes;
             ++member) {
            if (const Rank rank = mesh.rankAt(own - onlyAlong(axes, own) + positionAlong(axes, member));
                std::ranges::count(m_ranks, rank) == 0)
                m_ranks.push_back(rank);
        }
    };
    addAlong({});
    for (const DrawnProduct::Beat& beat : m_product->beats()) {
        if (const Step* step = beat.step ? m_product->plans()[beat.product].stepOf(*beat.step) : nullptr;
            step && isCollective(step->kind))
            addAlong(axesOf(*step));
    }
    addAlong({{1, mesh.size()}});
}

std::vector<ProductRow::Item> LanesPicture::itemsAt(const View& view) const
{
    const Range pair = m_product->pairAt(view.time);
    const std::vector<DrawnProduct::Beat>& beats = m_product->beats();
    const double arrow = std::clamp(view.frame.width() / static_cast<double>(beats.size()) / 2, 30.0, 96.0);
    std::vector<ProductRow::Item> items;
    for (std::size_t beat = 0; beat < beats.size(); ++beat) {
        const auto& [product, step] = beats[beat];
        if (std::cmp_less(product, pair.begin) || std::cmp_greater_equal(product, pair.end))
            continue;
        const std::array<Plan, 3>& plans = m_product->plans()[product].plans;
        const auto add = [&](const DrawnProduct::Stage& stage, bool isIcon = false) {
            const Terms terms = m_product->termsOf(stage, m_ranks.front());
            const double label = textWidth(m_product->nameOf(stage), Font::LabelStrong)
                                 + (terms.of > 1 ? termChipsWidth(terms, 64) + 5 : 0);
            items.push_back(
                {.tensor = stage, .margin = 10, .least = std::min(label, 90.0) + 8, .isIcon = isIcon, .beat = beat});
        };
        if (!step) {
            add({product, Product::Left}, true);
            add({product, Product::Right}, true);
            if (pair.length() == 2)
                add({product + 1, m_product->backward() ? Product::Left : Product::Right}, true);
        } else if (step->step) {
            items.push_back({.least = arrow, .beat = beat});
            if (step->role == Product::Result)
                add({product, Product::Result, *step->step + 1});
        } else {
            if (m_product->backward() && std::cmp_greater(product, pair.begin))
                items.push_back({.sign = "│", .least = 14, .beat = beat});
            // In a chain, the block that the last product left behind is not drawn again.
            if (!m_product->continuesChain(product) || !items.back().tensor)
                add({product, Product::Left, plans[Product::Left].steps.size()});
            items.push_back({.sign = "×", .least = 12, .beat = beat});
            add({product, Product::Right, plans[Product::Right].steps.size()});
            items.push_back({.sign = "=", .least = 12, .beat = beat});
            add({product, Product::Result});
        }
    }
    return items;
}

void LanesPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const Geometry geometry(*this, view);
    paintHeadings(painter, geometry, view);
    const Index devices = m_product->plans().front().product.mesh().size();
    for (std::size_t lane = 0; lane < geometry.ranks.size() && geometry.pitch > laneLabel + 12; ++lane) {
        const Rank rank = geometry.ranks[lane];
        const QRectF box = geometry.laneOf(lane);
        drawRounded(painter, box, 7, theme.card, QPen(rank == m_ranks.front() ? theme.muted : theme.border));
        drawLabel(painter, box.adjusted(9, 0, 0, 0), Qt::AlignLeft, QString("rank %1").arg(rank), Font::LabelStrong,
                  theme.text);
        if (devices > std::ssize(geometry.ranks))
            drawLabel(painter, box.adjusted(9, 28, 0, 0), Qt::AlignLeft, "of " + shown(numberText(devices)),
                      Font::Small, theme.muted);
        for (const ProductRow::Item& item : geometry.row.items()) {
            const bool isMade = item.tensor && item.tensor->role == Product::Result;
            painter.setOpacity(0.16
                               + 0.84
                                     * (isMade ? phase(progressOf(item.beat, view), 0.55, 0.95)
                                               : phase(progressOf(item.beat, view), 0, 0.3)));
            if (item.tensor)
                paintTensor(painter, item, geometry.down(lane), rank, view);
            drawLabel(painter, item.slot.translated(0, geometry.down(lane)), Qt::AlignHCenter, item.sign, Font::Caption,
                      theme.muted);
        }
        painter.setOpacity(1);
    }
    for (const ProductRow::Item& item : geometry.row.items()) {
        if (!item.tensor && item.sign.isEmpty())
            paintExchange(painter, geometry, item, view);
    }
}

void LanesPicture::paintHeadings(QPainter& painter, const Geometry& geometry, const View& view) const
{
    const Theme& theme = *view.theme;
    const SavedPainter saved(painter);
    for (std::size_t at = geometry.row.items().front().beat; at <= geometry.row.items().back().beat; ++at) {
        const DrawnProduct::Beat& beat = m_product->beats()[at];
        const QRectF box = geometry.headingOf(at);
        const bool current = at == m_product->beatAt(view.time);
        QPainterPath chevron;
        chevron.addPolygon(QPolygonF({box.topLeft(),
                                      box.topRight() - QPointF(9, 0),
                                      {box.right() - 2, box.center().y()},
                                      box.bottomRight() - QPointF(9, 0),
                                      box.bottomLeft()}));
        painter.setRenderHint(QPainter::Antialiasing);
        painter.fillPath(chevron, current ? theme.accent : mix(theme.card, theme.border, 0.5));
        const QRectF line = box.adjusted(7, 0, -7, 0);
        const QString name = m_product->nameOf(beat);
        const QString number = QString::number(at + 1);
        const QString title = firstThatFits({number + "  " + name, name, name.section(' ', 0, 0), number},
                                            Font::LabelStrong, line.width());
        drawLabel(painter, line, Qt::AlignLeft, title, Font::LabelStrong, current ? theme.panel : theme.text);
        const Total received = beat.step ? m_product->plans()[beat.product].received(*beat.step) : 0;
        const QStringList notes = received > 0 ? QStringList{"receives " + shown(countText(received, "element")),
                                                             "receives " + shown(numberText(received))}
                                               : QStringList{beat.step ? "nothing is sent" : "what each rank holds"};
        const QRectF rest = line.adjusted(textWidth(title, Font::LabelStrong) + 10, 0, 0, 0);
        drawLabel(painter, rest, Qt::AlignLeft, firstThatFits(notes, Font::Label, rest.width()), Font::Label,
                  current ? theme.panel : theme.muted);
    }
}

void LanesPicture::paintTensor(QPainter& painter, const ProductRow::Item& item, double down, Rank rank,
                               const View& view) const
{
    const DrawnProduct::Stage& stage = *item.tensor;
    const QRectF box = item.box.translated(0, down);
    m_product->paintTensor(painter, box, stage, rank, item.asCells, view);
    const Terms terms = m_product->termsOf(stage, rank);
    const double chips = terms.of > 1 ? termChipsWidth(terms, 64) + 5 : 0;
    const QString name = m_product->nameOf(stage);
    const QString block =
        shown(m_product->operand(stage).name + regionText(*m_product->shardingAt(stage).regionOf(rank)))
        + (m_product->isTransposed(stage) ? "ᵀ" : "");
    const QString plain = item.isIcon || terms.of > 1 ? name : block;
    QString text =
        firstThatFits({terms.isPartial() ? "partial " + name : plain}, Font::Small, item.slot.width() - chips - 4);
    text = text.isEmpty() ? name : text;
    const double width = std::min(textWidth(text, Font::Small) + chips, item.slot.width());
    const QRectF label(box.center().x() - width / 2, box.top() - laneLabel - 1, width, laneLabel);
    drawLabel(painter, label.adjusted(0, 0, -chips, 0), Qt::AlignLeft, text, Font::Small, view.theme->text);
    if (chips > 0)
        paintTermChips(painter, label.adjusted(width - chips + 4, 0, 0, 0), Qt::AlignRight, terms, *view.theme);
}

void LanesPicture::paintExchange(QPainter& painter, const Geometry& geometry, const ProductRow::Item& item,
                                 const View& view) const
{
    const auto& [product, step] = m_product->beats()[item.beat];
    const Plan& plan = m_product->plans()[product].plans[step->role];
    const double progress = progressOf(item.beat, view);
    painter.setOpacity(0.16 + 0.84 * phase(progress, 0, 0.1));
    for (std::size_t from = 0; from < geometry.ranks.size(); ++from) {
        const QColor colour = m_product->colourOf({product, step->role, *step->step}, geometry.ranks[from]);
        for (std::size_t to = 0; to < geometry.ranks.size(); ++to) {
            if (!feeds(plan, *step->step, geometry.ranks[from], geometry.ranks[to]))
                continue;
            // Arrows arrive side by side, in the order of their senders.
            const double offset = (static_cast<double>(from) - static_cast<double>(to))
                                  * std::min(9.0, geometry.pitch / 2 / static_cast<double>(geometry.ranks.size()));
            const QPointF start(item.slot.left() + 4, item.slot.center().y() + geometry.down(from));
            const QPointF end(item.slot.right() - 8, item.slot.center().y() + geometry.down(to) + offset);
            const QPointF pull((end.x() - start.x()) * 0.55, 0);
            QPainterPath path(start);
            path.cubicTo(start + pull, end - pull, end);
            drawArrow(painter, path, colour, 2);
            if (progress > 0 && progress < 0.7)
                drawDot(painter, path.pointAtPercent(phase(progress, 0, 0.7)), 5, colour);
        }
    }
    painter.setOpacity(1);
}

Hit LanesPicture::hitTest(const QPointF& point, const View& view) const
{
    const Geometry geometry(*this, view);
    for (const ProductRow::Item& item : geometry.row.items()) {
        if (const auto time = static_cast<double>(item.beat); geometry.headingOf(item.beat).contains(point))
            return {.lines = {m_product->nameOf(m_product->beats()[item.beat]), m_product->sentenceAt(time)},
                    .time = time};
    }
    for (std::size_t lane = 0; lane < geometry.ranks.size(); ++lane) {
        const Rank rank = geometry.ranks[lane];
        for (const ProductRow::Item& item : geometry.row.items()) {
            const QRectF box = item.box.translated(0, geometry.down(lane));
            if (!item.tensor || !box.contains(point))
                continue;
            const auto cell = item.asCells ? m_product->cellUnder(point, box, *item.tensor, rank, true) : std::nullopt;
            const std::string block =
                m_product->operand(*item.tensor).name + regionText(*m_product->shardingAt(*item.tensor).regionOf(rank));
            return {.item = cell ? m_product->itemOf(*cell) : itemOfRank(rank),
                    .lines = {shown(block + ' ' + termsText(m_product->termsOf(*item.tensor, rank))).trimmed()}};
        }
        if (geometry.laneOf(lane).contains(point))
            return {.item = itemOfRank(rank)};
    }
    return {};
}

std::optional<QRectF> LanesPicture::locate(Index item, const View& view) const
{
    const Geometry geometry(*this, view);
    const auto found = std::ranges::find(geometry.ranks, rankOfItem(item));
    if (found == geometry.ranks.end())
        return std::nullopt;
    const QRectF lane = geometry.laneOf(found - geometry.ranks.begin());
    return QRectF(lane.topLeft(), QSizeF(geometry.nameWidth, lane.height()));
}

std::optional<Index> LanesPicture::neighbour(const QPoint& direction, const View&) const
{
    const Rank rank = m_ranks.front() + direction.y();
    return m_product->plans().front().product.mesh().positionOf(rank) ? std::optional(itemOfRank(rank)) : std::nullopt;
}

} // namespace shardscope
