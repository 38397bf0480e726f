#pragma once

#include "ui/theme.h"

#include "core/base/sizes.h"
#include <QPainter>
#include <QPainterPath>

#include <map>

namespace shardscope {

/// Restores the painter when it goes.
class SavedPainter {
public:
    explicit SavedPainter(QPainter& painter)
        : m_painter(painter)
    {
        painter.save();
    }
    ~SavedPainter() { m_painter.restore(); }
    SavedPainter(const SavedPainter&) = delete;
    SavedPainter& operator=(const SavedPainter&) = delete;

private:
    QPainter& m_painter;
};

/// Fills many boxes that do not overlap. A vector file repeats the painter's whole state at each change of colour, so
/// there the boxes are kept until this object goes, and are then drawn colour by colour. Neighbours in a row become
/// one.
class TileFills {
public:
    explicit TileFills(QPainter& painter);
    ~TileFills();
    TileFills(const TileFills&) = delete;
    TileFills& operator=(const TileFills&) = delete;

    void add(const QRectF& box, QRgb colour);

private:
    QPainter& m_painter;
    bool m_fillsAtOnce;
    std::map<QRgb, QList<QRectF>> m_boxes;
};

double textWidth(const QString& text, Font font);
/// One line, centred vertically and elided where it is too wide.
void drawLabel(QPainter& painter, const QRectF& box, Qt::Alignment alignment, const QString& text, Font font,
               const QColor& colour);
/// The first of the texts that fits the width, or nothing.
QString firstThatFits(const QStringList& texts, Font font, double width);
double wrappedHeight(const QString& text, Font font, double width);
void drawWrapped(QPainter& painter, const QRectF& box, Qt::Alignment alignment, const QString& text, Font font,
                 const QColor& colour);

/// These antialias. Plain fills should not: it makes them four times slower and leaves seams.
void drawRounded(QPainter& painter, const QRectF& box, double radius, const QBrush& fill,
                 const QPen& outline = Qt::NoPen);
/// A rounded box whose edges run through the middles of pixels. It is quicker to draw than drawRounded().
void drawCard(QPainter& painter, const QRectF& box, const QColor& fill, const QColor& outline);
void drawLine(QPainter& painter, const QLineF& line, const QPen& pen);
void drawDot(QPainter& painter, const QPointF& centre, double radius, const QColor& colour);
/// One line that reads upwards, in the middle of the box.
void drawUpwards(QPainter& painter, const QRectF& box, const QString& text, Font font, const QColor& colour);
/// A curve with an arrowhead at its end.
void drawArrow(QPainter& painter, const QPainterPath& path, const QColor& colour, double width);
/// A pill with its right edge's middle at `right`. Returns its width.
double drawBadge(QPainter& painter, const QPointF& right, const QString& text, const QColor& fill, const QColor& ink);
/// A bracket from the top to the bottom of a pipeline stage, with the stage's name if that fits. It is 26 wide.
void paintStageBracket(QPainter& painter, double left, std::pair<double, double> span, Index stage, bool selected,
                       const Theme& theme);
/// Marks addends of a partial sum.
void drawStripes(QPainter& painter, const QRectF& box);

/// Rises smoothly from 0 to 1 while `progress` goes from `begin` to `end`.
double phase(double progress, double begin, double end);

/// Dark or white, whichever is easier to read on this colour.
QColor inkOn(const QColor& fill);

/// The largest box of this width-to-height ratio in the middle of `area`.
QRectF fitted(const QRectF& area, double aspect);
/// The same, but the ratio may be off by up to `give` to fill the area. Drawn shapes are clamped anyway.
QRectF stretched(const QRectF& area, double aspect, double give);
/// Grows a box that is too thin to see.
QRectF atLeast(QRectF box, double side);

} // namespace shardscope
