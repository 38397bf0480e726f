#include "ui/pictures/training/fit_picture.h"

#include "core/base/text.h"
#include "core/plan/timing.h"
#include "core/report/fit_report.h"
#include "ui/pictures/axis_ticks.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/training/drawn_step.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

/// The plot ends at so many times the shortest step, unless the job itself is slower.
constexpr double slowestDrawn = 2.5;
constexpr double pickRadius = 12;

QString bestName(Verdict verdict)
{
    if (verdict == Verdict::Fits)
        return "fastest that fits: ";
    return verdict == Verdict::Tight ? "fastest, but tight: " : "fastest: ";
}

} // namespace

FitPicture::FitPicture(std::shared_ptr<const std::vector<Candidate>> candidates, Candidate own, double capacity)
    : m_candidates(std::move(candidates))
    , m_own(std::move(own))
    , m_capacity(capacity)
    , m_shortest(*m_own.seconds)
    , m_longest(m_shortest)
{
    const Candidate& first = m_candidates->empty() ? m_own : m_candidates->front();
    m_highest = std::max({1.4 * capacity, 1.15 * m_own.peak, first.peak > capacity ? 2 * first.peak : 0});
    const double limit = std::max(*m_own.seconds, slowestDrawn * first.seconds.value_or(0));
    double most = m_own.peakHigh;
    for (const Candidate& candidate : *m_candidates) {
        if (!candidate.seconds || candidate.peak > m_highest || *candidate.seconds > limit)
            continue;
        m_shortest = std::min(m_shortest, *candidate.seconds);
        m_longest = std::max(m_longest, *candidate.seconds);
        most = std::max(most, candidate.peakHigh);
    }
    if (most < capacity / 4)
        m_highest = 1.3 * most;
    const double margin = std::max(0.06 * (m_longest - m_shortest), 0.02 * m_shortest);
    m_shortest = std::max(0.0, m_shortest - margin);
    m_longest += margin;
}

bool FitPicture::isDrawn(const Candidate& candidate) const
{
    return candidate.seconds >= m_shortest && candidate.seconds <= m_longest && candidate.peak <= m_highest;
}

QRectF FitPicture::areaOf(const View& view) const
{
    const QRectF area = view.frame.adjusted(52, 4, -6, -33);
    return {area.topLeft(), area.size().expandedTo({1, 1})};
}

double FitPicture::heightOf(double bytes, const QRectF& area) const
{
    return area.bottom() - area.height() * std::min(1.0, bytes / m_highest);
}

QPointF FitPicture::pointOf(const Candidate& candidate, const QRectF& area) const
{
    return {area.left() + area.width() * (*candidate.seconds - m_shortest) / (m_longest - m_shortest),
            heightOf(candidate.peak, area)};
}

void FitPicture::paintAxes(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const QRectF area = areaOf(view);
    const double limit = heightOf(m_capacity, area);
    const auto labelBytes = [&](double bytes, Font font, const QColor& ink) {
        drawLabel(painter, {view.frame.left(), heightOf(bytes, area) - 7, 48, 14}, Qt::AlignRight,
                  amountText(bytes, ChartUnit::Bytes), font, ink);
    };
    const double step = tickStep(m_highest, std::max(2.0, area.height() / 34), ChartUnit::Bytes);
    for (int tick = 0; tick * step < 0.98 * m_highest; ++tick) {
        if (m_capacity > m_highest || std::abs(heightOf(tick * step, area) - limit) >= 13)
            labelBytes(tick * step, Font::Small, theme.muted);
    }
    if (m_capacity < m_highest) {
        painter.fillRect(QRectF(area.topLeft(), QPointF(area.right(), limit)), mix(theme.panel, theme.error, 0.08));
        drawLine(painter, {area.left(), limit, area.right(), limit}, QPen(theme.error, 1.2, Qt::DashLine));
        labelBytes(m_capacity, Font::Small, theme.error);
    }
    drawLabel(painter, {area.left(), area.top() + 1, area.width() - 4, 14}, Qt::AlignRight,
              m_capacity < m_highest ? "does not fit" : "a device has far more", Font::Small,
              m_capacity < m_highest ? theme.error : theme.muted);
    painter.fillRect(QRectF(area.left(), area.top(), 1, area.height()), theme.border);
    painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 1), theme.border);

    const double span = m_longest - m_shortest;
    const double every = tickStep(span, std::max(2.0, area.width() / 60), ChartUnit::Plain);
    for (auto tick = static_cast<Index>(std::ceil(m_shortest / every)); real(tick) * every < m_longest; ++tick) {
        const double x = area.left() + area.width() * (real(tick) * every - m_shortest) / span;
        painter.fillRect(QRectF(x, area.bottom(), 1, 4), theme.border);
        if (x < view.frame.right() - 20)
            drawLabel(painter, {x - 30, area.bottom() + 4, 60, 14}, Qt::AlignHCenter,
                      shown(secondsText(real(tick) * every)), Font::Small, theme.muted);
    }
    const auto hidden = std::ranges::count_if(*m_candidates, [&](const Candidate& each) { return !isDrawn(each); });
    const QString beyond = hidden > 0 ? QString(" · %1 more in the table").arg(shown(numberText(hidden))) : "";
    const QRectF line(view.frame.left(), area.bottom() + 18, view.frame.width(), 14);
    drawLabel(painter, line, Qt::AlignHCenter,
              firstThatFits({"time of a step · lines rise to the upper figure · amber is tight" + beyond,
                             "time of a step · amber is tight" + beyond, "time of a step" + beyond, "time of a step"},
                            Font::Small, line.width()),
              Font::Small, theme.muted);
}

