#pragma once

#include "core/base/finding.h"
#include "ui/pictures/picture.h"

#include <functional>

namespace shardscope {

/// A page as it goes on a slide: a title, its pictures and a legend, with no window around them.
struct Figure {
    struct Part {
        QString title;
        QString note;
        /// Within the room between the title and the legend, from 0 to 1 each way.
        QRectF place{0, 0, 1, 1};
        /// Called on any thread.
        std::function<void(QPainter&, const View&)> paint;
    };

    struct Key {
        enum class Mark { Blocks, Swatch, Outline, Dashes, Stripes, Badge, Line };

        Mark mark = Mark::Swatch;
        QString text;
        /// For a swatch.
        QColor colour;
    };

    QString title;
    QString subtitle;
    QList<Part> parts;
    QList<Key> legend;
    QString caption;
    double time = 0;
    /// How many steps it can be played for.
    int steps = 0;
    /// Why there is nothing to show.
    std::optional<Finding> failure;
    /// What is wrong with that which is shown.
    std::optional<Finding> error;
};

/// Type grows with the size: a figure is laid out about `logicalWidth` wide and then scaled.
void paintFigure(QPainter& painter, const Figure& figure, const QSizeF& size, const Theme& theme,
                 double logicalWidth = 1200);

} // namespace shardscope
