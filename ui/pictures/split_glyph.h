#pragma once

#include "core/layout/layout.h"

#include <QPainter>

namespace shardscope {

/// A layout at the size of a letter: columns for the cuts of its last dimension, rows for all others.
void paintSplitGlyph(QPainter& painter, const QRectF& box, const Layout& layout, bool transposed = false);

} // namespace shardscope
