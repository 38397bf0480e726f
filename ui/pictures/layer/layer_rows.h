#pragma once

#include "ui/pictures/layer/drawn_layer.h"

namespace shardscope {

/// Where the parts of the Layer picture go. Each block is a row of steps, with the tensors between them.
class LayerRows {
public:
    struct Piece {
        enum class Kind : std::uint8_t { Step, Input, Result, Weight, Beside };

        Kind kind = Kind::Step;
        Index step = 0;
        /// The two lines of its words.
        QString text;
        QString detail;
        /// All that it needs, words included.
        double width = 0;
        /// For a piece above the row, the place among the row's pieces of the step that it feeds.
        std::size_t feeds = 0;
        /// Of its frame or its glyph.
        QRectF box;
    };

    struct Row {
        /// A strip is low, and has no pieces above it.
        enum class Kind : std::uint8_t { Block, Weights, Repeated };

        Kind kind = Kind::Block;
        QString title;
        std::vector<Piece> pieces;
        std::vector<Piece> above;
        QRectF box;
    };

    explicit LayerRows(const DrawnLayer& layer);

    /// The rows, placed in a frame that the painter enlarges by scaleIn().
    std::vector<Row> placedIn(const QSizeF& frame) const;
    double scaleIn(const QSizeF& frame) const;

private:
    std::vector<Row> m_rows;
    QSizeF m_least;
};

} // namespace shardscope
