#pragma once

#include "core/base/progress.h"
#include "ui/pictures/coloured_tensor.h"

namespace shardscope {

/// Adds colours up to give their mean.
class ColourMean {
public:
    void add(QRgb colour)
    {
        m_red += qRed(colour);
        m_green += qGreen(colour);
        m_blue += qBlue(colour);
        ++m_count;
    }
    bool empty() const { return m_count == 0; }
    QRgb value() const { return qRgb(m_red / m_count, m_green / m_count, m_blue / m_count); }

private:
    int m_red = 0;
    int m_green = 0;
    int m_blue = 0;
    int m_count = 0;
};

/// Per slice of `held`, the mean colour of its part of the tensor: what a device shows when it is a single pixel.
/// Data from one place keeps its hue, and the more places a slice mixes, the greyer it is.
std::vector<QRgb> heldColours(const Sharding& held, const ColouredTensor& tensor, const Progress& progress);

} // namespace shardscope
