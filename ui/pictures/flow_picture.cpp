#include "ui/pictures/flow_picture.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace shardscope {
namespace {

constexpr Index mostFlights = 32;

/// Rises smoothly from 0 to 1 between two points of a step.
double phase(double progress, double begin, double end)
{
    const double share = std::clamp((progress - begin) / (end - begin), 0.0, 1.0);
    return share * share * (3 - 2 * share);
}

double flightOf(double progress)
{
    return phase(progress, 0.08, 0.8);
}

/// Every rank's blocks fly where they are few and small. Otherwise they would hide each other, and only the traced
/// rank's do.
bool allFly(const Plan& plan, const RankTrace& trace, std::size_t step)
{
    Index flights = 0;
    for (const auto& [receiver, senders] : trace.senders[step])
        flights += std::ssize(senders);
    return plan.rankCount() <= RankTrace::mostTraced && flights <= 24
           && plan.steps[step].traffic.busiest * 4 <= plan.source.elements();
}

double stripesOf(const Sharding& sharding)
{
    return sharding.layout().partialAxes().empty() ? 0 : 1;
}

void paintHolding(QPainter& painter, const DrawnPlan::State& state, Rank rank, const QRectF& box, double opacity)
{
    const auto region = opacity > 0 ? state.sharding.regionOf(rank) : std::nullopt;
    if (!region)
        return;
    painter.setOpacity(opacity);
    state.tensor->paintRegion(painter, *region, box, stripesOf(state.sharding));
    painter.setOpacity(1);
}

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

FlowPicture::FlowPicture(std::shared_ptr<const DrawnPlan> plan, std::shared_ptr<const RankTrace> trace, Cast cast)
    : DevicesPicture(cast == Cast::AllRanks ? plan->mesh() : Mesh({{"rank", std::ssize(trace->group.front())}}), {0},
                     plan->source().tensor->plane().aspect(), cast == Cast::AllRanks)
    , m_plan(std::move(plan))
    , m_trace(std::move(trace))
    , m_cast(cast)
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

DevicesPicture::Card FlowPicture::cardOf(Rank rank, const View& view) const
{
    const Plan& plan = m_plan->plan();
    const QString name = m_plan->rankName(rank);
    Card card{.titles = {"rank " + name, name}, .idle = !plan.target.mesh().positionOf(rank)};
    const auto step = momentOf(plan, view.time).step;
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
    return {"rank " + m_plan->rankName(rank), "holds " + text(stateAt(view).sharding),
            "ends with " + text(plan.target)};
}

void FlowPicture::paintTensor(QPainter& painter, const QRectF& area, Rank rank, const View& view) const
{
    const Moment moment = momentOf(m_plan->plan(), view.time);
    const DrawnPlan::State& state = stateAt(view);
    const QRectF box = boxOn(*m_plan, *state.tensor, area);
    state.tensor->paintEmpty(painter, box, *view.theme);
    if (moment.step)
        paintStep(painter, box, rank, moment, *view.theme);
    else
        paintHolding(painter, state, rank, box, 1);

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

void FlowPicture::paintStep(QPainter& painter, const QRectF& box, Rank rank, const Moment& moment,
                            const Theme& theme) const
{
    const Plan& plan = m_plan->plan();
    const auto& [before, after] = m_plan->transition(*moment.step);
    const Step& step = plan.steps[*moment.step];
    const double progress = moment.progress;
    if (before.tensor != after.tensor) {
        paintHolding(painter, progress < 0.5 ? before : after, rank, box, phase(std::abs(progress - 0.5), 0, 0.4));
        return;
    }
    const ColouredTensor& tensor = *after.tensor;
    if (step.kind == StepKind::Reshape) {
        paintHolding(painter, after, rank, box, 1);
        paintRefinement(painter, tensor.plane(), plan.stateAfter(*moment.step).shape(), box,
                        1 - phase(progress, 0.1, 0.8), theme);
        paintRefinement(painter, tensor.plane(), step.after.shape(), box, phase(progress, 0.1, 0.8), theme);
        return;
    }

    const auto had = before.sharding.regionOf(rank);
    const auto gets = after.sharding.regionOf(rank);
    const bool slices = step.kind == StepKind::Slice;
    const bool watched = rank == m_trace->rank || allFly(plan, *m_trace, *moment.step);
    const double gone = slices ? phase(progress, 0.25, 0.9) : phase(progress, 0.55, 0.95);
    const double arrived = watched ? std::max(0.16 * phase(progress, 0, 0.2), phase(progress, 0.76, 0.84))
                                   : 0.3 * phase(progress, 0, 0.3) + 0.7 * phase(progress, 0.6, 0.9);
    if (!slices || progress >= 1)
        paintHolding(painter, after, rank, box, arrived);
    if (progress < 1) {
        // What is cut away sinks as it fades.
        paintHolding(painter, before, rank, box.translated(0, slices ? gone * std::min(7.0, box.height() / 12) : 0),
                     1 - gone);
        if (had && gets) {
            const Region kept = intersect(*had, *gets);
            tensor.paintRegion(painter, kept, box,
                               stripesOf(before.sharding)
                                   + (stripesOf(after.sharding) - stripesOf(before.sharding)) * arrived);
            if (slices && box.height() >= 20 && progress < 0.9)
                tensor.paintOutline(painter, kept, box, QPen(theme.panel, 2.5 * phase(progress, 0, 0.25) + 0.01));
        }
    }
    paintRefinement(painter, tensor.plane(), step.after.shape(), box, 1, theme);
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

void FlowPicture::paintAbove(QPainter& painter, const TensorBoxOf& boxOf, const View& view) const
{
    const Moment moment = momentOf(m_plan->plan(), view.time);
    if (!moment.step || moment.progress > 0.84
        || m_plan->transition(*moment.step).before.tensor != m_plan->transition(*moment.step).after.tensor)
        return;
    for (Rank rank = 0; rank < m_plan->plan().rankCount() && allFly(m_plan->plan(), *m_trace, *moment.step); ++rank) {
        if (rank != m_trace->rank)
            paintFlights(painter, boxOf, rank, moment, *view.theme);
    }
    paintFlights(painter, boxOf, m_trace->rank, moment, *view.theme);
}

void FlowPicture::paintFlights(QPainter& painter, const TensorBoxOf& boxOf, Rank receiver, const Moment& moment,
                               const Theme& theme) const
{
    const auto& [before, after] = m_plan->transition(*moment.step);
    const ColouredTensor& tensor = *after.tensor;
    const auto wanted = after.sharding.regionOf(receiver);
    const auto destination = boxOf(receiver);
    if (!wanted || !destination)
        return;
    const bool traced = receiver == m_trace->rank;
    const std::vector<Rank>& all = m_trace->senders[*moment.step].at(receiver);
    const std::vector<Rank>& senders = m_cast == Cast::Group ? m_trace->group[*moment.step] : all;
    const double share = flightOf(moment.progress);
    for (Index at = 0; at < std::ssize(senders); at += ceilDiv(std::ssize(senders), mostFlights)) {
        const auto origin = std::ranges::binary_search(all, senders[at]) ? boxOf(senders[at]) : std::nullopt;
        const auto offered = before.sharding.regionOf(senders[at]);
        if (!origin || !offered)
            continue;
        const QRectF to = boxOn(*m_plan, tensor, *destination);
        const QPointF way = destination->center() - origin->center();
        if (to.height() < 16) {
            drawRounded(painter, atLeast(*origin, 4), 1, Qt::NoBrush, QPen(theme.text, 1));
            drawDot(painter, origin->center() + way * share, 1.8, theme.text);
            continue;
        }
        const Region block = intersect(*offered, *wanted);
        // A block that is most of the tensor shrinks on the way, or it would hide the devices it passes.
        const double bulk = static_cast<double>(elementsIn(block)) / static_cast<double>(after.sharding.elements());
        const QSizeF margin = to.size() * std::sin(share * std::numbers::pi) * 0.4 * std::max(0.0, bulk - 0.25);
        const QRectF now = to.translated(way * (share - 1))
                               .adjusted(margin.width(), margin.height(), -margin.width(), -margin.height());
        const auto patches = tensor.plane().patchesOf(block);
        if (traced && !patches.empty()) {
            const QPointF landing = tensor.plane().boxOf(patches.front(), to).center();
            const QColor colour(tensor.colourOf(tensor.holderOf(
                tensor.plane().elementAt(patches[0].facet, patches[0].rows.begin, patches[0].columns.begin))));
            drawLine(painter, {landing - way, landing}, QPen(colour, 1.6, Qt::DotLine, Qt::SquareCap));
        }
        tensor.paintOutline(painter, block, now,
                            QPen(theme.panel, traced ? 4 : 2, Qt::SolidLine, Qt::SquareCap, Qt::RoundJoin));
        tensor.paintRegion(painter, block, now, stripesOf(before.sharding));
    }
}

} // namespace shardscope
