#pragma once

#include "core/graph/graph_model.h"
#include "ui/pictures/graph/arrangement.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// "(2,1)(1,4)": a strategy where there is little room.
QString briefStrategy(const ShardStrategy& strategy);
/// An outline as boxes and arrows. Its items are the nodes, then the links, the frames, and the closed cells' handles.
class GraphPicture : public Picture {
public:
    struct Item {
        enum class Kind { Node, Link, Frame, Handle };

        Kind kind = Kind::Node;
        /// Into the outline's list of that kind; a handle has its node's.
        std::size_t index = 0;
    };

    GraphPicture(std::shared_ptr<const GraphModel> model, const OutlineView& view);

    const Outline& outline() const { return m_outline; }
    Item itemAt(Index number) const;
    Index numberOf(Item item) const;
    /// Pixels per unit of the arrangement; at 1 text has its normal size.
    double scaleAt(const View& view) const;

    /// A small graph that is tall and narrow can be drawn larger in two columns. This is the height in the arrangement
    /// at which the second column begins, if that gains much.
    std::optional<double> foldIn(const View& view) const;
    void paintFolded(QPainter& painter, const View& view, double fold) const;

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    double deepestZoom(const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    struct Card {
        QString title;
        QString detail;
        /// Null where the layout is unknown.
        const Layout* glyph = nullptr;
        /// Every operator that uses the matrix transposes it first, so it is drawn that way.
        bool transposed = false;
    };

    Card cardOf(const Outline::Node& node) const;
    Card operatorCard(const Outline::Node& node) const;
    Card communicationCard(const Outline::Node& node) const;
    QStringList describe(const Outline::Node& node) const;
    QTransform transformOf(const View& view) const;
    double foldedScale(const View& view, double fold) const;
    void paintHeading(QPainter& painter, std::size_t frame, const View& view) const;
    QString stageNote(OperatorId id) const;
    std::vector<std::size_t> linksBetween(double top, double bottom) const;
    void paintLink(QPainter& painter, std::size_t link, const View& view, const QRectF& visible) const;
    void paintNode(QPainter& painter, std::size_t node, const View& view, bool detailed) const;

    std::shared_ptr<const GraphModel> m_model;
    Outline m_outline;
    std::vector<Card> m_cards;
    std::vector<QString> m_frameTitles;
    GraphGeometry m_arrangement;
    /// The top and the bottom of each link, by which nearly all are passed over in a long graph.
    std::vector<std::pair<double, double>> m_linkSpans;
    Total m_mostReceived = 1;
};

} // namespace shardscope
