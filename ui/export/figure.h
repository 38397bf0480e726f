#pragma once

#include "core/base/finding.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// A page as it goes on a slide: a title, its pictures and a legend, with no window around them.
struct Figure {
    /// One panel.
    struct Part {
        /// What slides and the command line call it: "devices".
        QString name;
        QString title;
        QString note;
        /// Within the room between the title and the legend, from 0 to 1 each way. If it is empty, the panel is shown
        /// only on request.
        QRectF place{0, 0, 1, 1};
        Drawing drawing;
        /// How much its type is enlarged.
        double scale = 1;
        /// If it differs from the figure's.
        std::optional<double> time;
    };

    struct Key {
        enum class Mark { None, Blocks, Swatch, Outline, Dashes, Stripes, Badge, Line };

        Mark mark = Mark::Swatch;
        QString text;
        /// For a swatch.
        QColor colour;
        /// The key is left out with this panel. Empty if it belongs to all.
        QString panel;
        /// It explains the numbers in cells, and is left out where no panel has room for those.
        bool needsNumbers = false;
    };

    /// One of the answers to a question.
    struct Choice {
        QString text;
        QString why;
        bool isRight = false;
    };

    /// How the main panel's animation is put into a still.
    enum class Still { EndShowsAll, OneAboveTheOther, SideBySide };

    QString title;
    QString subtitle;
    QList<Part> parts;
    /// Panels of earlier releases. Asking for one is no error, and shows nothing.
    QStringList removedPanels;
    /// The name of the panel that matters most.
    QString main;
    /// The viewpoint's mark, if the page has found it.
    std::string mark;
    QList<Key> legend;
    QString caption;
    /// In the lower right corner.
    QString footer;
    double time = 0;
    /// How many steps it can be played for.
    int steps = 0;
    Still still = Still::EndShowsAll;
    /// Only the pictures are drawn, with no words or frames around them. An error is still named.
    bool bare = false;
    /// Why there is nothing to show.
    std::optional<Finding> failure;
    /// What is wrong with that which is shown.
    std::optional<Finding> error;
    /// A web page offers these as buttons, in place of the panels.
    QList<Choice> choices;
    /// Empty unless the figure is a question. It returns whether it has used the key.
    std::function<bool(int key)> pressKey;

    /// Null if there is none.
    const Part* part(const QString& name) const;
    const std::optional<Finding>& trouble() const { return failure ? failure : error; }
};

/// Type grows with the size: a figure is laid out at least this large, and then scaled.
inline constexpr QSizeF usualSheet(1200, 675);

/// A figure without panels is its title and caption, in large type.
void paintFigure(QPainter& painter, const Figure& figure, const QSizeF& size, const Theme& theme,
                 const QSizeF& sheet = usualSheet);

/// The panel at a point of the painted figure, or null, and what it has there.
std::pair<const Figure::Part*, Hit> hitFigure(const Figure& figure, const QPointF& point, const QSizeF& size,
                                              const QSizeF& sheet);

} // namespace shardscope
