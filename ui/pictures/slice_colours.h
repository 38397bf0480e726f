#pragma once

#include "core/layout/layout.h"

#include <QColor>

namespace shardscope {

/// One of eight hues that stay apart for colour-blind readers; neighbours differ most. The same in both themes.
QColor hueColour(Index hue);

/// The colour of data that is not split.
QColor wholeColour();

/// Gives each slice of a layout its colour. Slices beyond eight, and the optimizer's pieces of one tile, are shades.
class SliceColours {
public:
    explicit SliceColours(const Layout& layout);

    QRgb at(Position position) const;

private:
    /// Major first, with the optimizer's last.
    std::vector<SubAxis> m_axes;
    Index m_slices = 1;
    Index m_hues = 1;
};

} // namespace shardscope
