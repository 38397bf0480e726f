#pragma once

#include "core/family/bands.h"
#include <QPainter>

namespace shardscope {

/// "q head 40", "gate 16000" or "expert 3"
QString stripeText(const Stripe& stripe);
/// How much lighter than its slice a unit is drawn, from 0 to 1, so that q, k and v differ.
double lightnessOf(Unit unit);

/// Marks the units of one dimension on a tensor that is already painted in `whole`. Units that are too thin are drawn
/// as the runs of their bands, and those only if they can be seen. With `labelled`, the marks form a strip along the
/// leading edge.
void paintBands(QPainter& painter, const Bands& bands, Qt::Orientation along, const QRectF& whole,
                const QRectF& visible, bool labelled);

} // namespace shardscope
