#pragma once

#include "ui/theme.h"

#include <QPainter>
#include <QVarLengthArray>

namespace shardscope {

/// One line of text as glyphs. A frame of many devices has thousands of labels that differ only in their digits, and
/// shaping each would take most of its time. So a text is shaped once with zeros, and its own digits are put in.
class ShapedLine {
public:
    ShapedLine(const QString& text, Font font);

    double width() const { return m_width; }
    /// Centred vertically, with the painter's pen.
    void draw(QPainter& painter, const QRectF& box, Qt::Alignment alignment) const;

private:
    QString m_text;
    Font m_font;
    double m_width = 0;
    /// Empty where Qt must shape it: it is long, needs another font, or runs right to left.
    QVarLengthArray<quint32, 32> m_glyphs;
    QVarLengthArray<QPointF, 32> m_places;
};

} // namespace shardscope
