#include "ui/pictures/redistribute/flow_picture.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

namespace shardscope {
namespace {

/// The finest of the view's cuts that fall inside this dimension of the shape and can still be drawn, as a count of
/// parts.
Index refinementOf(const Shape& view, const Shape& shape, std::size_t dim, Index most)
{
    const Index before = checkedProduct(std::span(shape).first(dim));
    Index parts = 1;
    Index cut = 1;
    for (const Index length : view) {
        cut *= length;
        if (cut % before == 0 && cut / before < shape[dim] && shape[dim] % (cut / before) == 0 && cut / before <= most)
            parts = cut / before;
    }
    return parts;
}

/// Lines where a view cuts the tensor's dimensions finer. They grow from nothing to their whole length with `share`.
void paintRefinement(QPainter& painter, const TensorPlane& plane, const Shape& view, const QRectF& whole, double share,
                     const Theme& theme)
{
    if (share <= 0 || whole.height() < 20 || plane.facetCount() > 16)
        return;
    const QPen pen(theme.dark ? theme.faint : theme.muted, 1, Qt::SolidLine, Qt::FlatCap);
    for (Index facet = 0; facet < plane.facetCount(); ++facet) {
        const QRectF box = plane.facetBox(facet, whole);
        for (const bool across : {true, false}) {
            const auto dim = across ? plane.rowDim() : plane.columnDim();
            const double length = across ? box.height() : box.width();
            const Index parts = dim ? refinementOf(view, plane.shape(), *dim, static_cast<Index>(length / 8)) : 1;
            for (Index part = 1; part < parts; ++part) {
                const double offset = std::round(length * static_cast<double>(part) / static_cast<double>(parts)) - 0.5;
                const QPointF start = box.topLeft() + (across ? QPointF(0, offset) : QPointF(offset, 0));
                drawLine(painter,
                         {start, start + (across ? QPointF(box.width(), 0) : QPointF(0, box.height())) * share}, pen);
            }
        }
    }
}

/// Devices have room for the source's shape; another one is fitted into that.
QRectF boxOn(const DrawnPlan& plan, const ColouredTensor& tensor, const QRectF& room)
{
    const double aspect = tensor.plane().aspect();
    return aspect == plan.source().tensor->plane().aspect() ? room : fitted(room, aspect).toRect();
}

} // namespace

/// A block on its way.
struct FlowPicture::Flying {
    const Flight* flight = nullptr;
    QPainterPath path;
    /// Where the whole tensor would be, and where the block's rectangles are.
    QRectF whole;
    std::vector<QRectF> boxes;
};

FlowPicture::FlowPicture(std::shared_ptr<const DrawnPlan> plan, std::shared_ptr<const RankTrace> trace, Cast cast)
    : DevicesPicture(cast == Cast::AllRanks ? plan->mesh() : Mesh({{"rank", std::ssize(trace->group.front())}}), {0},
                     *plan->source().tensor, cast == Cast::AllRanks)
    , m_plan(std::move(plan))
    , m_trace(std::move(trace))
    , m_cast(cast)
    , m_schedule(*m_plan, *m_trace, cast == Cast::Group)
{
}

Rank FlowPicture::rankAt(const Slot& slot, const View& view) const
{
    if (m_cast == Cast::AllRanks)
        return mesh().rankAt(slot.position);
    return m_trace->group[momentOf(m_plan->plan(), view.time).step.value_or(0)][slot.position];
}

std::optional<MeshGrid::Slot> FlowPicture::slotOf(Rank rank, const View& view) const
{
    if (m_cast == Cast::AllRanks) {
        const auto position = mesh().positionOf(rank);
        return position ? std::optional(Slot{0, *position}) : std::nullopt;
    }
    const std::vector<Rank>& group = m_trace->group[momentOf(m_plan->plan(), view.time).step.value_or(0)];
    const auto found = std::ranges::find(group, rank);
    return found == group.end() ? std::nullopt : std::optional(Slot{0, found - group.begin()});
}

const DrawnPlan::State& FlowPicture::stateAt(const View& view) const
{
    const auto [step, progress] = momentOf(m_plan->plan(), view.time);
    if (!step)
        return m_plan->source();
    return progress < 0.5 ? m_plan->transition(*step).before : m_plan->transition(*step).after;
}

Terms FlowPicture::termsOf(const DrawnPlan::State& state, Rank rank) const
{
    const auto position = state.sharding.mesh().positionOf(rank);
    return position ? termsAt(m_plan->plan().source.layout(), state.sharding.layout(), *position) : Terms();
}

DevicesPicture::Card FlowPicture::cardOf(Rank rank, const View& view) const
{
    const Plan& plan = m_plan->plan();
    const QString name = m_plan->rankName(rank);
    Card card{.titles = {"rank " + name, name}, .idle = !plan.target.mesh().positionOf(rank)};
    const auto [step, progress] = momentOf(plan, view.time);
    card.terms = termsOf(step && progress < 0.9 ? m_plan->transition(*step).before : stateAt(view), rank);
    const Index before = (step ? plan.stateAfter(*step) : plan.source).elementsOf(rank);
    const Index after = step ? plan.steps[*step].after.elementsOf(rank) : before;
    card.notes = {shown(m_plan->amounts().brief(after))};
    const QString unit = ' ' + card.notes.front().section(' ', 1);
    if (before != after)
        card.notes.prepend(shown(m_plan->amounts().brief(before)).remove(unit.size() > 1 ? unit : QString()) + " → "
                           + card.notes.front());
    if (card.idle)
        card.notes.prepend("source only");
    return card;
}

QStringList FlowPicture::describe(Rank rank, const View& view) const
{
    const Plan& plan = m_plan->plan();
    const auto text = [&](const Sharding& sharding) {
        const auto region = sharding.regionOf(rank);
        return region ? shown(sliceText(*region, sharding.shape(), plan.shapeKnown)) : "nothing";
    };
    return {"rank " + m_plan->rankName(rank),
            ("holds " + text(stateAt(view).sharding) + ' ' + shown(termsText(termsOf(stateAt(view), rank)))).trimmed(),
            "ends with " + text(plan.target)};
}

void FlowPicture::paintTensor(QPainter& painter, const QRectF& area, Rank rank, const View& view) const
{
    const Moment moment = momentOf(m_plan->plan(), view.time);
    const DrawnPlan::State& state = stateAt(view);
    const QRectF box = boxOn(*m_plan, *state.tensor, area);
    state.tensor->paintEmpty(painter, box, *view.theme);
    if (moment.step)
        paintStep(painter, box, rank, moment, view);
    else
        paintHolding(painter, state, rank, box, 1, view);

    const Sharding* target = m_plan->targetOn(*state.tensor);
    const auto goal = target != nullptr && box.height() >= 30 ? target->regionOf(rank) : std::nullopt;
    if (goal) {
        // Small devices are many, and a hairline is much quicker to draw.
        QPen dashes(m_plan->plan().verified() ? view.theme->text : view.theme->error, box.height() < 70 ? 1 : 1.3,
                    Qt::CustomDashLine, Qt::FlatCap);
        dashes.setDashPattern({3, 2.4});
        state.tensor->paintOutline(painter, *goal, box, dashes);
    }
}

void FlowPicture::paintHolding(QPainter& painter, const DrawnPlan::State& state, Rank rank, const QRectF& box,
                               double opacity, const View& view) const
{
    const auto region = opacity > 0 ? state.sharding.regionOf(rank) : std::nullopt;
    if (!region)
        return;
    painter.setOpacity(opacity);
    state.tensor->paintValues(painter, *region, box, termsOf(state, rank), view.covered);
    painter.setOpacity(1);
}

void FlowPicture::paintStep(QPainter& painter, const QRectF& box, Rank rank, const Moment& moment,
                            const View& view) const
{
    const Plan& plan = m_plan->plan();
    const Theme& theme = *view.theme;
    const auto& [before, after] = m_plan->transition(*moment.step);
    const Step& step = plan.steps[*moment.step];
    const double progress = moment.progress;
    if (before.tensor != after.tensor)
        return paintHolding(painter, progress < 0.5 ? before : after, rank, box,
                            phase(std::abs(progress - 0.5), 0, 0.4), view);
    const ColouredTensor& tensor = *after.tensor;
    if (step.kind == StepKind::Reshape) {
        paintHolding(painter, after, rank, box, 1, view);
        paintRefinement(painter, tensor.plane(), plan.stateAfter(*moment.step).shape(), box,
                        1 - phase(progress, 0.1, 0.8), theme);
        paintRefinement(painter, tensor.plane(), step.after.shape(), box, phase(progress, 0.1, 0.8), theme);
        return;
    }

    const auto had = before.sharding.regionOf(rank);
    const auto gets = after.sharding.regionOf(rank);
    const bool slices = step.kind == StepKind::Slice;
    const bool watched = m_schedule.inStep(*moment.step).contains(rank);
    const double gone = slices ? phase(progress, 0.25, 0.9) : phase(progress, watched ? 0.8 : 0.55, 0.97);
    const double arrived = watched ? phase(progress, 0.9, 0.97) : phase(progress, 0.6, 0.9);
    if (arrived < 1 || gone < 1) {
        if (!slices)
            paintHolding(painter, after, rank, box, 0.16 * phase(progress, 0, 0.2), view);
        // What is cut away sinks as it fades.
        paintHolding(painter, before, rank, box.translated(0, slices ? gone * std::min(7.0, box.height() / 12) : 0),
                     1 - gone, view);
        const Region kept = had && gets ? intersect(*had, *gets) : Region();
        if (had && gets)
            tensor.paintValues(painter, kept, box, termsOf(before, rank), view.covered);
        if (had && gets && slices && box.height() >= 20)
            tensor.paintOutline(painter, kept, box, QPen(theme.panel, 2.5 * phase(progress, 0, 0.25) + 0.01));
        if (watched)
            paintArrivals(painter, box, rank, moment, view);
    }
    paintHolding(painter, after, rank, box, slices ? std::floor(gone) : arrived, view);
    paintRefinement(painter, tensor.plane(), step.after.shape(), box, 1, theme);
}

void FlowPicture::paintArrivals(QPainter& painter, const QRectF& box, Rank rank, const Moment& moment,
                                const View& view) const
{
    const auto& [before, after] = m_plan->transition(*moment.step);
    const auto had = before.sharding.regionOf(rank);
    std::map<std::vector<Region>, Terms> arrived;
    for (const auto& [flight, begin, end] : m_schedule.inStep(*moment.step).at(rank)) {
        if (moment.progress < end)
            continue;
        const auto [sum, isFirst] = arrived.try_emplace(flight.parts, flight.terms);
        if (flight.adds && !isFirst)
            sum->second += flight.terms;
        else if (flight.adds && had && overlaps(*had, flight.parts.front()))
            sum->second += termsOf(before, rank);
    }
    for (const auto& [parts, terms] : arrived) {
        for (const Region& part : parts)
            after.tensor->paintValues(painter, part, box, terms, view.covered);
    }
}

std::function<QRgb(const MeshGrid::Slot&)> FlowPicture::pixelColours(const View& view) const
{
    const DrawnPlan::State& state = stateAt(view);
    return [&, idle = view.theme->card.rgb()](const Slot& slot) {
        const auto position = state.sharding.mesh().positionOf(rankAt(slot, view));
        return position ? (*state.colours)[state.sharding.layout().sliceAt(*position)] : idle;
    };
}

bool FlowPicture::goesWithHovered(Rank rank, const View& view) const
{
    const auto step = momentOf(m_plan->plan(), view.time).step;
    if (!step)
        return false;
    const auto senders = m_trace->senders[*step].find(*view.hovered);
    return senders != m_trace->senders[*step].end() && std::ranges::binary_search(senders->second, rank);
}

std::vector<FlowPicture::Flying> FlowPicture::flyingAt(const TensorBoxOf& boxOf, const View& view) const
{
    const auto [step, progress] = momentOf(m_plan->plan(), view.time);
    if (!step)
        return {};
    const ColouredTensor& tensor = *m_plan->transition(*step).after.tensor;
    std::vector<Flying> all;
    for (const auto& [flight, begin, end] : m_schedule.inStep(*step) | std::views::values | std::views::join) {
        const auto origin = progress > begin && progress < end ? boxOf(flight.sender) : std::nullopt;
        const auto destination = origin ? boxOf(flight.receiver) : std::nullopt;
        if (!destination)
            continue;
        const QRectF whole = boxOn(*m_plan, tensor, *destination);
        QRectF block;
        std::vector<QRectF> boxes;
        for (const Region& part : flight.parts) {
            for (const TensorPlane::Patch& patch : tensor.plane().patchesOf(part))
                block |= boxes.emplace_back(tensor.plane().boxOf(patch, whole));
        }
        // Every arc bends to its right, so blocks that fly in opposite directions pass each other.
        const QLineF way(block.center() + origin->center() - destination->center(), block.center());
        const double bend = std::min(way.length() * 0.3, 1.3 * std::max(block.height(), 30.0));
        QPainterPath path(way.p1());
        path.quadTo(way.center() + QPointF(-way.dy(), way.dx()) * bend / std::max(1.0, way.length()), way.p2());
        // A large block shrinks on the way, or it would hide the devices that it passes.
        const double share = phase(progress, begin, end);
        const double bulk =
            std::max(block.width() / std::max(1.0, whole.width()), block.height() / std::max(1.0, whole.height()));
        const double scale = 1 - std::sin(share * std::numbers::pi) * 0.45 * bulk;
        const QPointF now = path.pointAtPercent(share);
        const QTransform move =
            QTransform::fromTranslate(now.x(), now.y()).scale(scale, scale).translate(-way.x2(), -way.y2());
        for (QRectF& box : boxes)
            box = move.mapRect(box).adjusted(-2, -2, 2, 2);
        all.push_back({&flight, path, move.mapRect(whole), std::move(boxes)});
    }
    std::ranges::stable_sort(all, {}, [&](const Flying& flying) { return flying.flight->receiver == m_trace->rank; });
    return all;
}

std::vector<QRectF> FlowPicture::coveredAbove(const TensorBoxOf& boxOf, const View& view) const
{
    std::vector<QRectF> blocks;
    for (const Flying& flying : flyingAt(boxOf, view))
        blocks.insert(blocks.end(), flying.boxes.begin(), flying.boxes.end());
    return blocks;
}

void FlowPicture::paintAbove(QPainter& painter, const TensorBoxOf& boxOf, const View& view) const
{
    const Theme& theme = *view.theme;
    const std::vector<Flying> all = flyingAt(boxOf, view);
    const std::vector<QRectF> blocks = coveredAbove(boxOf, view);
    for (const Flying& flying : all) {
        const QRectF origin = *boxOf(flying.flight->sender);
        if (origin.height() < 16)
            drawRounded(painter, atLeast(origin, 4), 1, Qt::NoBrush, QPen(theme.text, 1));
        else if (flying.flight->receiver == m_trace->rank)
            drawArrow(painter, flying.path, theme.muted, 1.2);
    }
    std::span<const QRectF> later = blocks;
    for (const auto& [flight, path, whole, boxes] : all) {
        later = later.subspan(boxes.size());
        if (boxOf(flight->sender)->height() < 16) {
            drawDot(painter, boxes.front().center(), 1.8, theme.text);
            continue;
        }
        const ColouredTensor& tensor = *stateAt(view).tensor;
        for (const Region& part : flight->parts)
            tensor.paintOutline(painter, part, whole,
                                QPen(theme.text, 2.5, Qt::SolidLine, Qt::SquareCap, Qt::RoundJoin));
        for (const Region& part : flight->parts)
            tensor.paintValues(painter, part, whole, flight->terms, later);
    }
}

} // namespace shardscope
