#include "ui/pictures/training/timeline_picture.h"

#include "core/base/text.h"
#include "core/plan/timing.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/training/parts_picture.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

constexpr double timelineFooter = 57;
constexpr Index timelineHues = 8;

} // namespace

struct TimelinePicture::Geometry {
    Geometry(const TimelinePicture& picture, const View& view)
        : placed(picture.placement(view))
        , visible(placed.content & placed.area)
        , unit(placed.content.width() / picture.m_step->length)
        , pitch(placed.content.height() / static_cast<double>(picture.m_step->timeline.schedule.stages))
        , stages{stageAt(visible.top()), stageAt(visible.bottom() - 0.01) + 1}
    {
    }

    Index stageAt(double y) const { return static_cast<Index>(std::max(0.0, y - placed.content.top()) / pitch); }
    double timeAt(double x) const { return (x - placed.content.left()) / unit; }
    /// Cells are too thin to tell apart, so neighbouring micro-batches share a hue.
    bool isDense() const { return unit < 2.5; }
    QRectF boxOf(Index stage, double begin, double end) const
    {
        double gap = 0;
        if (pitch >= 20)
            gap = 3;
        else if (pitch >= 6)
            gap = 1;
        return {placed.content.left() + unit * begin, placed.content.top() + pitch * static_cast<double>(stage),
                unit * (end - begin) - (unit >= 5 ? 1 : 0), pitch - gap};
    }

    Placement placed;
    QRectF visible;
    double unit;
    double pitch;
    Range stages;
};

TimelinePicture::TimelinePicture(std::shared_ptr<const DrawnStep> step)
    : m_step(std::move(step))
    , m_shares(m_step->estimate.stages.size())
    , m_idleTime(m_step->estimate.setup.schedule.idleTime())
{
    const StepEstimate& estimate = m_step->estimate;
    const double slowest = estimate.stages[estimate.slowestStage].time.busy();
    for (std::size_t stage = 0; stage < m_shares.size() && estimate.seconds; ++stage) {
        const StageTime& time = estimate.stages[stage].time;
        m_shares[stage] = {(time.busy() - time.waitInPasses) / slowest, time.waitInPasses / slowest};
    }
}

Placement TimelinePicture::placement(const View& view) const
{
    QRectF area = view.frame.adjusted(DrawnStep::leftMargin, 5, -DrawnStep::rightMargin, -timelineFooter);
    area.setSize(area.size().expandedTo({1, 1}));
    // Rows grow with the zoom only until their numbers fit.
    const auto stages = static_cast<double>(m_step->timeline.schedule.stages);
    const double height =
        std::max(std::min(area.height(), 64 * stages), std::min(area.height() * view.zoom, 20 * stages));
    return place(area, {area.width(), height / view.zoom}, view);
}

double TimelinePicture::deepestZoom(const View& view) const
{
    const QRectF area = placement(view).area;
    return std::max(32 * m_step->length / area.width(),
                    20 * static_cast<double>(m_step->timeline.schedule.stages) / area.height());
}

std::pair<double, double> TimelinePicture::visibleTime(const View& view) const
{
    const Geometry geometry(*this, view);
    return {geometry.timeAt(geometry.visible.left()), geometry.timeAt(geometry.visible.right())};
}

void TimelinePicture::paint(QPainter& painter, const View& view) const
{
    const Geometry geometry(*this, view);
    const Theme& theme = *view.theme;
    paintNames(painter, geometry, view);
    paintTicks(painter, geometry, view);
    paintFooter(painter, geometry, view);
    for (Index stage = geometry.stages.begin; stage < geometry.stages.end; ++stage) {
        paintStage(painter, geometry, stage, view);
        paintUpdate(painter, geometry, stage, theme);
    }
    if (view.hovered && microBatchOf(*view.hovered) >= 0)
        paintTrace(painter, geometry, microBatchOf(*view.hovered), theme);
    const double x = geometry.boxOf(0, m_step->momentAt(view.time), 0).left();
    if (view.time > 0 && x >= geometry.visible.left() && x <= geometry.visible.right() + 0.5) {
        drawLine(painter, {x, geometry.visible.top() - 2, x, geometry.visible.bottom()}, QPen(theme.panel, 4));
        drawLine(painter, {x, geometry.visible.top() - 2, x, geometry.visible.bottom()}, QPen(theme.accent, 2));
        drawDot(painter, {x, geometry.visible.top() - 1}, 4, theme.accent);
    }
}

