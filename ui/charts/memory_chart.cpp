#include "ui/charts/memory_chart.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <qcustomplot.h>

namespace shardscope {
namespace {

constexpr int timeAxisHeight = 20;

} // namespace

MemoryChart::MemoryChart()
    : Chart("Memory during the step")
{
    plot().axisRect()->setAutoMargins(QCP::msNone);
    const auto scrub = [this](const QMouseEvent* event) {
        if (m_step && event->buttons().testFlag(Qt::LeftButton))
            emit scrubbed(plot().xAxis->pixelToCoord(event->position().x())
                          / static_cast<double>(m_step->timeline.length) * m_step->duration());
    };
    connect(&plot(), &QCustomPlot::mousePress, this, scrub);
    connect(&plot(), &QCustomPlot::mouseMove, this, scrub);
}

void MemoryChart::setStep(std::shared_ptr<const DrawnStep> step, Index stage, double capacity)
{
    m_step = std::move(step);
    m_stage = stage;
    m_capacity = capacity;
    m_curve =
        m_step ? std::optional(MemoryCurve(m_step->estimate.stages[stage], m_step->timeline, stage)) : std::nullopt;
    invalidate();
}

void MemoryChart::setVisibleTime(const std::pair<double, double>& moments)
{
    if (std::exchange(m_visible, moments) != moments)
        invalidate();
}

void MemoryChart::setTime(double time)
{
    m_time = time;
    markTime(time);
    // Only the cursor's layer is painted again.
    if (m_cursor != nullptr && isVisible())
        m_cursor->layer()->replot();
}

double MemoryChart::steadyBytes() const
{
    const StageEstimate& stage = m_step->estimate.stages[m_stage];
    return stage.states.total() + stage.gathered + stage.recomputed;
}

QCPItemText* MemoryChart::addText(const QPointF& place, Qt::Alignment alignment, const QString& text, Font font,
                                  const QColor& colour)
{
    auto* item = new QCPItemText(&plot());
    item->position->setCoords(place);
    item->setPositionAlignment(alignment);
    item->setPadding({5, 1, 5, 1});
    item->setText(text);
    item->setFont(fontOf(font));
    item->setColor(colour);
    return item;
}

void MemoryChart::fill(const QSize& size)
{
    const Theme& theme = currentTheme();
    m_cursor = nullptr;
    plot().xAxis->setVisible(m_step != nullptr);
    plot().yAxis->setVisible(m_step != nullptr);
    if (!m_step)
        return;
    fillAxes(size);
    fillBands(size);

    const double peak = m_step->estimate.stages[m_stage].peak();
    const bool hasLine = m_capacity < plot().yAxis->range().upper;
    const QColor ink = peak > m_capacity ? theme.error : theme.text;
    auto* line = new QCPItemLine(&plot());
    line->start->setCoords(m_visible.first, m_capacity);
    line->end->setCoords(m_visible.second, m_capacity);
    line->setPen(QPen(ink, 1.5, Qt::DashLine));
    line->setVisible(hasLine);
    // The top line of the chart belongs to the cursor's reading.
    const bool hasRoomAbove = (1 - m_capacity / plot().yAxis->range().upper) * (size.height() - timeAxisHeight) >= 34;
    addText({m_visible.second, hasLine ? m_capacity : plot().yAxis->range().upper},
            Qt::AlignRight | (hasRoomAbove ? Qt::AlignBottom : Qt::AlignTop),
            "capacity " + shown(roundedBytes(m_capacity)) + (hasLine ? "" : ", far above"), Font::LabelStrong, ink);

    m_cursor = new QCPItemLine(&plot());
    m_cursor->setPen(QPen(theme.accent, 2));
    m_cursor->setLayer("overlay");
    m_reading = addText({}, {}, {}, Font::LabelStrong, theme.accent);
    m_reading->setBrush(theme.panel);
    m_reading->setLayer("overlay");
    markTime(m_time);
}

void MemoryChart::fillAxes(const QSize& size)
{
    // A canvas has a margin of its own, which a figure's picture has not.
    const int inset = size == this->size() ? 2 : 0;
    plot().axisRect()->setMargins({DrawnStep::leftMargin + inset, 4, DrawnStep::rightMargin + inset, timeAxisHeight});
    const double peak = m_step->estimate.stages[m_stage].peak();
    const double headroom = 1 + 24.0 / std::max(40, size.height() - 48);
    const double highest = headroom * (peak < m_capacity / 4 ? peak : std::max(peak, m_capacity));
    const auto bytes = QSharedPointer<QCPAxisTickerText>::create();
    const double step = tickStep(highest, std::max(2.0, size.height() / 36.0), ChartUnit::Bytes);
    for (int tick = 0; tick * step < highest / headroom * 1.05; ++tick)
        bytes->addTick(tick * step, amountText(tick * step, ChartUnit::Bytes));
    plot().yAxis->setTicker(bytes);
    plot().yAxis->setRange(0, highest);
    const auto moments = QSharedPointer<QCPAxisTickerText>::create();
    const double span = m_visible.second - m_visible.first;
    const double every = std::max(1.0, tickStep(span, std::max(2.0, size.width() / 80.0), ChartUnit::Plain));
    for (auto tick = static_cast<Index>(std::ceil(m_visible.first / every));
         static_cast<double>(tick) * every < m_visible.second - span / 50; ++tick)
        moments->addTick(static_cast<double>(tick) * every,
                         tick == 0 ? "time 0" : amountText(static_cast<double>(tick) * every, ChartUnit::Plain));
    plot().xAxis->setTicker(moments);
    plot().xAxis->setRange(m_visible.first, m_visible.second);
}

void MemoryChart::fillBands(const QSize& size)
{
    const Theme& theme = currentTheme();
    const double perPixel = plot().yAxis->range().upper / std::max(1, size.height() - timeAxisHeight - 4);
    const QVector<double> times(m_curve->times.begin(), m_curve->times.end());
    QVector<double> tops(times.size());
    QCPGraph* below = nullptr;
    const auto addBand = [&](const std::vector<double>& bytes, const QColor& colour) {
        std::ranges::transform(tops, bytes, tops.begin(), std::plus());
        QCPGraph* graph = plot().addGraph();
        graph->setData(times, tops, true);
        graph->setPen(Qt::NoPen);
        graph->setBrush(colour);
        graph->setChannelFillGraph(std::exchange(below, graph));
    };
    std::vector<MemoryPart> parts = memoryParts(m_step->estimate, m_stage);
    if (m_step->estimate.layerActivations)
        parts.back() = {.name = "The layer that is recomputed", .bytes = m_step->estimate.stages[m_stage].recomputed};
    for (const MemoryPart& part : parts) {
        const QColor colour = part.role || &part != &parts.back() || !m_step->estimate.layerActivations
                                  ? partColour(part, theme)
                                  : theme.border;
        addBand(std::vector(times.size(), part.bytes), colour);
        if (part.bytes >= 12 * perPixel)
            addText({m_visible.first, tops.front() - part.bytes / 2}, Qt::AlignLeft | Qt::AlignVCenter,
                    shown(part.name), Font::Small, inkOn(colour));
    }
    const bool apart = std::ssize(m_curve->bands) == m_step->timeline.schedule.microBatches;
    const double perMoment = (size.width() - DrawnStep::leftMargin) / (m_visible.second - m_visible.first);
    for (Index band = 0; const std::vector<double>& bytes : m_curve->bands) {
        const QColor colour = passColour(band++, Action::Kind::Forward, theme);
        addBand(bytes, colour);
        // The label goes where the band first stays at its full height.
        const auto full = std::ranges::max_element(bytes) - bytes.begin();
        const auto next = std::min<qsizetype>(full + 1, times.size() - 1);
        const double moment = (times[full] + times[next]) / 2;
        if (bytes[full] >= 13 * perPixel && (!apart || perMoment >= 9) && moment > m_visible.first
            && moment < m_visible.second)
            addText({moment, (tops[full] - bytes[full] / 2 + tops[next] - bytes[next] / 2) / 2},
                    apart ? Qt::AlignCenter : Qt::AlignLeft | Qt::AlignVCenter,
                    apart ? QString::number(band) : "Activations", Font::Small, inkOn(colour));
    }
    below->setPen(QPen(theme.text, times.size() > 600 ? 0 : 1.2));
}

void MemoryChart::markTime(double time)
{
    if (m_cursor == nullptr || !m_step)
        return;
    const double moment = m_step->momentAt(time);
    const double highest = plot().yAxis->range().upper;
    const bool isLate = moment > (m_visible.first + m_visible.second) / 2;
    const Action* action = m_step->timeline.actionAt(m_stage, moment);
    m_cursor->setVisible(time > 0);
    m_cursor->start->setCoords(moment, 0);
    m_cursor->end->setCoords(moment, highest);
    const double nudge = (m_visible.second - m_visible.first) / 300;
    if (time > 0) {
        m_reading->position->setCoords(moment + (isLate ? -nudge : nudge), highest);
        m_reading->setPositionAlignment(Qt::AlignTop | (isLate ? Qt::AlignRight : Qt::AlignLeft));
        return m_reading->setText("≈ "
                                  + shown(roundedBytes(steadyBytes() + m_curve->activationsAt(moment)) + ", "
                                          + (action ? actionText(m_step->timeline.schedule, *action) : "idle")));
    }
    const double peak = m_step->estimate.stages[m_stage].peak();
    const double fullest =
        std::ranges::max(m_curve->times, {}, [this](double each) { return m_curve->activationsAt(each); });
    // The right half is left to the label of the capacity.
    m_reading->position->setCoords(std::clamp(fullest, m_visible.first, (m_visible.first + m_visible.second) / 2),
                                   peak + highest / 100);
    m_reading->setPositionAlignment(Qt::AlignBottom | Qt::AlignLeft);
    m_reading->setText("peak ≈ " + shown(roundedBytes(peak)));
}

} // namespace shardscope
