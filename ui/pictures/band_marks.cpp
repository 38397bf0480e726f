#include "ui/pictures/band_marks.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"
#include "ui/theme.h"
#include <algorithm>

namespace shardscope {

QString stripeText(const Stripe& stripe)
{
    return QString("%1 %2 %3")
        .arg(shown(labelOf(stripe.unit)), shown(nounOf(stripe.unit)), QString::number(stripe.number))
        .simplified();
}

double lightnessOf(Unit unit)
{
    return unit == Unit::Key ? 0.4 : unit == Unit::Value ? 0.65 : unit == Unit::Up ? 0.55 : 0;
}

void paintBands(QPainter& painter, const Bands& bands, Qt::Orientation along, const QRectF& whole,
                const QRectF& visible, bool labelled)
{
    if (!bands.hasUnits() || visible.isEmpty())
        return;
    const bool down = along == Qt::Vertical;
    const double origin = down ? whole.top() : whole.left();
    const double scale = (down ? whole.height() : whole.width()) / static_cast<double>(bands.length());
    const auto pixels = [&](Index rows) { return scale * static_cast<double>(rows); };
    const auto runOf = [&](const Band& band) { return band.count / bands.groups * band.width; };
    if (pixels(bands.length() / bands.groups) < 4 * static_cast<double>(bands.bands.size()))
        return;

    const double end = down ? visible.bottom() : visible.right();
    for (Index place =
             std::max<Index>(0, static_cast<Index>(((down ? visible.top() : visible.left()) - origin) / scale));
         place < bands.length() && origin + pixels(place) < end;) {
        Stripe stripe = bands.stripeAt(place);
        const Band& band = *std::ranges::find(bands.bands, stripe.unit, &Band::unit);
        QString text = stripeText(stripe);
        if (pixels(band.width) < 5) {
            const Index first =
                stripe.range.begin - stripe.number * band.repeats % (band.count / bands.groups) * band.width;
            stripe.range = {first, std::max(place + 1, first + runOf(band))};
            text = shown(labelOf(stripe.unit));
        }
        const double from = origin + pixels(stripe.range.begin);
        const QRectF box = visible
                           & (down ? QRectF(whole.left(), from, whole.width(), pixels(stripe.range.length()))
                                   : QRectF(from, whole.top(), pixels(stripe.range.length()), whole.height()));
        if (const double lightness = lightnessOf(stripe.unit); lightness > 0)
            painter.fillRect(box, QColor(255, 255, 255, qRound(255 * lightness)));
        if (stripe.range.begin > 0)
            painter.fillRect(QRectF(box.topLeft() - (down ? QPointF(0, 1) : QPointF(1, 0)),
                                    down ? QSizeF(box.width(), 1) : QSizeF(1, box.height())),
                             QColor(255, 255, 255, 110));
        const QString fitting = labelled && box.height() >= 14 ? firstThatFits({text, QString::number(stripe.number)},
                                                                               Font::Small, box.width() - 14)
                                                               : QString();
        if (!fitting.isEmpty() && !text.isEmpty()) {
            const QRectF chip(box.left() + 3, down ? box.center().y() - 6 : box.top() + 3,
                              textWidth(fitting, Font::Small) + 8, 12);
            painter.fillRect(chip, QColor(255, 255, 255, 190));
            drawLabel(painter, chip, Qt::AlignHCenter, fitting, Font::Small, lightTheme().text);
        }
        place = stripe.range.end;
    }
}

} // namespace shardscope
