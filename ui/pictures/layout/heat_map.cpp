#include "ui/pictures/layout/heat_map.h"

#include "ui/theme.h"

#include <algorithm>
#include <cmath>

namespace shardscope {

HeatMap::HeatMap(const ValuePlane& plane)
    : image(static_cast<int>(plane.columns), static_cast<int>(plane.rows), QImage::Format_RGB32)
{
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (const double value : plane.values) {
        low = std::isfinite(value) ? std::min(low, value) : low;
        high = std::isfinite(value) ? std::max(high, value) : high;
    }
    const bool signedValues = low < 0 && high > 0;
    const auto colourOf = [&](double value) {
        const QColor paper(0xf3f5f9);
        const QColor blue(0x1d4f9c);
        if (!std::isfinite(value))
            return QColor(Qt::magenta);
        if (signedValues)
            return mix(paper, value < 0 ? blue : QColor(0xd0700c), std::abs(value) / std::max(-low, high));
        return mix(paper, blue, high > low ? (value - low) / (high - low) : 0);
    };
    for (int row = 0; row < image.height(); ++row) {
        for (int column = 0; column < image.width(); ++column)
            image.setPixelColor(column, row, colourOf(plane.values[row * plane.columns + column]));
    }
    scale = low > high
                ? "NaN to NaN: no value is finite"
                : QString(signedValues ? "%1 (blue) to %2 (orange)" : "%1 (light) to %2 (dark)").arg(low).arg(high);
}

} // namespace shardscope