void TimelinePicture::paintStage(QPainter& painter, const Geometry& geometry, Index stage, const View& view) const
{
    const Theme& theme = *view.theme;
    const Timeline& timeline = m_step->timeline;
    const std::vector<Action>& actions = timeline.stages[stage];
    const auto [first, last] = visibleTime(view);
    painter.fillRect(geometry.boxOf(stage, first, last) & geometry.visible, mix(theme.card, theme.border, 0.35));
    const Index perHue = geometry.isDense() ? ceilDiv(timeline.schedule.microBatches, timelineHues) : 1;
    const Index pieces = timeline.schedule.pieces;
    const Shares& shares = m_shares[stage];
    // Where passes are too thin to show their waits, a strip along the stage has the same share of them.
    const double strip = geometry.isDense() ? shares.communicating * geometry.boxOf(stage, 0, 0).height() : 0;
    const auto paintRun = [&](const QRectF& box, const QColor& colour) {
        painter.fillRect(box, colour);
        if (strip >= 0.5 && !box.isEmpty())
            paintWaiting(painter, box.adjusted(0, std::max(0.0, box.height() - strip), 0, 0), theme);
    };
    QRectF run;
    QColor runColour;
    bool wasBackward = false;
    for (auto action = std::ranges::lower_bound(actions, first, {}, &Action::end);
         action != actions.end() && action->begin < last; ++action) {
        const QRectF box = geometry.boxOf(stage, action->begin, action->end) & geometry.visible;
        const bool isBackward = action->kind == Action::Kind::Backward;
        // Where passes alternate within a few pixels, the backward pass stands for all.
        const bool joins = geometry.isDense() && box.left() - run.right() < 0.5;
        wasBackward = isBackward || (wasBackward && joins);
        const QColor colour = wasBackward && !isBackward
                                  ? runColour
                                  : passColour(action->microBatch / pieces / perHue, action->kind, theme);
        if (box.isEmpty() || (joins && colour == runColour)) {
            run |= box;
            continue;
        }
        if (geometry.isDense()) {
            paintRun(std::exchange(run, box), std::exchange(runColour, colour));
            continue;
        }
        painter.fillRect(box, colour);
        paintWaits(painter, geometry, stage, *action, theme);
        const QRectF busy =
            geometry.boxOf(stage, action->begin, std::lerp(action->begin, action->end, shares.computing))
            & geometry.visible;
        // Later chunks carry a bar for each round that they are into the model.
        for (int bar = 0; bar < action->chunk && busy.height() >= 16 + 6 * (bar + 1); ++bar)
            painter.fillRect(QRectF(busy.left(), busy.bottom() - 3 * (bar + 1), busy.width(), 1.5), inkOn(colour));
        if (busy.height() >= 12 && busy.width() >= 6) {
            const QString number = QString::number(action->microBatch / pieces + 1);
            Font font = Font::Label;
            if (busy.width() < 18)
                font = Font::Small;
            else if (isBackward)
                font = Font::LabelStrong;
            drawLabel(painter, busy.adjusted(-1, 0, 1, 0), Qt::AlignHCenter,
                      firstThatFits({action->kind == Action::Kind::Weights ? "w" + number : number, number}, font,
                                    busy.width() + 2),
                      font, inkOn(colour));
        }
    }
    paintRun(run, runColour);
}

void TimelinePicture::paintWaits(QPainter& painter, const Geometry& geometry, Index stage, const Action& action,
                                 const Theme& theme) const
{
    const QRectF box = geometry.boxOf(stage, action.begin, action.end);
    const auto [computing, communicating] = m_shares[stage];
    const QRectF waiting(box.left() + box.width() * computing, box.top(), box.width() * communicating, box.height());
    if (waiting.width() >= 0.5)
        paintWaiting(painter, waiting & geometry.visible, theme);
    // The pass keeps its outline, so that this wait does not look like the bubble.
    if (const QRectF spare(QPointF(waiting.right(), box.top() + 1), box.bottomRight() - QPointF(1, 1));
        spare.width() >= 1)
        painter.fillRect(spare & geometry.visible, theme.panel);
}

