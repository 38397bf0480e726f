#pragma once

#include "core/checkpoint/values.h"

#include <QImage>

namespace shardscope {

/// A tensor's real values in colour: blue below zero and orange above, or light to dark where all have one sign.
struct HeatMap {
    explicit HeatMap(const ValuePlane& plane);

    /// A pixel per sample. Values that are not finite are magenta.
    QImage image;
    /// "-0.5 (blue) to 0.5 (orange)"
    QString scale;
};

} // namespace shardscope
