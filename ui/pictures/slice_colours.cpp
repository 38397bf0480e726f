#include "ui/pictures/slice_colours.h"

#include "ui/theme.h"

#include <array>

namespace shardscope {
namespace {

constexpr std::array<QRgb, 8> hues{0x4c86d6, 0xee9a3c, 0x4dbb9a, 0x963c7c, 0xe9d85c, 0x4a3fa6, 0x7cc8f0, 0x8f5a2a};
constexpr Index shades = 16;

QRgb shade(Index hue, Index step)
{
    static const auto table = [] {
        std::array<QRgb, hues.size() * shades> colours{};
        for (std::size_t at = 0; at < colours.size(); ++at)
            colours[at] =
                mix(hues[at / shades], Qt::white, 0.56 * static_cast<double>(at % shades) / (shades - 1)).rgb();
        return colours;
    }();
    return table[hue * shades + step];
}

Index hueCount(Index slices, Index tiles)
{
    constexpr Index most = hues.size();
    if (tiles > 1 && tiles <= most)
        return tiles;
    for (Index count = most; count >= 4; --count) {
        if (slices % count == 0)
            return count;
    }
    return std::min(slices, most);
}

} // namespace

QColor hueColour(Index hue)
{
    return hues[hue % hues.size()];
}

QColor wholeColour()
{
    return {0x9aa7c0};
}

SliceColours::SliceColours(const Layout& layout)
    : m_slices(layout.sliceCount())
{
    Index tiles = 1;
    for (const bool byOptimizer : {false, true}) {
        tiles = groupSize(m_axes);
        for (const Cuts& cuts : layout.dims()) {
            for (const Cut& cut : cuts) {
                if (cut.byOptimizer == byOptimizer)
                    m_axes.push_back(cut.axis);
            }
        }
    }
    m_hues = hueCount(m_slices, tiles);
}

QRgb SliceColours::at(Position position) const
{
    if (m_slices == 1)
        return wholeColour().rgb();
    Index index = 0;
    for (const SubAxis& axis : m_axes)
        index = index * axis.size + axis.coordinateAt(position);
    const Index perHue = ceilDiv(m_slices, m_hues);
    return shade(index / perHue, perHue == 1 ? 0 : index % perHue * (shades - 1) / (perHue - 1));
}

} // namespace shardscope
