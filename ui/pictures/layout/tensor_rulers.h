#pragma once

#include "ui/pictures/coloured_tensor.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// The room that paintRulers() needs around the tensor.
QMarginsF rulerMargins(const ColouredTensor& tensor);

/// Names the plane's dimensions, numbers the edges between slices, and brackets the pieces of each first cut.
void paintRulers(QPainter& painter, const ColouredTensor& tensor, const Placement& placed, const Theme& theme);

} // namespace shardscope
