#include "ui/pictures/graph/collective_lines.h"

#include "core/base/text.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

constexpr int scopeLineHeight = 32;
constexpr int rowLineHeight = 50;
/// The bars begin at this share of the width, and leave room for their figures.
constexpr double barColumn = 0.5;
constexpr double barFigureWidth = 104;

double barLength(Total bytes, Total longest, double room)
{
    return std::max(2.0, std::max(0.0, room) * static_cast<double>(bytes) / static_cast<double>(longest));
}

} // namespace

QColor colourOfKind(std::string_view primitive)
{
    static const std::map<std::string_view, QRgb> colours{
        {"AllGather", 0x3f74d6},         {"AllReduce", 0x1f9e8c}, {"ReduceScatter", 0x9a62d1},
        {"AllToAll", 0xd9608a},          {"AlltoAll", 0xd9608a},  {"AlltoAllV", 0xa63a60},
        {"CollectivePermute", 0x9c8a2e}, {"Send", 0x7a6a1c},      {"Receive", 0xc2ab3a}};
    return QColor::fromRgb(colours.contains(primitive) ? colours.at(primitive) : 0x7d89a3);
}

CollectiveLines::CollectiveLines(CollectiveRows rows, std::vector<CollectiveScope> scopes, std::set<ScopeKey> open)
    : m_rows(std::move(rows))
    , m_scopes(std::move(scopes))
    , m_open(std::move(open))
{
    for (std::size_t scope = 0; scope < m_scopes.size(); ++scope) {
        m_longestBar = std::max(m_longestBar, m_scopes[scope].received);
        m_lines.push_back({scope});
        if (!m_open.contains(keyOf(m_scopes[scope])))
            continue;
        for (const std::size_t row : m_scopes[scope].rows)
            m_lines.push_back({scope, row});
    }
}

int CollectiveLines::heightOf(const Line& line)
{
    return line.row ? rowLineHeight : scopeLineHeight;
}

QStringList CollectiveLines::describe(const Line& line) const
{
    const CollectiveScope& scope = m_scopes[line.scope];
    if (!line.row)
        return {shown(scope.title), shown(scope.detail),
                shown(countText(scope.rows.size(), "collective") + ", " + bytesText(scope.received))};
    const CollectiveRow& row = (*m_rows)[*line.row];
    QStringList texts{shown(collectiveTitle(row)), shown(receivedText(row)), shown(row.shapes), shown(row.source),
                      shown(row.remark)};
    texts.removeAll(QString());
    return texts;
}

void CollectiveLines::paint(QPainter& painter, const QRectF& box, const Line& line, bool selected,
                            const Theme& theme) const
{
    const QRectF card = line.row ? box.adjusted(14, 2, -1, -2) : box.adjusted(1, 3, -1, -1);
    const QPen plain = line.row ? QPen(theme.border) : QPen(Qt::NoPen);
    drawRounded(painter, card, 6, line.row ? theme.panel : theme.card, selected ? QPen(theme.accent, 1.8) : plain);
    const QRectF inside(card.left() + 10, card.top(), card.width() - 20, card.height());
    const double split = box.left() + box.width() * barColumn;
    const QRectF bar(split, card.top() + (line.row ? 7 : 9), inside.right() - split - barFigureWidth, 11);
    const CollectiveScope& scope = m_scopes[line.scope];
    const CollectiveRow* row = line.row ? &(*m_rows)[*line.row] : nullptr;
    const QRectF words(inside.left(), inside.top(), split - inside.left() - 10, inside.height());
    double end = bar.left();
    std::vector<std::size_t> parts = line.row ? std::vector{*line.row} : scope.rows;
    std::ranges::sort(parts, {},
                      [this](std::size_t index) -> const std::string& { return (*m_rows)[index].primitive; });
    for (const std::size_t index : parts) {
        const CollectiveRow& part = (*m_rows)[index];
        const double share = static_cast<double>(part.receivedInAllRuns()) / static_cast<double>(m_longestBar);
        const double length =
            line.row ? barLength(part.receivedInAllRuns(), m_longestBar, bar.width()) : share * bar.width();
        painter.fillRect(QRectF(end, bar.top(), length, bar.height()), colourOfKind(part.primitive));
        end += length;
    }
    drawLabel(painter, {end + 7, bar.top() - 4, inside.right() - end - 3, 19}, Qt::AlignLeft,
              shown(row != nullptr ? receivedText(*row) : bytesText(scope.received)),
              row != nullptr ? Font::Label : Font::LabelStrong, theme.text);
    if (row == nullptr)
        return paintHeading(painter, words, scope, theme);
    paintRow(painter, words, *row, theme);
    drawLabel(painter, {split, card.top() + 23, inside.right() - split, 19}, Qt::AlignLeft, shown(row->remark),
              row->waste ? Font::LabelStrong : Font::Label, row->waste ? theme.warning : theme.muted);
}

