#include "ui/pictures/painting.h"

#include "ui/pictures/shaped_line.h"

#include <QFontMetricsF>
#include <QPaintEngine>
#include <QTextLayout>

#include <algorithm>
#include <cmath>
#include <map>

namespace shardscope {
namespace {

constexpr double stripePitch = 9;

/// Breaks inside a word where it must: parameter names are long and have no spaces.
double layOut(QTextLayout& layout, double width, Qt::Alignment alignment)
{
    QTextOption option(alignment & Qt::AlignHorizontal_Mask);
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    layout.setTextOption(option);
    double height = 0;
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
        line.setLineWidth(width);
        line.setPosition({0, height});
        height += std::ceil(layout.font().pixelSize() * 1.36);
    }
    layout.endLayout();
    return height;
}

QString withLineBreaks(QString text)
{
    return text.replace('\n', QChar::LineSeparator);
}

void strokeStripes(QPainter& painter, const QRectF& box)
{
    const QPen pen(QColor(255, 255, 255, 150), 2, Qt::SolidLine, Qt::FlatCap);
    // Each line is x + y = sum, cut to the box by hand because SVG output ignores clipping.
    for (auto step = qCeil((box.left() + box.top()) / stripePitch); step * stripePitch < box.right() + box.bottom();
         ++step) {
        const double sum = step * stripePitch;
        const double left = std::max(box.left(), sum - box.bottom());
        const double right = std::min(box.right(), sum - box.top());
        drawLine(painter, {left, sum - left, right, sum - right}, pen);
    }
}

/// The same stripes as a texture with a pixel for each of the device's, which fills many times faster.
const QBrush& stripesBrush(double scale)
{
    thread_local std::pair<double, QBrush> last;
    if (last.first != scale) {
        constexpr int stripes = 8;
        const int pitch = std::max(2, qRound(stripePitch * scale));
        QImage tile(stripes * pitch, stripes * pitch, QImage::Format_ARGB32_Premultiplied);
        tile.fill(Qt::transparent);
        QPainter painter(&tile);
        painter.scale(pitch / stripePitch, pitch / stripePitch);
        strokeStripes(painter, {-stripePitch, -stripePitch, (stripes + 2) * stripePitch, (stripes + 2) * stripePitch});
        painter.end();
        last = {scale, QBrush(tile)};
        last.second.setTransform(QTransform::fromScale(1 / scale, 1 / scale));
    }
    return last.second;
}

} // namespace

TileFills::TileFills(QPainter& painter)
    : m_painter(painter)
    , m_fillsAtOnce(painter.paintEngine()->type() == QPaintEngine::Raster)
{
}

TileFills::~TileFills()
{
    if (m_boxes.empty())
        return;
    const SavedPainter saved(m_painter);
    m_painter.setPen(Qt::NoPen);
    for (const auto& [colour, boxes] : m_boxes) {
        m_painter.setBrush(QColor(colour));
        m_painter.drawRects(boxes);
    }
}

void TileFills::add(const QRectF& box, QRgb colour)
{
    if (m_fillsAtOnce)
        return m_painter.fillRect(box, QColor(colour));
    if (box.isEmpty())
        return;
    QList<QRectF>& boxes = m_boxes[colour];
    const auto isNear = [](double one, double other) { return std::abs(one - other) < 1e-6; };
    if (!boxes.isEmpty() && isNear(boxes.last().right(), box.left()) && isNear(boxes.last().top(), box.top())
        && isNear(boxes.last().bottom(), box.bottom()))
        boxes.last().setRight(box.right());
    else
        boxes << box;
}

double textWidth(const QString& text, Font font)
{
    return ShapedLine(text, font).width();
}

void drawLabel(QPainter& painter, const QRectF& box, Qt::Alignment alignment, const QString& text, Font font,
               const QColor& colour)
{
    if (text.isEmpty())
        return;
    painter.setPen(colour);
    if (const ShapedLine line(text, font); line.width() <= box.width() + 1)
        line.draw(painter, box, alignment);
    else
        ShapedLine(QFontMetricsF(fontOf(font)).elidedText(text, Qt::ElideRight, box.width() + 1), font)
            .draw(painter, box, alignment);
}

QString firstThatFits(const QStringList& texts, Font font, double width)
{
    for (const QString& text : texts) {
        if (textWidth(text, font) <= width)
            return text;
    }
    return {};
}

double wrappedHeight(const QString& text, Font font, double width)
{
    QTextLayout layout(withLineBreaks(text), fontOf(font));
    return text.isEmpty() ? 0 : layOut(layout, width, Qt::AlignLeft);
}

void drawWrapped(QPainter& painter, const QRectF& box, Qt::Alignment alignment, const QString& text, Font font,
                 const QColor& colour)
{
    QTextLayout layout(withLineBreaks(text), fontOf(font));
    const double height = layOut(layout, box.width(), alignment);
    painter.setPen(colour);
    layout.draw(&painter,
                box.topLeft() + QPointF(0, alignment.testFlag(Qt::AlignVCenter) ? (box.height() - height) / 2 : 0));
}

void drawRounded(QPainter& painter, const QRectF& box, double radius, const QBrush& fill, const QPen& outline)
{
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(outline);
    painter.setBrush(fill);
    painter.drawRoundedRect(box, radius, radius);
    painter.setRenderHint(QPainter::Antialiasing, false);
}

