#pragma once

#include "core/model/memory.h"
#include "ui/charts/bar_chart.h"
#include "ui/widgets/table_view.h"

namespace shardscope {

/// A few large figures side by side.
class KeyFigures : public Picture {
public:
    struct Tile {
        QString label;
        QString value;
        QString detail;
    };

    explicit KeyFigures(QList<Tile> tiles);

    const QList<Tile>& tiles() const { return m_tiles; }
    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;

private:
    QList<Tile> m_tiles;
};

/// All that the Overview page shows of one strategy. It is made off the GUI thread.
struct ModelDigest {
    ModelDigest(std::shared_ptr<const Strategy> model, std::optional<DType> assumed);

    std::shared_ptr<const Strategy> strategy;
    Footprint footprint;
    std::shared_ptr<const KeyFigures> figures;
    /// A bar stands for this many ranks: one in a small job, else whole stages.
    Index ranksPerBar = 1;
    BarChart::Data memory;
    BarChart::Data meshes;
    BarChart::Data replicated;
    /// A parameter of each bar of `replicated`.
    std::vector<std::string> replicatedExamples;
    Rows parameters;
    Rows operators;
    Rows groups;
};

} // namespace shardscope
