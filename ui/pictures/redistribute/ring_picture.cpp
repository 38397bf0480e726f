#include "ui/pictures/redistribute/ring_picture.h"

#include "core/report/ring_report.h"
#include "ui/pictures/cell_marks.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double cardTitle = 26;
constexpr Index mostChunkCells = 8;

} // namespace

/// Two rows of cards, clockwise from the top left. Chunks fly through the gaps between them, and round the ends.
struct RingPicture::Geometry {
    Geometry(const Ring& ring, const QRectF& frame)
        : size(ring.size())
        , columns(ceilDiv(size, 2))
        , gap(std::min(170.0, frame.width() / (2.9 * static_cast<double>(columns) + 1)))
        , rowHeight(std::min(52.0, (frame.height() / 2 - 9 - cardTitle) / static_cast<double>(size)))
        , card(1.9 * gap, cardTitle + 5 + rowHeight * static_cast<double>(size))
        , origin(frame.center() - QPointF((2.9 * static_cast<double>(columns) - 1) * gap / 2, card.height() + 4))
    {
    }

    bool onTop(Index member) const { return member % size < columns; }
    QRectF cardOf(Index member) const
    {
        member %= size;
        const auto column = static_cast<double>(onTop(member) ? member : 2 * columns - 1 - member);
        return {origin + QPointF(column * 2.9 * gap, onTop(member) ? 0 : card.height() + 8), card};
    }
    QRectF rowOf(Index member, Index chunk) const
    {
        const QRectF box = cardOf(member);
        return {box.left() + 4, box.top() + cardTitle + rowHeight * static_cast<double>(chunk), box.width() - 8,
                rowHeight};
    }
    /// From the member's copy of the chunk to the next member's.
    QPainterPath pathOf(Index member, Index chunk) const
    {
        const auto side = [&](Index at, bool right) {
            return QPointF(right ? cardOf(at).right() + 1 : cardOf(at).left() - 1, rowOf(at, chunk).center().y());
        };
        const QPointF from = side(member, onTop(member));
        const QPointF to = side(member + 1, !onTop(member + 1));
        const double reach = gap * (onTop(member) == onTop(member + 1) ? 0.4 : 0.68);
        const double rise =
            onTop(member) != onTop(member + 1) ? 0 : std::min(rowHeight, 22.0) * (onTop(member) ? -0.5 : 0.5);
        const double entry = onTop(member + 1) ? -1 : 1;
        QPainterPath path(from);
        // In a ring of odd size, the last card does not lie below the first.
        if (member == size - 1 && size % 2 == 1)
            path.lineTo(side(0, false).x(), from.y());
        path.cubicTo(path.currentPosition() + QPointF(onTop(member) ? reach : -reach, rise),
                     to + QPointF(entry * reach, rise), to + QPointF(entry * 4, 0));
        return path;
    }

    Index size;
    Index columns;
    double gap;
    double rowHeight;
    QSizeF card;
    QPointF origin;
};

RingPicture::RingPicture(std::shared_ptr<const HopPlan> plan, std::shared_ptr<const Picture> otherSteps)
    : m_plan(std::move(plan))
    , m_otherSteps(std::move(otherSteps))
{
}

View RingPicture::inSteps(View view) const
{
    view.time = m_plan->stepsAt(view.time);
    return view;
}

void RingPicture::paint(QPainter& painter, const View& view) const
{
    const HopPlan::Beat beat = m_plan->beatAt(view.time);
    if (!beat.ring)
        return m_otherSteps->paint(painter, inSteps(view));
    const Theme& theme = *view.theme;
    const Geometry geometry(*beat.ring, view.frame);
    if (geometry.rowHeight < 1)
        return;
    for (Index member = 0; member < geometry.size; ++member) {
        paintCard(painter, geometry, beat, member, view);
        drawArrow(painter, geometry.pathOf(member, beat.ring->chunkSent(member, beat.hop.value_or(0))),
                  beat.hop ? theme.text : theme.faint, 1.5);
    }
    for (Index member = 0; member < geometry.size && beat.hop && beat.progress < HopPlan::arrival; ++member)
        paintPacket(painter, geometry, beat, member, theme);
}

