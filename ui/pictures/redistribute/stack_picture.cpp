#include "ui/pictures/redistribute/stack_picture.h"

#include "core/base/text.h"
#include "core/plan/sentences.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <QRegularExpression>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace shardscope {
namespace {

constexpr double headingHeight = 36;
constexpr Index mostAggregatedRows = 8;
constexpr double namedRowHeight = 11;

/// "All-gather" gives "AG", and "Reshape" gives "Re".
QString initialsOf(const QString& name)
{
    QString initials;
    for (const QString& word : name.split(QRegularExpression("[- ]")))
        initials += word == "to" ? "2" : word.left(1).toUpper();
    return initials.size() > 1 ? initials : name.left(2);
}

} // namespace

struct StackPicture::Geometry {
    Geometry(const StackPicture& stack, const QRectF& frame)
        : labelWidth(textWidth(stack.rowName(stack.rowCount() - 1), Font::Small) + 14)
        , columns(static_cast<double>(stack.m_links.size() + 1))
        , columnWidth(std::min({460.0, frame.width() / columns, (frame.width() - labelWidth - 10) / (columns - 0.5)}))
        , left(frame.left() + std::max(labelWidth + 10, columnWidth / 2))
        , top(frame.top() + headingHeight + 6)
        , rowHeight(std::min(160.0, (frame.bottom() - top) / static_cast<double>(stack.rowCount())))
    {
    }

    double x(double time) const { return left + columnWidth * time; }
    QPointF node(std::size_t column, Index row) const
    {
        return {x(static_cast<double>(column)), top + rowHeight * (static_cast<double>(row) + 0.5)};
    }

    double labelWidth;
    double columns;
    double columnWidth;
    double left;
    double top;
    double rowHeight;
};

StackPicture::StackPicture(std::shared_ptr<const DrawnPlan> plan, std::shared_ptr<const RankTrace> trace)
    : m_plan(std::move(plan))
    , m_trace(std::move(trace))
{
    if (m_plan->plan().rankCount() <= RankTrace::mostTraced) {
        m_ranks.resize(m_plan->plan().rankCount());
        std::iota(m_ranks.begin(), m_ranks.end(), 0);
    } else {
        for (const std::vector<Rank>& ranks : m_trace->dependencies) {
            std::vector<Rank> joined;
            std::ranges::set_union(m_ranks, ranks, std::back_inserter(joined));
            m_ranks = std::move(joined);
        }
        m_ranksPerRow = ceilDiv(std::ssize(m_ranks), mostAggregatedRows);
    }
    for (const std::vector<Rank>& ranks : m_trace->dependencies) {
        std::set<Index>& rows = m_dependedRows.emplace_back();
        for (const Rank rank : ranks)
            rows.insert(*rowOf(rank));
    }
    for (std::size_t step = 0; step < m_trace->senders.size(); ++step) {
        std::set<Link>& links = m_links.emplace_back();
        for (Index row = 0; row < rowCount(); ++row)
            links.insert({m_dependedRows[step].contains(row) && m_dependedRows[step + 1].contains(row), row, row});
        for (const auto& [receiver, senders] : m_trace->senders[step]) {
            const bool depended = std::ranges::binary_search(m_trace->dependencies[step + 1], receiver);
            const auto to = rowOf(receiver);
            for (const Rank sender : senders) {
                if (const auto from = rowOf(sender); from && to)
                    links.insert({depended, *from, *to});
            }
        }
    }
}

std::optional<Index> StackPicture::rowOf(Rank rank) const
{
    const auto found = std::ranges::lower_bound(m_ranks, rank);
    return found != m_ranks.end() && *found == rank ? std::optional((found - m_ranks.begin()) / m_ranksPerRow)
                                                    : std::nullopt;
}

QString StackPicture::rowName(Index row) const
{
    const Index first = row * m_ranksPerRow;
    const Index count = std::min(m_ranksPerRow, std::ssize(m_ranks) - first);
    if (m_ranksPerRow == 1)
        return "rank " + m_plan->rankName(m_ranks[first]);
    return QString("%1 in %2…%3")
        .arg(shown(countText(count, "rank")), m_plan->rankName(m_ranks[first]),
             m_plan->rankName(m_ranks[first + count - 1]));
}

QColor StackPicture::rowColour(Index row, const Theme& theme) const
{
    return m_plan->startColour(m_ranks[row * m_ranksPerRow]).value_or(theme.faint.rgb());
}