void TimelinePicture::paintUpdate(QPainter& painter, const Geometry& geometry, Index stage, const Theme& theme) const
{
    if (m_step->unitSeconds == 0)
        return;
    const StageTime& time = m_step->estimate.stages[stage].time;
    const double begin = m_step->timeline.length;
    const double reduced = begin + time.waitAfterPasses / m_step->unitSeconds;
    const auto boxOf = [&](double from, double to) {
        QRectF box = geometry.boxOf(stage, from, from);
        box.setWidth(geometry.unit * (to - from));
        return box & geometry.visible;
    };
    paintWaiting(painter, boxOf(begin, reduced), theme);
    painter.fillRect(boxOf(reduced, reduced + time.update / m_step->unitSeconds),
                     partColour(TimePart::Kind::Computing, theme));
}

void TimelinePicture::paintTicks(QPainter& painter, const Geometry& geometry, const View& view) const
{
    for (const auto& [moment, label] : m_step->ticks(visibleTime(view), geometry.visible.width() / 80)) {
        const double x = geometry.boxOf(0, moment, moment).left();
        painter.fillRect(QRectF(x, geometry.visible.bottom() - 2, 1, 4), view.theme->faint);
        drawLabel(painter, {x - 40, geometry.visible.bottom() + 1, 80, 14}, Qt::AlignHCenter, label, Font::Small,
                  view.theme->muted);
    }
}

void TimelinePicture::paintNames(QPainter& painter, const Geometry& geometry, const View& view) const
{
    const Theme& theme = *view.theme;
    const Index selected = stageOf(view.selected.value_or(0));
    const auto every = static_cast<Index>(std::ceil(14 / geometry.pitch));
    for (Index stage = geometry.stages.begin; stage < geometry.stages.end; ++stage) {
        const QRectF row = geometry.boxOf(stage, 0, 0);
        const QRectF box = atLeast({view.frame.left(), row.top(), DrawnStep::leftMargin - 5, row.height()}, 14);
        if ((stage - selected) % every != 0 || box.top() < geometry.visible.top() - 7
            || box.bottom() > geometry.visible.bottom() + 7)
            continue;
        if (stage == selected)
            drawRounded(painter, box, 5, theme.accentFill);
        const QString layers = box.height() >= 30 ? shown(layersText(m_step->estimate.stages[stage])) : "";
        const QString numbers = layers.isEmpty() ? "" : shown(layerNumbersText(m_step->estimate.stages[stage]));
        const QString count =
            layers.isEmpty() ? "" : shown(countText(m_step->estimate.stages[stage].layerCount, "layer"));
        drawLabel(painter, box.adjusted(5, 0, 0, layers.isEmpty() ? 0 : -15), Qt::AlignLeft,
                  QString("stage %1").arg(stage), box.height() < 16 ? Font::Small : Font::LabelStrong,
                  stage == selected ? theme.accent : theme.text);
        drawLabel(painter, box.adjusted(5, 15, 2, 0), Qt::AlignLeft,
                  firstThatFits({layers, numbers, count}, Font::Small, box.width() - 3), Font::Small, theme.muted);
    }
}

void TimelinePicture::paintTrace(QPainter& painter, const Geometry& geometry, Index microBatch,
                                 const Theme& theme) const
{
    std::vector<std::pair<Action, Index>> passes;
    for (Index stage = 0; stage < m_step->timeline.schedule.stages; ++stage) {
        for (const Action& action : m_step->timeline.stages[stage]) {
            if (action.microBatch == microBatch)
                passes.emplace_back(action, stage);
        }
    }
    std::ranges::sort(passes, {}, [](const auto& pass) { return pass.first.begin; });
    const SavedPainter saved(painter);
    painter.setClipRect(geometry.visible.adjusted(-2, -2, 2, 2), Qt::IntersectClip);
    std::optional<QPointF> last;
    for (const auto& [action, stage] : passes) {
        const QRectF box = geometry.boxOf(stage, action.begin, action.end);
        const bool travels = action.kind != Action::Kind::Weights;
        if (last && travels)
            drawLine(painter, {*last, {box.left(), box.center().y()}}, QPen(theme.text, 1.5));
        last = travels ? QPointF(box.right(), box.center().y()) : last;
        drawRounded(painter, box, 1, Qt::NoBrush, QPen(theme.text, geometry.isDense() ? 1 : 2));
    }
}

