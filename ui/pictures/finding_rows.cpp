#include "ui/pictures/finding_rows.h"

#include "core/report/finding_text.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <QFontMetricsF>

#include <algorithm>

namespace shardscope {
namespace {

constexpr double markRoom = 24;

} // namespace

double FindingRow::height(double width) const
{
    return 31 + wrappedHeight(message, Font::Label, width - markRoom)
           + (remedy.isEmpty() ? 0 : 3 + wrappedHeight(remedy, Font::Label, width - markRoom));
}

void FindingRow::paint(QPainter& painter, const QPointF& corner, double width, const Theme& theme) const
{
    // The shape tells the severity as well as the colour: a ring, a dot or a square.
    const QRectF mark(corner + QPointF(8, 10), QSizeF(9, 9));
    if (severity == Severity::Error)
        drawRounded(painter, mark, 1.5, theme.error);
    else if (severity == Severity::Warning)
        drawDot(painter, mark.center(), 4.5, QColor(0xee9a3a));
    else
        drawRounded(painter, mark.adjusted(0.5, 0.5, -0.5, -0.5), 4.5, Qt::NoBrush, QPen(theme.muted, 1.4));
    QRectF line(corner + QPointF(markRoom, 5), QSizeF(width - markRoom, 19));
    drawLabel(painter, line, Qt::AlignLeft,
              QFontMetricsF(fontOf(Font::Strong)).elidedText(title, Qt::ElideMiddle, line.width()), Font::Strong,
              theme.text);
    drawWrapped(painter, line.translated(0, 21), Qt::AlignLeft, message, Font::Label, theme.muted);
    line.translate(0, 24 + wrappedHeight(message, Font::Label, line.width()));
    drawWrapped(painter, line, Qt::AlignLeft, remedy, Font::Label, theme.text);
}

QString titleOf(const Finding& finding)
{
    if (finding.parameters.empty())
        return shown(finding.code);
    const auto others = finding.parameters.size() - 1;
    return shown(finding.parameters.front()) + (others > 0 ? QString(" +%1").arg(others) : "");
}

Drawing drawingOf(std::shared_ptr<const std::vector<Finding>> findings, const std::string& tensor)
{
    return {[findings = std::move(findings), tensor](QPainter& painter, const View& view) {
        QRectF room = view.frame;
        Index hidden = 0;
        for (const Finding& finding : *findings) {
            if (!tensor.empty() && std::ranges::count(finding.parameters, tensor) == 0)
                continue;
            const FindingRow row = hidden > 0 ? FindingRow()
                                              : FindingRow{finding.severity, titleOf(finding),
                                                           shown(asSentence(finding.message)), shown(finding.remedy)};
            if (hidden > 0 || row.height(room.width()) > room.height() - 14) {
                ++hidden;
                continue;
            }
            row.paint(painter, room.topLeft(), room.width(), *view.theme);
            room.setTop(room.top() + row.height(room.width()));
        }
        if (hidden > 0 || room == view.frame)
            drawLabel(painter, {room.left() + markRoom, room.top(), room.width(), 18}, Qt::AlignLeft,
                      hidden > 0 ? QString("… and %1 more").arg(hidden) : "None are listed.", Font::Label,
                      view.theme->muted);
    }};
}

} // namespace shardscope