QStringList StackPicture::headingOf(std::size_t column) const
{
    const Plan& plan = m_plan->plan();
    const Sharding& state = column == 0 ? plan.source : plan.stateAfter(column);
    const auto region = state.regionOf(m_trace->rank);
    QString holding = "nothing";
    if (region)
        holding = shown(plan.shapeKnown ? listText(shapeOf(*region)) : m_plan->amounts().brief(elementsIn(*region)));
    if (column == 0)
        return {"Source", holding, {}};
    const Step& step = plan.steps[column - 1];
    return {QString("%1  %2").arg(column).arg(shown(plainNameOf(step.kind))), holding,
            shown(mindSporeNameOf(plan, step))};
}

int StackPicture::leastHeight() const
{
    return static_cast<int>(headingHeight + 11
                            + namedRowHeight
                                  * static_cast<double>(std::clamp<Index>(rowCount(), 3, mostAggregatedRows)));
}

QStringList StackPicture::describeSelection(const View& view) const
{
    const auto step = momentOf(m_plan->plan(), view.time).step;
    const QStringList heading = headingOf(step ? *step + 1 : 0);
    return {heading[0], QString("rank %1 then holds %2").arg(m_plan->rankName(m_trace->rank), heading[1])};
}

void StackPicture::paintNarrowHeadings(QPainter& painter, const Geometry& geometry, const View& view) const
{
    const Theme& theme = *view.theme;
    const std::vector<Step>& steps = m_plan->plan().steps;
    const auto current = momentOf(m_plan->plan(), view.time).step;
    const auto boxOf = [&](std::size_t column, std::size_t count) {
        return QRectF(geometry.x(static_cast<double>(column) - 0.5), view.frame.top(),
                      geometry.columnWidth * static_cast<double>(count), headingHeight - 1);
    };
    drawRounded(painter, boxOf(current ? *current + 1 : 0, 1), 6, theme.accentFill);
    for (std::size_t column = 0; column <= steps.size(); ++column)
        drawLabel(painter, boxOf(column, 1).adjusted(0, 18, 0, -1), Qt::AlignHCenter,
                  firstThatFits({QString::number(column)}, Font::Small, geometry.columnWidth), Font::Small,
                  theme.muted);
    for (std::size_t first = 0, end = 0; first < steps.size(); first = end) {
        while (end < steps.size() && steps[end].kind == steps[first].kind)
            ++end;
        const QRectF box = boxOf(first + 1, end - first).adjusted(1.5, 2, -1.5, -17);
        const QString name = steps[first].kind == StepKind::Slice ? "Slice" : shown(plainNameOf(steps[first].kind));
        drawLabel(painter, box, Qt::AlignHCenter,
                  firstThatFits({name, initialsOf(name)}, Font::LabelStrong, box.width()), Font::LabelStrong,
                  current >= first && current < end ? theme.accent : theme.text);
        painter.fillRect(QRectF(box.bottomLeft(), QSizeF(box.width(), 1)), theme.faint);
    }
}

void StackPicture::paint(QPainter& painter, const View& view) const
{
    const Geometry geometry(*this, view.frame);
    paintHeadings(painter, geometry, view);
    paintRows(painter, geometry, view);
    if (m_links.empty())
        return;
    const double x = geometry.x(std::clamp(view.time, 0.0, static_cast<double>(m_links.size())));
    drawLine(painter, {x, geometry.top - 2, x, geometry.top + geometry.rowHeight * static_cast<double>(rowCount())},
             QPen(view.theme->accent, 1.8, Qt::SolidLine, Qt::FlatCap));
    drawDot(painter, {x, geometry.top - 2}, 4, view.theme->accent);
}

