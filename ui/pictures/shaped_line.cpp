#include "ui/pictures/shaped_line.h"

#include <QFontMetricsF>
#include <QGlyphRun>
#include <QPaintEngine>
#include <QRawFont>
#include <QTextLayout>

#include <algorithm>
#include <map>

namespace shardscope {
namespace {

/// Longer texts are few, and not worth remembering.
constexpr qsizetype longestLabel = 48;

bool isAsciiDigit(QChar letter)
{
    return letter >= u'0' && letter <= u'9';
}

struct Pattern {
    double width = 0;
    QList<quint32> glyphs;
    QList<QPointF> places;
};

/// What is remembered of a font. It holds no QRawFont, which must not outlive the application.
class Typeface {
public:
    explicit Typeface(Font font)
        : m_font(font)
    {
        const QFontMetricsF metrics(fontOf(font));
        baseline = (metrics.ascent() - metrics.descent()) / 2;
        const QString all = "0123456789";
        digits = QRawFont::fromFont(fontOf(font)).glyphIndexesForString(all);
        for (const QChar digit : all)
            advances << metrics.horizontalAdvance(QString(digit));
    }

    const Pattern& patternOf(QString text)
    {
        constexpr qsizetype mostRemembered = 4096;
        std::ranges::replace_if(text, isAsciiDigit, u'0');
        if (const auto known = m_patterns.constFind(text); known != m_patterns.constEnd())
            return *known;
        if (m_patterns.size() == mostRemembered)
            m_patterns.clear();
        return m_patterns[text] = shape(text);
    }

    /// Below the middle of the line.
    double baseline;
    QList<quint32> digits;
    QList<double> advances;

private:
    Pattern shape(const QString& text) const
    {
        QTextLayout layout(text, fontOf(m_font));
        layout.beginLayout();
        layout.createLine();
        layout.endLayout();
        const QList<QGlyphRun> runs = layout.glyphRuns();
        Pattern pattern{.width = QFontMetricsF(fontOf(m_font)).horizontalAdvance(text)};
        if (runs.size() != 1 || runs[0].isRightToLeft() || digits.size() != advances.size()
            || runs[0].rawFont() != QRawFont::fromFont(fontOf(m_font))
            || runs[0].glyphIndexes().count(digits[0]) != text.count(u'0'))
            return pattern;
        pattern.glyphs = runs[0].glyphIndexes();
        for (const QPointF& place : runs[0].positions())
            pattern.places << place - QPointF(0, layout.lineAt(0).ascent());
        return pattern;
    }

    Font m_font;
    QHash<QString, Pattern> m_patterns;
};

Typeface& typefaceOf(Font font)
{
    thread_local std::map<Font, Typeface> typefaces;
    return typefaces.try_emplace(font, font).first->second;
}

} // namespace

ShapedLine::ShapedLine(const QString& text, Font font)
    : m_text(text)
    , m_font(font)
{
    Typeface& typeface = typefaceOf(font);
    const Pattern& pattern = typeface.patternOf(text.size() <= longestLabel ? text : QString());
    m_glyphs.append(pattern.glyphs.data(), pattern.glyphs.size());
    m_places.append(pattern.places.data(), pattern.places.size());
    double wider = 0;
    const auto* digit = text.begin();
    for (qsizetype at = 0; at < m_glyphs.size(); ++at) {
        m_places[at].rx() += wider;
        if (m_glyphs[at] != typeface.digits[0])
            continue;
        digit = std::find_if(digit, text.end(), isAsciiDigit);
        const int value = (digit++)->digitValue();
        m_glyphs[at] = typeface.digits[value];
        wider += typeface.advances[value] - typeface.advances[0];
    }
    m_width = m_glyphs.isEmpty() ? QFontMetricsF(fontOf(font)).horizontalAdvance(text) : pattern.width + wider;
}

void ShapedLine::draw(QPainter& painter, const QRectF& box, Qt::Alignment alignment) const
{
    // Vector files keep their text as text.
    if (m_glyphs.isEmpty() || painter.paintEngine()->type() != QPaintEngine::Raster) {
        painter.setFont(fontOf(m_font));
        painter.drawText(box, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine | Qt::TextDontClip,
                         m_text);
        return;
    }
    double share = 0;
    if (alignment.testFlag(Qt::AlignRight))
        share = 1;
    else if (alignment.testFlag(Qt::AlignHCenter))
        share = 0.5;
    QGlyphRun run;
    run.setRawFont(QRawFont::fromFont(fontOf(m_font)));
    run.setRawData(m_glyphs.data(), m_places.data(), static_cast<int>(m_glyphs.size()));
    painter.drawGlyphRun({box.left() + share * (box.width() - m_width), box.center().y() + typefaceOf(m_font).baseline},
                         run);
}

} // namespace shardscope
