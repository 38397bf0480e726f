#pragma once

#include "core/layout/sharding.h"
#include "core/report/model_outline.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// One block of a model, opened: its matrices cut into tiles, with one rank's tile solid and its units enlarged.
/// Items are indexes of parameters.
class BlockCard {
public:
    BlockCard(const ModelOutline& outline, const ModelOutline::Block& block, Rank rank);

    void paint(QPainter& painter, const QRectF& card, const View& view) const;
    Hit hitTest(const QPointF& point, const QRectF& card, const View& view) const;

private:
    struct Matrix {
        Index item = 0;
        QString name;
        QString fullName;
        /// Empty if it is unknown.
        QString shape;
        QString split;
        /// Without the optimizer's cuts, on a placeholder shape if need be.
        Sharding tiles;
        std::vector<Bands> bands;
        std::optional<Position> position;

        /// Whether the rank's rows can be listed by unit.
        bool enlarges() const;
    };
    struct Section {
        QString sentence;
        /// The sentence without its subject, for a narrow card.
        QString held;
        std::vector<Matrix> matrices;
    };
    /// The column of one matrix, with its two lines of heading.
    struct Cell {
        const Matrix* matrix;
        QRectF box;
        /// Empty unless the matrix is enlarged.
        QRectF enlarged;
    };
    struct Places {
        std::vector<std::pair<const Section*, QRectF>> sections;
        std::vector<Cell> cells;
        Index hidden = 0;
    };

    Places placesIn(const QRectF& card, std::optional<Index> selected) const;
    /// Returns the rank's tile.
    static QRectF paintMatrix(QPainter& painter, const Matrix& matrix, const QRectF& box, const View& view);
    static void paintEnlarged(QPainter& painter, const Matrix& matrix, const QRectF& tile, const QRectF& box,
                              const Theme& theme);

    QString m_title;
    QString m_rest;
    std::vector<Section> m_sections;
};

} // namespace shardscope
