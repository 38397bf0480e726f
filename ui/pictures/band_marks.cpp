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
    if (unit == Unit::Key)
        return 0.4;
    if (unit == Unit::Value)
        return 0.65;
    if (unit == Unit::Up)
        return 0.55;
    return 0;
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
    if (pixels(bands.bands.size() > 1 ? bands.length() / bands.groups : bands.bands.front().width)
        < 5 * static_cast<double>(bands.bands.size()))
        return;

    const double end = down ? visible.bottom() : visible.right();
    for (Index place =
             std::max<Index>(0, static_cast<Index>(((down ? visible.top() : visible.left()) - origin) / scale));
         place < bands.length() && origin + pixels(place) < end;) {
        Stripe stripe = bands.stripeAt(place);
        const Band& band = *std::ranges::find(bands.bands, stripe.unit, &Band::unit);
        QString numbers = QString::number(stripe.number);
        if (pixels(band.width) < (labelled ? (down ? 14 : 26) : 5)
            && (bands.bands.size() > 1 || pixels(band.width) < 5)) {
            const Index each = band.count / bands.groups;
            const Index first = stripe.range.begin - stripe.number * band.repeats % each * band.width;
            stripe.range = {first, std::max(place + 1, first + runOf(band))};
            numbers =
                each == 1
                    ? numbers
                    : QString("%1–%2").arg(stripe.number / each * each).arg((stripe.number / each + 1) * each - 1);
        }
        const double from = origin + pixels(stripe.range.begin);
        const QRectF box = visible
                           & (down ? QRectF(whole.left(), from, whole.width(), pixels(stripe.range.length()))
                                   : QRectF(from, whole.top(), pixels(stripe.range.length()), whole.height()));
        // Where slices have shades of their own, the units get a grey strip instead.
        const QRectF strip(box.topLeft(),
                           down ? QSizeF(std::min(66.0, 0.3 * box.width()), box.height()) : QSizeF(box.width(), 17));
        const QColor grey = mix(QColor(0x39425a), Qt::white, 1.3 * lightnessOf(stripe.unit));
        painter.fillRect(labelled ? strip : box,
                         labelled ? grey : QColor(255, 255, 255, qRound(255 * lightnessOf(stripe.unit))));
        if (stripe.range.begin > 0)
            painter.fillRect(QRectF(box.topLeft() - (down ? QPointF(0, 1) : QPointF(1, 0)),
                                    down ? QSizeF((labelled ? strip : box).width(), 1)
                                         : QSizeF(1, (labelled ? strip : box).height())),
                             QColor(255, 255, 255, 110));
        const QString label = shown(labelOf(stripe.unit).empty() ? nounOf(stripe.unit) : labelOf(stripe.unit));
        if (labelled && strip.height() >= 12)
            drawLabel(painter, strip, Qt::AlignHCenter,
                      firstThatFits({label + ' ' + numbers, bands.bands.size() > 1 ? label : numbers}, Font::Small,
                                    strip.width() - 3),
                      Font::Small, inkOn(grey));
        place = stripe.range.end;
    }
}

} // namespace shardscope
