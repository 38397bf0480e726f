#include "ui/pictures/picture.h"

#include <algorithm>

namespace shardscope {

Placement place(const QRectF& area, const QSizeF& size, const View& view)
{
    const QSizeF zoomed = size * view.zoom;
    const auto offset = [](double room, double length, double centre) {
        return length <= room ? (room - length) / 2 : std::clamp(room / 2 - centre * length, room - length, 0.0);
    };
    const QPointF corner(offset(area.width(), zoomed.width(), view.centre.x()),
                         offset(area.height(), zoomed.height(), view.centre.y()));
    return {area, QRectF(area.topLeft() + corner, zoomed)};
}

QStringList Picture::describeSelection(const View& view) const
{
    // When the picture is zoomed, the item may lie outside the frame.
    View whole = view;
    whole.zoom = 1;
    const std::optional<QRectF> box = view.selected ? locate(*view.selected, whole) : std::nullopt;
    return hitTest(box.value_or(view.frame).center(), whole).lines;
}

} // namespace shardscope
