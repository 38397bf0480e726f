#pragma once

#include "core/layout/layout.h"
#include "core/plan/terms.h"
#include "ui/theme.h"

#include <QPainter>

namespace shardscope {

// What is drawn on the cells of a small tensor, and on sums.

/// The font size in pixels for numbers up to `largest`. It is 0 if they cannot be read in such a cell.
int numberSize(const QSizeF& cell, Index largest);
void drawNumber(QPainter& painter, const QRectF& cell, Index number, int size, const QColor& ink);

/// What the numbers in the cells of a tensor with this layout are, for a legend.
QString numbersText(const Layout& layout);

/// One term has its own hue, and a sum of several is grey.
QColor colourOfTerms(const Terms& terms);
/// Fills the box in that colour. A sum of several terms gets a stripe along the bottom for each of them.
/// Returns the part above the stripes.
QRectF paintTerms(QPainter& painter, const QRectF& box, const Terms& terms);

/// The width that paintTermChips() takes of so much room.
double termChipsWidth(const Terms& terms, double room);
/// A numbered square for each term that is held, and an empty one for the others. If those do not fit, it writes "2/8".
void paintTermChips(QPainter& painter, const QRectF& room, Qt::Alignment alignment, const Terms& terms,
                    const Theme& theme);

} // namespace shardscope
