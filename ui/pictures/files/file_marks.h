#pragma once

#include "core/base/sizes.h"
#include "ui/theme.h"

#include <QPainter>

namespace shardscope {

/// The colour of a rank's files. A file without a rank goes by its number.
QColor fileColour(std::optional<Rank> rank, Index number);

/// Red stripes, for what is missing.
void paintMissing(QPainter& painter, const QRectF& box, const Theme& theme);

} // namespace shardscope