void RingPicture::paintCard(QPainter& painter, const Geometry& geometry, const HopPlan::Beat& beat, Index member,
                            const View& view) const
{
    const Theme& theme = *view.theme;
    const Ring& ring = *beat.ring;
    const Rank rank = ring.rankOf(member);
    const QRectF card = geometry.cardOf(member);
    const QPen unselected = rank == view.hovered ? QPen(theme.accent, 2) : QPen(theme.border);
    drawRounded(painter, card, 7, theme.card, rank == view.selected ? QPen(theme.text, 2) : unselected);
    const QRectF title(card.left() + 9, card.top() + 3, card.width() - 18, cardTitle - 4);
    const QString name = m_plan->drawn().rankName(rank);
    drawLabel(painter, title, Qt::AlignLeft, firstThatFits({"rank " + name, name}, Font::LabelStrong, title.width()),
              Font::LabelStrong, theme.text);

    const Terms own = *ring.held(member, member, 0);
    const double chips = own.of > 1 && geometry.rowHeight >= 12 ? termChipsWidth(own, card.width() * 0.4) : 0;
    if (chips > 0)
        drawLabel(painter, title, Qt::AlignRight,
                  firstThatFits({"terms combined", "terms"}, Font::Small, title.width() - 62), Font::Small,
                  theme.muted);
    for (Index chunk = 0; chunk < ring.size(); ++chunk) {
        const QRectF row = geometry.rowOf(member, chunk);
        const double inset = std::min(5.0, row.height() / 7);
        const QRectF values = row.adjusted(20, inset, chips > 0 ? -chips - 10 : -5, -inset);
        const auto terms = ring.held(member, chunk, beat.hopsDone());
        const bool passed = ring.passedOn(member, chunk, beat.hopsDone());
        if (row.height() >= 11)
            drawLabel(painter, row.adjusted(6, 0, 0, 0), Qt::AlignLeft, shown(chunkName(chunk)),
                      row.height() < 16 ? Font::Small : Font::LabelStrong, terms && !passed ? theme.text : theme.muted);
        painter.setOpacity(passed ? 0.3 : 1);
        if (terms)
            paintChunk(painter, values, beat, chunk, *terms);
        else
            drawRounded(painter, values, 1, theme.panel, QPen(theme.border));
        if (terms && chips > 0)
            paintTermChips(painter, {row.right() - 5 - chips, row.top(), chips, row.height()}, Qt::AlignRight, *terms,
                           theme);
        painter.setOpacity(1);
        for (const auto& [sender, style] : {std::pair(member, Qt::SolidLine), {member - 1, Qt::DashLine}}) {
            if (beat.hop && ring.chunkSent(sender, *beat.hop) == chunk)
                drawRounded(painter, row.adjusted(0, 1, 0, -1), 4, Qt::NoBrush, QPen(theme.text, 1.2, style));
        }
    }
}

void RingPicture::paintChunk(QPainter& painter, const QRectF& box, const HopPlan::Beat& beat, Index chunk,
                             const Terms& terms) const
{
    const Ring& ring = *beat.ring;
    const DrawnPlan& drawn = m_plan->drawn();
    const DrawnPlan::State& before = drawn.transition(beat.step).before;
    const Index count = ring.chunkSize(chunk);
    const bool summed = terms.of > 1;
    const QColor fill = summed ? colourOfTerms(terms)
                               : QColor((*before.colours)[before.sharding.layout().sliceAt(
                                     *before.sharding.mesh().positionOf(ring.rankOf(chunk)))]);
    if (count == 0)
        return;
    painter.fillRect(box, fill);
    const QRectF above = summed ? paintTerms(painter, box, terms) : box;
    QRectF cell(above.topLeft(), QSizeF(above.width() / static_cast<double>(count), above.height()));
    const bool known = before.tensor->plane().numbered() && (!summed || (terms.areListed() && ring.addsUp()));
    const int size = known && count <= mostChunkCells
                         ? numberSize(cell.size(), summed ? before.tensor->termValues().largestSum(terms)
                                                          : drawn.amounts().tensorElements - 1)
                         : 0;
    if (size == 0) {
        const QString amount = shown(drawn.amounts().text(count));
        if (above.height() >= 12)
            drawLabel(painter, above, Qt::AlignHCenter,
                      firstThatFits({amount, shown(drawn.amounts().brief(count))}, Font::Small, box.width() - 4),
                      Font::Small, inkOn(fill));
        return;
    }
    for (const Index element : ring.elementsOf(chunk)) {
        const ColouredTensor& tensor = *before.tensor;
        const QColor own =
            summed ? fill : QColor(tensor.colourOf(tensor.holderOf(elementNumbered(element, tensor.plane().shape()))));
        if (!summed)
            painter.fillRect(cell, own);
        if (cell.left() > box.left())
            painter.fillRect(QRectF(cell.topLeft(), QSizeF(1, cell.height())), QColor(255, 255, 255, 140));
        drawNumber(painter, cell, summed ? tensor.termValues().sum(element, terms) : element, size, inkOn(own));
        cell.translate(cell.width(), 0);
    }
}