void FitPicture::paintCandidate(QPainter& painter, const Candidate& candidate, const QRectF& area, double radius,
                                const QColor& colour) const
{
    const QPointF point = pointOf(candidate, area);
    QColor faint = colour;
    faint.setAlphaF(radius > 4 ? 0.8F : 0.35F);
    const double top = heightOf(candidate.peakHigh, area);
    const double width = radius > 4 ? 2 : 1;
    painter.fillRect(QRectF(point.x() - width / 2, top, width, point.y() - top), faint);
    drawDot(painter, point, radius, colour);
}

void FitPicture::paintLabel(QPainter& painter, const QPointF& point, const QString& text, const QColor& colour,
                            const View& view, std::vector<QRectF>& taken) const
{
    const QRectF area = areaOf(view);
    const double width = std::min(area.width() - 4, textWidth(text, Font::LabelStrong) + 6);
    std::vector<QRectF> boxes;
    for (const double down : {-8, 7, -23, 22, 37, -38}) {
        for (const double across : {8.0, -width - 8, -width / 2})
            boxes.emplace_back(std::clamp(point.x() + across, area.left() + 2, area.right() - width),
                               std::clamp(point.y() + down, area.top(), std::max(area.top(), area.bottom() - 17)),
                               width, 16);
    }
    const QRectF best = std::ranges::min(boxes, {}, [&](const QRectF& box) {
        const QRectF grown = box.adjusted(-3, -3, 3, 3);
        const auto covered = std::ranges::count_if(
            *m_candidates, [&](const Candidate& each) { return isDrawn(each) && grown.contains(pointOf(each, area)); });
        return std::pair(std::ranges::count_if(taken, [&](const QRectF& other) { return other.intersects(box); }),
                         covered);
    });
    taken.push_back(best);
    if (const QPointF nearest(std::clamp(point.x(), best.left(), best.right()),
                              std::clamp(point.y(), best.top(), best.bottom()));
        QLineF(point, nearest).length() > 14)
        drawLine(painter, {point, nearest}, QPen(colour, 1, Qt::DotLine));
    QColor ground = view.theme->panel;
    ground.setAlphaF(0.8F);
    drawRounded(painter, best, 3, ground);
    drawLabel(painter, best, Qt::AlignHCenter, text, Font::LabelStrong, colour);
}

void FitPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const QRectF area = areaOf(view);
    paintAxes(painter, view);
    const double radius = m_candidates->size() > 150 ? 2.5 : 3.5;
    for (const Candidate& candidate : *m_candidates) {
        const bool warns = candidate.verdict == Verdict::Tight || candidate.verdict == Verdict::TooLarge;
        if (isDrawn(candidate))
            paintCandidate(painter, candidate, area, radius,
                           warns ? mix(verdictColour(candidate.verdict, theme), theme.panel, 0.3) : theme.faint);
    }
    if (const auto box = view.hovered ? locate(*view.hovered, view) : std::nullopt)
        drawRounded(painter, *box, box->width() / 2, Qt::NoBrush, QPen(theme.text, 1.5));

    const auto around = [](const QPointF& point) { return QRectF(point - QPointF(6, 6), QSizeF(12, 12)); };
    const QPointF own = pointOf(m_own, area);
    std::vector<QRectF> taken{around(own), {area.right() - 70, area.top(), 70, 15}};
    const Candidate* first = m_candidates->empty() ? nullptr : m_candidates->data();
    const bool hasBest = first && isDrawn(*first) && first->peak <= m_capacity;
    const bool isBest = hasBest && first->seconds == m_own.seconds && first->peak == m_own.peak;
    if (hasBest && !isBest) {
        const QColor colour = verdictColour(first->verdict, theme);
        taken.push_back(around(pointOf(*first, area)));
        paintCandidate(painter, *first, area, 5.5, colour);
        paintLabel(painter, pointOf(*first, area), bestName(first->verdict) + shown(first->setup.degrees.text()),
                   colour, view, taken);
    }
    paintCandidate(painter, m_own, area, 5.5, theme.accent);
    paintLabel(painter, own, isBest ? "this job, the best" : "this job", theme.accent, view, taken);
}

Hit FitPicture::hitTest(const QPointF& point, const View& view) const
{
    const QRectF area = areaOf(view);
    const auto distance = [&](const Candidate& candidate) {
        return isDrawn(candidate) ? QLineF(point, pointOf(candidate, area)).length() : pickRadius;
    };
    const auto nearest = std::ranges::min_element(*m_candidates, {}, distance);
    const bool isOther = nearest != m_candidates->end() && distance(*nearest) <= distance(m_own);
    const Candidate& found = isOther ? *nearest : m_own;
    if (distance(found) >= pickRadius)
        return {};
    return {.item = isOther ? std::optional<Index>(nearest - m_candidates->begin()) : std::nullopt,
            .lines = {shown(found.setup.degrees.text()), shown(setupText(found.setup)),
                      shown(secondsText(*found.seconds) + " · " + peakRangeText(found.peak, found.peakHigh) + " · ")
                          + shown(verdictNames[static_cast<std::size_t>(found.verdict)])}};
}

std::optional<QRectF> FitPicture::locate(Index item, const View& view) const
{
    if (item >= std::ssize(*m_candidates) || !isDrawn((*m_candidates)[item]))
        return std::nullopt;
    return QRectF(pointOf((*m_candidates)[item], areaOf(view)) - QPointF(7, 7), QSizeF(14, 14));
}

std::optional<Index> FitPicture::neighbour(const QPoint& direction, const View& view) const
{
    if (m_candidates->empty())
        return std::nullopt;
    return std::clamp<Index>(view.selected ? *view.selected + direction.x() + direction.y() : 0, 0,
                             std::ssize(*m_candidates) - 1);
}

} // namespace shardscope
