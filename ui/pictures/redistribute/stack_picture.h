#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/redistribute/drawn_plan.h"
#include "ui/pictures/redistribute/rank_trace.h"

#include <set>

namespace shardscope {

/// The transform stack: a column per step, a row per rank, and in bold what the traced rank depends on.
/// With many ranks only those it depends on have rows, several to a row if need be. Items are the plan's ranks.
class StackPicture : public Picture {
public:
    StackPicture(std::shared_ptr<const DrawnPlan> plan, std::shared_ptr<const RankTrace> trace);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

    QStringList describeSelection(const View& view) const override;
    /// With this height, up to eight rows have their names.
    int leastHeight() const;
    Index rowCount() const { return ceilDiv(std::ssize(m_ranks), m_ranksPerRow); }

private:
    struct Geometry;
    struct Link {
        bool depended = false;
        Index from = 0;
        Index to = 0;

        auto operator<=>(const Link&) const = default;
    };

    std::optional<Index> rowOf(Rank rank) const;
    QString rowName(Index row) const;
    QColor rowColour(Index row, const Theme& theme) const;
    QStringList headingOf(std::size_t column) const;
    void paintHeadings(QPainter& painter, const Geometry& geometry, const View& view) const;
    /// For columns that are too narrow for names: steps of one kind share a name, or else each has a short one.
    void paintNarrowHeadings(QPainter& painter, const Geometry& geometry, const View& view) const;
    void paintRows(QPainter& painter, const Geometry& geometry, const View& view) const;

    std::shared_ptr<const DrawnPlan> m_plan;
    std::shared_ptr<const RankTrace> m_trace;
    std::vector<Rank> m_ranks;
    Index m_ranksPerRow = 1;
    /// Per step, between rows; the bold ones come last.
    std::vector<std::set<Link>> m_links;
    /// Per column.
    std::vector<std::set<Index>> m_dependedRows;
};

} // namespace shardscope