void RingPicture::paintPacket(QPainter& painter, const Geometry& geometry, const HopPlan::Beat& beat, Index member,
                              const Theme& theme) const
{
    const Index chunk = beat.ring->chunkSent(member, *beat.hop);
    const Terms terms = *beat.ring->held(member, chunk, *beat.hop);
    QRectF box(0, 0, std::min(120.0, geometry.gap * 0.8), 48);
    // The packet stays in the gap, and fades at both ends, so that it hides nothing on the cards.
    const QPainterPath path = geometry.pathOf(member, chunk);
    box.moveCenter(path.pointAtPercent(0.15 + 0.7 * phase(beat.progress, 0, HopPlan::arrival)));
    for (const Index at : {member, member + 1}) {
        if (const QRectF card = geometry.cardOf(at); card.intersects(box))
            box.moveLeft(box.center().x() < card.center().x() ? card.left() - box.width() - 2 : card.right() + 2);
    }
    box.moveTop(std::max(box.top(), geometry.origin.y()));
    box.moveBottom(std::min(box.bottom(), geometry.cardOf(geometry.columns).bottom()));
    painter.setOpacity(phase(beat.progress, 0, 0.1) - phase(beat.progress, HopPlan::arrival - 0.1, HopPlan::arrival));
    drawRounded(painter, box, 5, theme.panel, QPen(theme.text, 1.2));
    const QRectF head(box.left() + 6, box.top() + 2, box.width() - 11, 18);
    drawLabel(painter, head, Qt::AlignLeft, shown(chunkName(chunk)), Font::LabelStrong, theme.text);
    if (terms.of > 1)
        paintTermChips(painter, head.adjusted(12, 0, 0, 0), Qt::AlignRight, terms, theme);
    paintChunk(painter, box.adjusted(4, 21, -4, -4), beat, chunk, terms);
    painter.setOpacity(1);
}

std::optional<QRectF> RingPicture::locate(Index rank, const View& view) const
{
    const Ring* ring = m_plan->beatAt(view.time).ring;
    if (!ring)
        return m_otherSteps->locate(rank, inSteps(view));
    const auto member = ring->memberOf(rank);
    return member ? std::optional(Geometry(*ring, view.frame).cardOf(*member)) : std::nullopt;
}

Hit RingPicture::hitTest(const QPointF& point, const View& view) const
{
    const HopPlan::Beat beat = m_plan->beatAt(view.time);
    if (!beat.ring)
        return m_otherSteps->hitTest(point, inSteps(view));
    for (Index member = 0; member < beat.ring->size(); ++member) {
        if (const Rank rank = beat.ring->rankOf(member); locate(rank, view)->contains(point))
            return {.item = rank,
                    .lines = {"rank " + m_plan->drawn().rankName(rank),
                              shown(ringCountText(*beat.ring, m_plan->drawn().amounts(), member, beat.hopsDone()))}};
    }
    return {};
}

std::optional<Index> RingPicture::neighbour(const QPoint& direction, const View& view) const
{
    const Ring* ring = m_plan->beatAt(view.time).ring;
    return ring ? ring->rankOf(m_plan->memberIn(*ring) + direction.x() + direction.y())
                : m_otherSteps->neighbour(direction, inSteps(view));
}

} // namespace shardscope