void drawCard(QPainter& painter, const QRectF& box, const QColor& fill, const QColor& outline)
{
    constexpr double radius = 7;
    constexpr double corner = radius + 1;
    const double scale = painter.deviceTransform().m11();
    const QRectF outer = box.adjusted(-0.5, -0.5, 0.5, 0.5);
    if (painter.paintEngine()->type() != QPaintEngine::Raster || scale != std::round(scale)
        || std::min(outer.width(), outer.height()) < 2 * corner)
        return drawRounded(painter, box, radius, fill, QPen(outline));
    // Only the corners need antialiasing. They are cut from the smallest card.
    thread_local std::map<std::tuple<double, QRgb, QRgb>, QImage> smallest;
    QImage& card = smallest[{scale, fill.rgba(), outline.rgba()}];
    if (card.isNull()) {
        card = QImage((QSizeF(2 * corner, 2 * corner) * scale).toSize(), QImage::Format_ARGB32_Premultiplied);
        card.setDevicePixelRatio(scale);
        card.fill(Qt::transparent);
        QPainter own(&card);
        drawRounded(own, {0.5, 0.5, 2 * corner - 1, 2 * corner - 1}, radius, fill, QPen(outline));
    }
    for (const QPointF end : {QPointF(0, 0), QPointF(1, 0), QPointF(0, 1), QPointF(1, 1)}) {
        const QPointF place(end.x() * (outer.width() - corner), end.y() * (outer.height() - corner));
        painter.drawImage(outer.topLeft() + place, card, {end * corner * scale, QSizeF(corner, corner) * scale});
    }
    const QRectF tall = outer.adjusted(corner, 0, -corner, 0);
    const QRectF wide = outer.adjusted(0, corner, 0, -corner);
    for (const double top : {tall.top(), tall.bottom() - corner})
        painter.fillRect(QRectF(tall.left(), top, tall.width(), corner), fill);
    painter.fillRect(wide, fill);
    for (const double top : {tall.top(), tall.bottom() - 1})
        painter.fillRect(QRectF(tall.left(), top, tall.width(), 1), outline);
    for (const double left : {wide.left(), wide.right() - 1})
        painter.fillRect(QRectF(left, wide.top(), 1, wide.height()), outline);
}

void drawLine(QPainter& painter, const QLineF& line, const QPen& pen)
{
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(pen);
    painter.drawLine(line);
    painter.setRenderHint(QPainter::Antialiasing, false);
}

void drawDot(QPainter& painter, const QPointF& centre, double radius, const QColor& colour)
{
    drawRounded(painter, {centre - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius)}, radius, colour);
}

void drawUpwards(QPainter& painter, const QRectF& box, const QString& text, Font font, const QColor& colour)
{
    const SavedPainter saved(painter);
    painter.translate(box.bottomLeft());
    painter.rotate(-90);
    drawLabel(painter, {{}, box.size().transposed()}, Qt::AlignHCenter, text, font, colour);
}

void drawArrow(QPainter& painter, const QPainterPath& path, const QColor& colour, double width)
{
    const SavedPainter saved(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.strokePath(path, QPen(colour, width, Qt::SolidLine, Qt::FlatCap));
    painter.translate(path.currentPosition());
    painter.rotate(-path.angleAtPercent(0.99));
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawPolygon(QPolygonF({{4, 0}, {-5, -4.5}, {-5, 4.5}}));
}

double drawBadge(QPainter& painter, const QPointF& right, const QString& text, const QColor& fill, const QColor& ink)
{
    const double width = textWidth(text, Font::Small) + 10;
    const QRectF pill(right.x() - width, right.y() - 8, width, 16);
    drawRounded(painter, pill, 8, fill);
    drawLabel(painter, pill, Qt::AlignHCenter, text, Font::Small, ink);
    return width;
}

void paintStageBracket(QPainter& painter, double left, std::pair<double, double> span, Index stage, bool selected,
                       const Theme& theme)
{
    const auto [top, bottom] = span;
    const QColor ink = selected ? theme.text : theme.muted;
    const Font font = selected ? Font::LabelStrong : Font::Label;
    for (const QRectF& stroke : {QRectF(left + 20, top, 1, bottom - top - 1), QRectF(left + 20, top, 4, 1),
                                 QRectF(left + 20, bottom - 2, 4, 1)})
        painter.fillRect(stroke, selected ? theme.muted : theme.faint);
    if (const QString name = QString("stage %1").arg(stage); textWidth(name, font) < bottom - top) {
        drawUpwards(painter, {left, top, 17, bottom - top}, name, font, ink);
    } else if (bottom - top >= 11) {
        drawLabel(painter, {left - 2, top, 20, bottom - top}, Qt::AlignRight, QString::number(stage), Font::Small, ink);
    }
}

void drawStripes(QPainter& painter, const QRectF& box)
{
    if (painter.paintEngine()->type() == QPaintEngine::Raster)
        painter.fillRect(box, stripesBrush(painter.deviceTransform().m11()));
    else
        strokeStripes(painter, box);
}

double phase(double progress, double begin, double end)
{
    const double share = std::clamp((progress - begin) / (end - begin), 0.0, 1.0);
    return share * share * (3 - 2 * share);
}

QColor inkOn(const QColor& fill)
{
    return qGray(fill.rgb()) > 135 ? lightTheme().text : QColor(Qt::white);
}

QRectF fitted(const QRectF& area, double aspect)
{
    const double width = std::max(0.0, std::min(area.width(), area.height() * aspect));
    return {area.center() - QPointF(width, width / aspect) / 2, QSizeF(width, width / aspect)};
}

QRectF stretched(const QRectF& area, double aspect, double give)
{
    return fitted(area, std::clamp(area.width() / std::max(1.0, area.height()), aspect / give, aspect * give));
}

QRectF atLeast(QRectF box, double side)
{
    const double wider = std::max(0.0, side - box.width()) / 2;
    const double taller = std::max(0.0, side - box.height()) / 2;
    return box.adjusted(-wider, -taller, wider, taller);
}

} // namespace shardscope