void CollectiveLines::paintHeading(QPainter& painter, const QRectF& box, const CollectiveScope& scope,
                                   const Theme& theme) const
{
    const QPointF middle(box.left() + 4, box.center().y());
    const bool isOpen = m_open.contains(keyOf(scope));
    for (const double side : {-4.0, 4.0}) {
        const QLineF stroke(QPointF(0, 2), QPointF(side, -2));
        drawLine(painter,
                 (isOpen ? stroke : QLineF(stroke.p1().transposed(), stroke.p2().transposed())).translated(middle),
                 QPen(theme.muted, 1.4));
    }
    const bool wastes =
        std::ranges::any_of(scope.rows, [&](std::size_t row) { return (*m_rows)[row].waste.has_value(); });
    const QString detail = shown(scope.detail);
    const double room = box.width() - 16;
    const double width = std::min(textWidth(shown(scope.title), Font::Strong) + 2,
                                  std::max(room / 2, room - textWidth(detail, Font::Label) - 10));
    drawLabel(painter, {box.left() + 16, box.top(), width, box.height()}, Qt::AlignLeft, shown(scope.title),
              Font::Strong, wastes && !isOpen ? theme.warning : theme.text);
    drawLabel(painter, box.adjusted(24 + width, 0, 0, 0), Qt::AlignLeft, detail, Font::Label, theme.muted);
}

void CollectiveLines::paintRow(QPainter& painter, const QRectF& box, const CollectiveRow& row, const Theme& theme)
{
    const QString title = shown(collectiveTitle(row));
    const double width = std::min(box.width(), textWidth(title, Font::Strong) + 2);
    const QRectF first(box.left(), box.top() + 3, box.width(), 19);
    drawLabel(painter, first, Qt::AlignLeft, title, Font::Strong, theme.text);
    if (box.width() - width > 60)
        drawLabel(painter, first.adjusted(width + 8, 0, 0, 0), Qt::AlignLeft, shown(row.source), Font::MonoSmall,
                  theme.accent);
    drawLabel(painter, first.translated(0, 20), Qt::AlignLeft, shown(row.shapes), Font::MonoSmall, theme.muted);
}

void CollectiveLines::paintAll(QPainter& painter, const View& view, std::optional<std::size_t> selected) const
{
    double needed = 0;
    for (const Line& line : m_lines)
        needed += heightOf(line);
    std::set<ScopeKey> fewer;
    for (const CollectiveScope& scope : m_scopes) {
        if (m_open.contains(keyOf(scope)) && std::ranges::count(scope.rows, selected) > 0)
            fewer.insert(keyOf(scope));
    }
    if (needed > view.frame.height() && fewer != m_open)
        return CollectiveLines(m_rows, m_scopes, fewer).paintAll(painter, view, selected);

    const double bottom = view.frame.bottom() - (needed > view.frame.height() ? 20 : 0);
    QRectF box(view.frame.left(), view.frame.top(), view.frame.width(), 0);
    for (const Line& line : m_lines) {
        box = {box.left(), box.bottom(), box.width(), static_cast<double>(heightOf(line))};
        if (box.bottom() > bottom + 0.5)
            return drawLabel(painter, {box.left() + 10, box.top(), box.width() - 10, 20}, Qt::AlignLeft,
                             shown("… and " + countText(m_lines.data() + m_lines.size() - &line, "more line")),
                             Font::Label, view.theme->muted);
        paint(painter, box, line, line.row && line.row == selected, *view.theme);
    }
    if (m_lines.empty())
        drawLabel(painter, view.frame, Qt::AlignHCenter, "There are no collectives.", Font::Body, view.theme->muted);
}

AxisSharesPicture::AxisSharesPicture(const std::vector<CollectiveRow>& rows)
    : m_shares(receivedByAxis(rows))
{
}

std::vector<QRectF> AxisSharesPicture::boxesIn(const QRectF& frame) const
{
    Total all = 0;
    for (const auto& [axis, bytes] : m_shares)
        all += bytes;
    std::vector<QRectF> boxes;
    double left = frame.left();
    for (const auto& [axis, bytes] : m_shares) {
        const double width = frame.width() * static_cast<double>(bytes) / static_cast<double>(all);
        boxes.emplace_back(left, frame.top(), width, std::min(frame.height(), 34.0));
        left += width;
    }
    return boxes;
}

void AxisSharesPicture::paint(QPainter& painter, const View& view) const
{
    const std::vector<QRectF> boxes = boxesIn(view.frame);
    const QColor fill = mix(view.theme->text, view.theme->accent, 0.3);
    for (std::size_t share = 0; share < boxes.size(); ++share) {
        const QRectF box = boxes[share].adjusted(0, 0, -std::min(2.0, boxes[share].width() / 2), 0);
        const QString axis = shown(m_shares[share].first);
        drawRounded(painter, box, 3, fill);
        drawLabel(painter, box.adjusted(6, 0, 0, 0), Qt::AlignLeft,
                  firstThatFits({axis + " · " + shown(bytesText(m_shares[share].second)), axis}, Font::LabelStrong,
                                box.width() - 10),
                  Font::LabelStrong, inkOn(fill));
    }
}

Hit AxisSharesPicture::hitTest(const QPointF& point, const View& view) const
{
    const std::vector<QRectF> boxes = boxesIn(view.frame);
    for (std::size_t share = 0; share < boxes.size(); ++share) {
        if (boxes[share].contains(point))
            return {.lines = {shown(m_shares[share].first), shown(bytesText(m_shares[share].second))}};
    }
    return {};
}

} // namespace shardscope
