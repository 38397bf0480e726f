#include "ui/pictures/training/parts_picture.h"

#include "core/plan/timing.h"
#include "core/report/finding_text.h"
#include "core/report/fit_report.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

/// A row needs this height to show its formula.
constexpr double rowWithFormula = 27;

} // namespace

void paintWaiting(QPainter& painter, const QRectF& box, const Theme& theme)
{
    painter.fillRect(box, partColour(TimePart::Kind::Communicating, theme));
    drawStripes(painter, box);
}

PartsPicture PartsPicture::ofPeak(const DrawnStep& step, Index stage)
{
    const StepEstimate& estimate = step.estimate;
    const StageEstimate& own = estimate.stages[stage];
    PartsPicture picture;
    // From the top down, as in the memory chart.
    for (const MemoryPart& part : memoryParts(estimate, stage)) {
        const auto paintSwatch = [part](QPainter& painter, const QRectF& box, const Theme& theme) {
            painter.fillRect(box, partColour(part, theme));
            for (int hue = 0; hue < 4 && part.key == "activations"; ++hue)
                painter.fillRect(box.adjusted(0, 0, 0, -box.height() * hue / 4),
                                 passColour(hue, Action::Kind::Forward, theme));
        };
        picture.m_parts.insert(picture.m_parts.begin(),
                               {shown(part.name), shown(roundedBytes(part.bytes)), shown(part.formula), paintSwatch});
    }
    picture.m_sum = {estimate.layerActivations ? "Peak, and at most" : "Without activations",
                     shown(peakRangeText(own.peak(), own.high.bytes())), shown(highPeakFormula(estimate, stage))};
    picture.m_conclusion = shown(verdictText(estimate));
    picture.m_tone = estimate.verdict();
    // The job fits only if its fullest stage does.
    if (own.peak() < estimate.peak())
        picture.m_conclusion.prepend(QString("Stage %1 is fuller. ").arg(estimate.fullestStage()));
    std::ranges::transform(estimateCaveats(*step.model, estimate), std::back_inserter(picture.m_caveats), shown);
    // The first caveat is the one that is drawn.
    if (estimate.setup.habits == &paperHabits())
        picture.m_caveats.swapItemsAt(0, 1);
    if (const auto error = std::ranges::find(step.model->problems, Severity::Error, &Finding::severity);
        error != step.model->problems.end())
        picture.m_caveats.prepend(shown(findingText(*error, false)));
    return picture;
}

PartsPicture PartsPicture::ofTime(const DrawnStep& step)
{
    PartsPicture picture;
    for (const TimePart& part : timeParts(step.estimate)) {
        const auto paintSwatch = [kind = part.kind](QPainter& painter, const QRectF& box, const Theme& theme) {
            if (kind == TimePart::Kind::Communicating)
                return paintWaiting(painter, box, theme);
            painter.fillRect(box, partColour(kind, theme));
        };
        picture.m_parts.push_back(
            {shown(part.name), shown(secondsText(part.seconds)), shown(part.formula), paintSwatch});
    }
    picture.m_sum = {"One step", step.estimate.seconds ? "≈ " + shown(secondsText(*step.estimate.seconds)) : "unknown"};
    picture.m_conclusion = shown(speedText(step.estimate));
    picture.m_caveats << "Times are estimates. They have been compared with real runs only on H100.";
    return picture;
}

void PartsPicture::paintRow(QPainter& painter, const Row& row, const QRectF& box, const Theme& theme) const
{
    const bool withFormula = box.height() >= rowWithFormula;
    if (row.paintSwatch)
        row.paintSwatch(painter, {box.left(), box.top() + 2, 10, withFormula ? 25 : box.height() - 4}, theme);
    const double indent = row.paintSwatch ? 17 : 0;
    const Font font = row.paintSwatch ? Font::Body : Font::Title;
    const QRectF line(box.left() + indent, box.top(), box.width() - indent, std::min(16.0, box.height()));
    drawLabel(painter, line, Qt::AlignLeft, row.name, font, theme.text);
    drawLabel(painter, line, Qt::AlignRight, row.amount, font, theme.text);
    // In a low row, the formula goes between the name and the amount. The tooltip has all of it.
    const QRectF between = line.adjusted(textWidth(row.name, font) + 7, 1, -textWidth(row.amount, font) - 6, 0);
    drawLabel(painter, withFormula ? line.translated(0, 14) : between, Qt::AlignLeft, row.formula, Font::Small,
              theme.muted);
}

void PartsPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const QRectF frame = view.frame.adjusted(2, 0, -2, 0);
    const auto count = static_cast<double>(std::max<std::size_t>(1, m_parts.size()));
    const double conclusion = wrappedHeight(m_conclusion, Font::LabelStrong, frame.width());
    const double caveat = wrappedHeight(m_caveats.front(), Font::Small, frame.width()) + 2;
    const double sum = m_sum.formula.isEmpty() ? 19 : 32;
    const double room = frame.height() - 7 - sum - conclusion;
    const bool withCaveat = room - caveat >= 30 * count;
    QRectF box(frame.topLeft(), QSizeF(frame.width(), std::min(46.0, (room - (withCaveat ? caveat : 0)) / count)));
    for (const Row& part : m_parts) {
        paintRow(painter, part, box, theme);
        box.translate(0, box.height());
    }
    painter.fillRect(QRectF(box.left(), box.top() + 2, box.width(), 1), theme.muted);
    box = {box.left(), box.top() + 7, box.width(), sum};
    paintRow(painter, m_sum, box, theme);
    drawWrapped(painter, box.translated(0, sum), Qt::AlignLeft, m_conclusion, Font::LabelStrong,
                verdictColour(m_tone, theme));
    if (withCaveat)
        drawWrapped(painter, box.translated(0, sum + conclusion + 2), Qt::AlignLeft, m_caveats.front(), Font::Small,
                    theme.muted);
}

Hit PartsPicture::hitTest(const QPointF&, const View&) const
{
    Hit hit;
    for (const Row& part : m_parts)
        hit.lines << part.name + ": " + part.formula;
    if (!m_sum.formula.isEmpty())
        hit.lines << "At most: " + m_sum.formula;
    hit.lines << m_caveats;
    return hit;
}

} // namespace shardscope
