#include "ui/pictures/files/file_marks.h"

#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"

namespace shardscope {

QColor fileColour(std::optional<Rank> rank, Index number)
{
    return hueColour(rank.value_or(std::max<Index>(number, 0)));
}

void paintMissing(QPainter& painter, const QRectF& box, const Theme& theme)
{
    // Stripes would not show in a thin box.
    if (std::min(box.width(), box.height()) < 8)
        return painter.fillRect(box, theme.error);
    painter.fillRect(box, mix(theme.panel, theme.error, 0.13));
    // Lines, since not every export has patterns.
    constexpr double step = 9;
    QList<QLineF> lines;
    for (int stripe = 1; stripe * step < box.width() + box.height(); ++stripe) {
        const double reach = stripe * step;
        lines.append({box.left() + std::max(0.0, reach - box.height()), box.top() + std::min(reach, box.height()),
                      box.left() + std::min(reach, box.width()), box.top() + std::max(0.0, reach - box.width())});
    }
    const SavedPainter saved(painter);
    painter.setPen(QPen(mix(theme.panel, theme.error, 0.36), 1));
    painter.drawLines(lines);
}

} // namespace shardscope
