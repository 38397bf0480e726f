#include "ui/pictures/layer/links_picture.h"

#include "core/plan/timing.h"
#include "ui/pictures/axis_ticks.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double laneNameRoom = 62;
constexpr double tickRoom = 17;

/// "RS" for "Reduce-scatter".
QString initialsOf(const QString& name)
{
    QString initials;
    for (const QString& word : name.split('-'))
        initials += word == "to" ? "2" : word.left(1).toUpper();
    return initials;
}

void paintWaiting(QPainter& painter, const QRectF& box, const Theme& theme)
{
    // Lines and not a brush, because a vector file would turn a brush into an image.
    for (int step = 0; step * 6 < box.width() + box.height(); ++step) {
        const double along = step * 6.0;
        const double low = std::min(box.height(), along);
        const double high = std::max(0.0, along - box.width());
        drawLine(painter, {box.left() + along - high, box.top() + high, box.left() + along - low, box.top() + low},
                 QPen(theme.faint, 0.8));
    }
}

} // namespace

LinksPicture::LinksPicture(std::shared_ptr<const DrawnLayer> layer)
    : m_layer(std::move(layer))
{
    // Both passes have the same lanes, so an idle link can be seen.
    for (const TrafficAxis axis : trafficAxes) {
        const auto uses = [&](const TimedStep& step) { return step.collective && step.axis == axis; };
        if (std::ranges::any_of(m_layer->estimate().forward.steps, uses)
            || std::ranges::any_of(m_layer->estimate().backward.steps, uses))
            m_links.push_back(axis);
    }
}

QString LinksPicture::wordsFor(const View& view) const
{
    const QString overlap = shown(m_layer->report().overlapText());
    for (const QString& words : {overlap + '\n' + shown(m_layer->report().ratesText()), overlap}) {
        if (wrappedHeight(words, Font::Label, view.frame.width()) + tickRoom + 22 * real(std::ssize(m_links) + 1)
            <= view.frame.height())
            return words;
    }
    return {};
}

QRectF LinksPicture::laneBox(std::size_t lane, const View& view) const
{
    const QString words = wordsFor(view);
    const double room = view.frame.height() - tickRoom
                        - (words.isEmpty() ? 0 : wrappedHeight(words, Font::Label, view.frame.width()) + 2);
    const double pitch = std::clamp(room / real(std::ssize(m_links) + 1), 6.0, 72.0);
    const double top = view.frame.top() + std::max(0.0, room - pitch * real(std::ssize(m_links) + 1)) / 2;
    return {view.frame.left() + laneNameRoom, top + pitch * static_cast<double>(lane),
            view.frame.width() - laneNameRoom - 2, pitch - std::min(5.0, pitch / 7)};
}

std::optional<QRectF> LinksPicture::locate(Index item, const View& view) const
{
    if (item >= std::ssize(m_layer->steps()))
        return std::nullopt;
    const TimedStep& step = m_layer->steps()[item];
    const QRectF lane =
        laneBox(step.collective ? std::ranges::find(m_links, step.axis) - m_links.begin() + 1 : 0, view);
    const double perSecond = lane.width() / m_layer->report().pass().seconds;
    return QRectF(lane.left() + step.begin * perSecond, lane.top(), step.seconds * perSecond, lane.height());
}

void LinksPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const std::vector<TimedStep>& steps = m_layer->steps();
    for (std::size_t lane = 0; lane <= m_links.size(); ++lane) {
        const QRectF box = laneBox(lane, view);
        const QString name =
            lane == 0 ? "Compute" : shown(trafficAxisNames[static_cast<std::size_t>(m_links[lane - 1])]) + " link";
        drawLabel(painter, box.adjusted(-laneNameRoom, 0, 0, 0), Qt::AlignLeft, name, Font::Label, theme.muted);
        painter.fillRect(box, theme.card);
        const auto isHere = [&](const TimedStep& step) { return step.collective && step.axis == m_links[lane - 1]; };
        if (lane > 0 && std::ranges::none_of(steps, isHere))
            drawLabel(painter, box, Qt::AlignHCenter, "Idle in this pass", Font::Small, theme.muted);
    }
    QRectF waiting = laneBox(0, view);
    for (Index item = 0; item < std::ssize(steps); ++item) {
        const QRectF box = *locate(item, view);
        if (!steps[item].collective && box.left() - waiting.left() > 0.5)
            paintWaiting(painter, QRectF(waiting.topLeft(), box.bottomLeft()), theme);
        if (!steps[item].collective)
            waiting.setLeft(box.right());
        paintBar(painter, item, view);
    }
    if (waiting.width() > 0.5)
        paintWaiting(painter, waiting, theme);
    paintTicks(painter, view);
    const QString words = wordsFor(view);
    const double above = view.frame.height() - wrappedHeight(words, Font::Label, view.frame.width());
    drawWrapped(painter, view.frame.adjusted(0, above, 0, 0), Qt::AlignLeft, words, Font::Label, theme.muted);
}

void LinksPicture::paintBar(QPainter& painter, Index item, const View& view) const
{
    const Theme& theme = *view.theme;
    const TimedStep& step = m_layer->steps()[item];
    const bool isCurrent = item == m_layer->current(view);
    const QRectF whole = *locate(item, view);
    const QRectF box = atLeast(whole.adjusted(0, 0, whole.width() > 3 ? -1 : 0, 0), 1);
    const double paleness = step.isRepeated ? 0.55 : 0.22;
    const QColor fill =
        step.collective ? mix(theme.accent, theme.panel, isCurrent ? 0 : 0.55) : mix(theme.text, theme.panel, paleness);
    drawRounded(painter, box, std::min(3.0, box.width() / 2), fill,
                isCurrent && !step.collective ? QPen(theme.accent, 2) : QPen(Qt::NoPen));
    const QString name = shown(m_layer->report().nameOf(step));
    static const std::map<Work, QString> shortNames{
        {Work::Qkv, "QKV"}, {Work::Attention, "Attn"}, {Work::Output, "Out"}, {Work::Up, "Up"}};
    QStringList texts{name, shortNames.contains(step.work) ? shortNames.at(step.work) : QString()};
    if (step.collective)
        texts = {name + ' ' + shown(m_layer->report().cargoOf(step)), name, initialsOf(name)};
    if (box.height() >= 12)
        drawLabel(painter, box, Qt::AlignHCenter, firstThatFits(texts, Font::Small, box.width() - 3), Font::Small,
                  inkOn(fill));
}

void LinksPicture::paintTicks(QPainter& painter, const View& view) const
{
    const QRectF last = laneBox(m_links.size(), view);
    const double seconds = m_layer->report().pass().seconds;
    const auto xOf = [&](double moment) { return last.left() + last.width() * moment / seconds; };
    const double every = tickStep(seconds * 1e6, std::max(2.0, last.width() / 110), ChartUnit::Plain) / 1e6;
    for (int tick = 0; xOf(tick * every) < last.right() - 20; ++tick)
        drawLabel(painter, {xOf(tick * every) - 40, last.bottom() + 2, 80, tickRoom - 2}, Qt::AlignHCenter,
                  tick == 0 ? "0" : shown(secondsText(tick * every)), Font::Small, view.theme->muted);
    if (const double x = xOf(m_layer->momentAt(view.time)); view.time > 0)
        drawLine(painter, {x, laneBox(0, view).top() - 2, x, last.bottom() + 2}, QPen(view.theme->error, 1.5));
}

Hit LinksPicture::hitTest(const QPointF& point, const View& view) const
{
    for (Index item = 0; item < std::ssize(m_layer->steps()); ++item) {
        if (locate(item, view)->contains(point))
            return m_layer->hitOf(item);
    }
    return laneBox(0, view).contains(point) ? Hit{.lines = {"The device waits for a link"}} : Hit();
}

std::optional<Index> LinksPicture::neighbour(const QPoint& direction, const View& view) const
{
    return m_layer->neighbour(direction, view);
}

} // namespace shardscope
