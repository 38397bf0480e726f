#pragma once

#include "core/report/collective_list.h"
#include "core/report/graph_tables.h"
#include "ui/pictures/picture.h"

#include <set>

namespace shardscope {

/// Each kind of collective has one colour, in every list and chart.
QColor colourOfKind(std::string_view primitive);

/// A list of collectives under the headings of their scopes. The window and exports paint the same lines.
class CollectiveLines {
public:
    struct Line {
        std::size_t scope = 0;
        /// None for the scope's heading.
        std::optional<std::size_t> row;
    };
    using ScopeKey = std::pair<std::string, std::string>;

    /// A scope that is not in `open` has only its heading.
    CollectiveLines(CollectiveRows rows, std::vector<CollectiveScope> scopes, std::set<ScopeKey> open);

    static ScopeKey keyOf(const CollectiveScope& scope) { return {scope.title, scope.detail}; }

    const std::vector<CollectiveScope>& scopes() const { return m_scopes; }
    const std::vector<Line>& lines() const { return m_lines; }
    static int heightOf(const Line& line);
    /// All that the line shows.
    QStringList describe(const Line& line) const;
    void paint(QPainter& painter, const QRectF& box, const Line& line, bool selected, const Theme& theme) const;
    /// As many lines as fit. If they do not all fit, the scopes without the selected row are closed.
    void paintAll(QPainter& painter, const View& view, std::optional<std::size_t> selected) const;

private:
    void paintHeading(QPainter& painter, const QRectF& box, const CollectiveScope& scope, const Theme& theme) const;
    static void paintRow(QPainter& painter, const QRectF& box, const CollectiveRow& row, const Theme& theme);

    CollectiveRows m_rows;
    std::vector<CollectiveScope> m_scopes;
    std::set<ScopeKey> m_open;
    std::vector<Line> m_lines;
    /// All bars have one scale. This many bytes fill it.
    Total m_longestBar = 1;
};

/// One bar, divided by what a device receives along each axis.
class AxisSharesPicture : public Picture {
public:
    explicit AxisSharesPicture(const std::vector<CollectiveRow>& rows);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    std::vector<QRectF> boxesIn(const QRectF& frame) const;

    std::vector<std::pair<std::string, Total>> m_shares;
};

} // namespace shardscope
