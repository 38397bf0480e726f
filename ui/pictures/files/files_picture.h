#pragma once

#include "core/model/file_map.h"
#include "ui/pictures/picture.h"

#include <deque>

namespace shardscope {

/// A row for each file, with a box for each part of a tensor that is as wide as its bytes. Among many files,
/// neighbours with equal contents share a row. Among few, each goes on over several rows. The items are the map's
/// tensors.
class FilesPicture : public Picture {
public:
    /// It shows the tensors of one of the map's kinds.
    FilesPicture(std::shared_ptr<const FileMap> map, Index kind);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    double deepestZoom(const View& view) const override;
    std::optional<QRectF> locate(Index tensor, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& step, const View& view) const override;

    Index rowCount() const { return std::ssize(m_rows); }

private:
    struct Box : FileMap::Box {
        /// The bytes of the row's boxes before it.
        double begin = 0;
        /// It is less than `bytes` if the box goes on in another row.
        double length = 0;
        /// The number of its layer, or -1.
        Index layer = -1;

        double end() const { return begin + length; }
    };

    struct Contents {
        std::vector<Box> boxes;
        /// The runs of boxes that have a flaw, in bytes.
        std::vector<std::pair<double, double>> flawed;

        void append(Box box);
        double length() const { return boxes.empty() ? 0 : boxes.back().end(); }
    };

    struct Row {
        /// A range of the map's files.
        Range files;
        const Contents* contents = nullptr;
        bool isMissing = false;
        QString label;
        QString detail;
        /// Whether it continues the row before it.
        bool goesOn = false;
    };

    void takeContents(Index kind);
    void takeRows();
    void wrapRows();
    QColor colourOf(const Row& row) const;
    /// The part of a row that has its boxes, at the width of the longest row.
    QRectF barOf(Index row, const QRectF& content) const;
    QRectF boxIn(const QRectF& bar, double begin, double end) const;
    const Box* boxAt(const Row& row, const QRectF& bar, double x) const;

    void paintRow(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area, const View& view) const;
    void paintFlaws(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area, const Theme& theme) const;
    void paintNames(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area, const Theme& theme) const;
    void paintLayers(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area,
                     const Theme& theme) const;
    void paintOutlines(QPainter& painter, const Placement& placed, Index tensor, const QPen& pen) const;
    void paintLabels(QPainter& painter, const Placement& placed, const View& view) const;

    std::shared_ptr<const FileMap> m_map;
    /// The map's contents, and then those of wrapped rows. Rows point into it.
    std::deque<Contents> m_contents;
    std::vector<Row> m_rows;
    /// For each tensor, its rows and its boxes there.
    std::vector<std::vector<std::pair<Index, const Box*>>> m_places;
    double m_longest = 1;
};

} // namespace shardscope
