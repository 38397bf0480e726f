#include "ui/pictures/redistribute/hops_picture.h"

#include "core/report/ring_report.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

/// Of the frame's width, for the time line.
constexpr double hopsShare = 0.64;

} // namespace

HopsPicture::HopsPicture(std::shared_ptr<const HopPlan> plan)
    : m_plan(std::move(plan))
{
}

double HopsPicture::pitchIn(const QRectF& frame) const
{
    return frame.width() * hopsShare / static_cast<double>(m_plan->beats().size());
}

QString HopsPicture::phaseOf(const HopPlan::Beat& beat) const
{
    if (!beat.ring)
        return shown(plainNameOf(m_plan->drawn().plan().steps[beat.step].kind));
    return shown(plainNameOf(beat.ring->adds(*beat.hop) ? StepKind::ReduceScatter : StepKind::AllGather));
}

void HopsPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const std::vector<HopPlan::Beat>& beats = m_plan->beats();
    const double pitch = pitchIn(view.frame);
    const double top = view.frame.center().y() - 36;
    for (std::size_t at = 0, start = 0; at < beats.size(); ++at) {
        const HopPlan::Beat& beat = beats[at];
        const double done = std::clamp(view.time - static_cast<double>(at), 0.0, 1.0);
        const bool current = done > 0 && view.time <= static_cast<double>(at + 1);
        const QRectF box(view.frame.left() + pitch * static_cast<double>(at), top + 21,
                         pitch - std::min(5.0, pitch / 5), 42);
        drawRounded(painter, box, std::min(6.0, pitch / 4), current ? theme.accentFill : theme.card,
                    QPen(current ? theme.accent : theme.border));
        painter.fillRect(QRectF(box.left(), box.bottom() + 5, box.width(), 3), theme.border);
        painter.fillRect(QRectF(box.left(), box.bottom() + 5, box.width() * done, 3), theme.accent);
        const QString number = QString::number(beat.hop ? *beat.hop + 1 : static_cast<Index>(beat.step) + 1);
        const QString result = beat.hop ? firstThatFits({shown(hopResultText(*beat.ring, *beat.hop)),
                                                         shown(hopResultText(*beat.ring, *beat.hop)).remove("chunks ")},
                                                        Font::Small, box.width() - 4)
                                        : "";
        drawLabel(painter, box.adjusted(0, 0, 0, result.isEmpty() ? 0 : -16), Qt::AlignHCenter,
                  firstThatFits({(beat.hop ? "Hop " : "Step ") + number, beat.hop ? number : ""}, Font::LabelStrong,
                                box.width() - 2),
                  Font::LabelStrong, current ? theme.accent : theme.text);
        drawLabel(painter, box.adjusted(0, 18, 0, -3), Qt::AlignHCenter, result, Font::Small, theme.muted);
        if (at + 1 < beats.size() && beats[at + 1].step == beat.step && phaseOf(beats[at + 1]) == phaseOf(beat))
            continue;
        const QRectF heading(
            QPointF(view.frame.left() + pitch * static_cast<double>(std::exchange(start, at + 1)), top),
            box.topRight());
        drawLabel(painter, heading, Qt::AlignLeft, firstThatFits({phaseOf(beat)}, Font::LabelStrong, heading.width()),
                  Font::LabelStrong, theme.text);
    }
    paintCount(
        painter,
        {view.frame.left() + view.frame.width() * hopsShare + 12, top, view.frame.width() * (1 - hopsShare) - 12, 72},
        view);
}

void HopsPicture::paintCount(QPainter& painter, const QRectF& box, const View& view) const
{
    const Theme& theme = *view.theme;
    const HopPlan::Beat beat = m_plan->beatAt(view.time);
    if (!beat.ring)
        return drawWrapped(painter, box, Qt::AlignVCenter, "This step does not run around a ring.", Font::Label,
                           theme.muted);
    const Ring& ring = *beat.ring;
    const Amounts& amounts = m_plan->drawn().amounts();
    drawLabel(painter, {box.topLeft(), QSizeF(box.width(), 21)}, Qt::AlignLeft,
              shown(ringCountText(ring, amounts, m_plan->memberIn(ring), beat.hopsDone())), Font::LabelStrong,
              theme.text);
    const double pitch = box.width() / static_cast<double>(ring.hops());
    for (Index hop = 0; hop < ring.hops(); ++hop) {
        const QColor notDone = hop == beat.hop ? mix(theme.accentFill, theme.accent, 0.3) : theme.panel;
        drawRounded(painter, {box.left() + pitch * static_cast<double>(hop), box.top() + 24, pitch - 3, 14}, 2,
                    hop < beat.hopsDone() ? theme.accent : notDone, QPen(theme.faint));
    }
    const QString formula = shown(ringFormulaText(ring, amounts));
    drawWrapped(painter, box.adjusted(0, 45, 0, 0), Qt::AlignLeft, formula,
                textWidth(formula, Font::Title) <= box.width() ? Font::Title : Font::LabelStrong, theme.text);
}

Hit HopsPicture::hitTest(const QPointF& point, const View& view) const
{
    const double time = (point.x() - view.frame.left()) / pitchIn(view.frame);
    return time <= static_cast<double>(m_plan->beats().size()) ? Hit{.time = std::max(0.0, time)} : Hit();
}

} // namespace shardscope
