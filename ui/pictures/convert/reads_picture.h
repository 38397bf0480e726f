#pragma once

#include "core/pairing/needs.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// A heat map of what each target rank, a row, reads from each source rank, a column. Its items are target ranks.
class ReadsPicture : public Picture {
public:
    ReadsPicture(const Comparison& comparison, const Measure& measure, ReadMatrix matrix);

    /// The same with a mark on the source ranks that MindSpore asks for on behalf of the selected rank.
    std::shared_ptr<const ReadsPicture> marking(std::span<const Rank> asked) const;
    /// What a cell stands for.
    QString note() const;

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    double deepestZoom(const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    /// One side's ranks, along one edge.
    struct Edge {
        Index ranks = 1;
        Index perStage = 1;
        Index perCell = 1;
        Index cells = 1;

        QString cellText(Index cell) const;
    };

    double amountAt(Index row, Index column) const { return (*m_amounts)[row * m_source.cells + column]; }
    /// Whether MindSpore asks for a file of this cell, although the selected rank needs nothing from it.
    bool hasDot(Index row, Index column, const View& view) const;
    QColor colourOf(double amount, const Theme& theme) const;
    void paintCells(QPainter& painter, const Placement& where, const View& view) const;
    void paintEdge(QPainter& painter, const Placement& where, const Theme& theme, Qt::Orientation orientation) const;
    void paintScale(QPainter& painter, const View& view) const;

    Edge m_source;
    Edge m_target;
    Measure m_measure;
    bool m_sampled;
    std::shared_ptr<const std::vector<double>> m_amounts;
    double m_highest;
    std::vector<bool> m_asked;
};

} // namespace shardscope