void TimelinePicture::paintFooter(QPainter& painter, const Geometry& geometry, const View& view) const
{
    const Theme& theme = *view.theme;
    const StepEstimate& estimate = m_step->estimate;
    const Schedule& schedule = estimate.setup.schedule;
    QRectF line(view.frame.left() + 5, geometry.placed.area.bottom() + 17, view.frame.width() - 5, 21);
    QRectF rest = line;
    const auto write = [&](const QString& text, Font font, const QColor& ink, double gap) {
        drawLabel(painter, rest, Qt::AlignLeft, text, font, ink);
        rest.setLeft(rest.left() + textWidth(text, font) + gap);
    };
    if (estimate.seconds)
        write("Step ≈ " + shown(secondsText(*estimate.seconds)), Font::Title, theme.text, 18);
    if (schedule.stages > 1) {
        write("Bubble " + shown(percentText(estimate.bubble)), Font::Title, theme.text, 6);
        write("= " + shown(bubbleFormula(schedule, m_idleTime)), Font::Body, theme.muted, 0);
    } else {
        write(shown(speedText(estimate)), Font::Body, theme.muted, 0);
    }

    line.translate(0, 20);
    const auto addKey = [&](const QString& text, const QColor& colour) {
        const QRectF swatch(line.left(), line.center().y() - 6, 14, 12);
        if (line.width() < textWidth(text, Font::Small) + 19)
            return QRectF();
        painter.fillRect(swatch, colour);
        drawLabel(painter, line.adjusted(18, 0, 0, 0), Qt::AlignLeft, text, Font::Small, theme.muted);
        line.setLeft(line.left() + textWidth(text, Font::Small) + 29);
        return swatch;
    };
    addKey("forward", passColour(0, Action::Kind::Forward, theme));
    addKey("backward", passColour(0, Action::Kind::Backward, theme));
    if (schedule.kind == ScheduleKind::ZeroBubble)
        addKey("weight gradient", passColour(0, Action::Kind::Weights, theme));
    if (schedule.stages > 1)
        addKey("bubble", mix(theme.card, theme.border, 0.35));
    if (estimate.seconds && estimate.setup.degrees.devices() > 1)
        paintWaiting(painter, addKey("communication, not hidden", theme.panel), theme);
    if (!geometry.isDense() && std::ranges::any_of(m_shares, [](const Shares& each) {
            return each.computing + each.communicating < 0.97;
        })) {
        const QRectF swatch = addKey(QString("waits for stage %1").arg(estimate.slowestStage),
                                     passColour(0, Action::Kind::Backward, theme));
        painter.fillRect(swatch.isEmpty() ? swatch : swatch.adjusted(1, 1, -1, -1), theme.panel);
    }
    if (estimate.seconds)
        addKey("update", partColour(TimePart::Kind::Computing, theme));
    const Index perHue = ceilDiv(schedule.microBatches, timelineHues);
    QString hint = "a hue and a number for each micro-batch";
    if (geometry.isDense() && perHue > 1)
        hint = QString("%1 micro-batches share a hue; zoom in for more").arg(perHue);
    else if (schedule.chunks > 1)
        hint = "lines below a number: the chunk";
    drawLabel(painter, line, Qt::AlignLeft, firstThatFits({hint}, Font::Small, line.width()), Font::Small, theme.muted);
}

Hit TimelinePicture::hitTest(const QPointF& point, const View& view) const
{
    const Geometry geometry(*this, view);
    if (point.y() < geometry.visible.top() || point.y() >= geometry.visible.bottom())
        return {};
    const Index stage = std::min(geometry.stageAt(point.y()), geometry.stages.end - 1);
    const Action* action =
        geometry.visible.contains(point) ? m_step->timeline.actionAt(stage, geometry.timeAt(point.x())) : nullptr;
    if (action == nullptr)
        return {.item = itemOf(stage)};
    return {.item = itemOf(stage, action->microBatch),
            .lines = {QString("Stage %1: ").arg(stage) + shown(actionText(m_step->timeline.schedule, *action))}};
}

std::optional<QRectF> TimelinePicture::locate(Index item, const View& view) const
{
    const auto [first, last] = visibleTime(view);
    return Geometry(*this, view).boxOf(stageOf(item), first, last);
}

std::optional<Index> TimelinePicture::neighbour(const QPoint& direction, const View& view) const
{
    return itemOf(
        std::clamp<Index>(stageOf(view.selected.value_or(0)) + direction.y(), 0, m_step->timeline.schedule.stages - 1));
}

} // namespace shardscope