void StackPicture::paintHeadings(QPainter& painter, const Geometry& geometry, const View& view) const
{
    const Theme& theme = *view.theme;
    const auto step = momentOf(m_plan->plan(), view.time).step;
    const double width = std::min(190.0, geometry.columnWidth - 2);
    std::vector<QStringList> headings;
    for (std::size_t column = 0; column <= m_links.size(); ++column)
        headings.push_back(headingOf(column));
    const auto hasRoom = [&](const QStringList& heading) {
        const QString name = heading[0].section("  ", -1);
        return textWidth(name.contains(' ') ? "Slice" : name, Font::LabelStrong) <= width - 6;
    };
    if (!std::ranges::all_of(headings, hasRoom))
        return paintNarrowHeadings(painter, geometry, view);
    // Either all steps show their numbers, or none does.
    const bool numbered = std::ranges::all_of(
        headings, [&](const QStringList& heading) { return textWidth(heading[0], Font::LabelStrong) <= width - 6; });
    for (std::size_t column = 0; column < headings.size(); ++column) {
        const QStringList& heading = headings[column];
        const QRectF box(geometry.x(static_cast<double>(column)) - width / 2, view.frame.top(), width,
                         headingHeight - 1);
        const bool current = column == (step ? *step + 1 : 0);
        if (current)
            drawRounded(painter, box, 6, theme.accentFill);
        const QString name = numbered ? heading[0] : heading[0].section("  ", -1);
        const bool slices = column > 0 && m_plan->plan().steps[column - 1].kind == StepKind::Slice;
        const QString title =
            firstThatFits({name, slices ? "Slice" : name, QString::number(column)}, Font::LabelStrong, width - 6);
        QStringList below{heading[1], QString(heading[1]).remove(' ')};
        if (!heading[2].isEmpty())
            below = QStringList{heading[2] + " · " + heading[1], heading[2], heading[2].section(' ', 0, 0)} + below;
        drawLabel(painter, box.adjusted(0, 2, 0, -16), Qt::AlignHCenter, title, Font::LabelStrong,
                  current ? theme.accent : theme.text);
        drawLabel(painter, box.adjusted(0, 18, 0, -1), Qt::AlignHCenter, firstThatFits(below, Font::Small, width - 4),
                  Font::Small, theme.muted);
    }
}

void StackPicture::paintRows(QPainter& painter, const Geometry& geometry, const View& view) const
{
    const Theme& theme = *view.theme;
    const Index traced = *rowOf(m_trace->rank);
    const auto hovered = view.hovered ? rowOf(*view.hovered) : std::nullopt;
    const auto every = static_cast<Index>(std::ceil(namedRowHeight / std::max(1.0, geometry.rowHeight)));
    for (Index row = traced % every; row < rowCount(); row += every) {
        const QRectF box(geometry.left - 10 - geometry.labelWidth, geometry.node(0, row).y() - 7,
                         geometry.labelWidth - 2, 14);
        const QColor ink = row == traced ? theme.text : theme.muted;
        drawLabel(painter, box, Qt::AlignRight, rowName(row), Font::Small, row == hovered ? theme.accent : ink);
    }
    for (std::size_t step = 0; step < m_links.size(); ++step) {
        // Until ranks exchange something, a row's data is all of its own colour.
        const bool unmixed = std::ranges::all_of(std::span(m_links).first(step), [](const std::set<Link>& links) {
            return std::ranges::all_of(links, [](const Link& link) { return link.from == link.to; });
        });
        for (const Link& link : m_links[step]) {
            const QPen bold(unmixed ? rowColour(link.from, theme) : theme.text, geometry.rowHeight < 9 ? 1.3 : 1.8);
            drawLine(painter, {geometry.node(step, link.from), geometry.node(step + 1, link.to)},
                     link.depended ? bold : QPen(theme.border, 1));
        }
    }
    const double radius = std::clamp(geometry.rowHeight * 0.32, 1.5, 4.5);
    for (std::size_t column = 0; column <= m_links.size(); ++column) {
        for (Index row = 0; row < rowCount(); ++row) {
            const bool depended = m_dependedRows[column].contains(row);
            QColor colour = theme.faint;
            if (column == 0)
                colour = rowColour(row, theme);
            else if (depended)
                colour = theme.text;
            drawDot(painter, geometry.node(column, row), column == 0 || depended ? radius : radius * 0.6, colour);
        }
    }
}

Hit StackPicture::hitTest(const QPointF& point, const View& view) const
{
    const Geometry geometry(*this, view.frame);
    const double time =
        std::clamp((point.x() - geometry.left) / geometry.columnWidth, 0.0, static_cast<double>(m_links.size()));
    if (point.y() < view.frame.top() + headingHeight) {
        const auto column = static_cast<std::size_t>(std::round(time));
        QStringList lines = headingOf(column);
        lines[1] = QString("rank %1 then holds %2").arg(m_plan->rankName(m_trace->rank), lines[1]);
        lines[2] = lines[2].isEmpty() ? "" : "In MindSpore: " + lines[2];
        lines.removeAll({});
        return {.lines = lines, .time = std::round(time)};
    }
    const auto row = static_cast<Index>(std::floor((point.y() - geometry.top) / geometry.rowHeight));
    if (point.x() < geometry.left - 8 && row >= 0 && row < rowCount())
        return {.item = m_ranks[row * m_ranksPerRow], .lines = {rowName(row)}};
    return {.time = time};
}

std::optional<Index> StackPicture::neighbour(const QPoint& direction, const View&) const
{
    const Rank rank = m_trace->rank + direction.y();
    return direction.y() != 0 && rank >= 0 && rank < m_plan->plan().rankCount() ? std::optional(rank) : std::nullopt;
}

} // namespace shardscope
