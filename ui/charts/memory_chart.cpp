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
            emit scrubbed(plot().xAxis->pixelToCoord(event->position().x()) / m_step->length * m_step->duration());
    };
    connect(&plot(), &QCustomPlot::mousePress, this, scrub);
    connect(&plot(), &QCustomPlot::mouseMove, this, scrub);
}

void MemoryChart::setStep(std::shared_ptr<const DrawnStep> step, Index stage)
{
    m_step = std::move(step);
    m_stage = stage;
    m_capacity = m_step ? m_step->estimate.cluster.capacity() : 0;
    m_curve = m_step
                  ? std::optional(MemoryCurve(m_step->estimate.stages[stage], m_step->timeline, stage, m_step->length))
                  : std::nullopt;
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
    fillUpperFigure(size);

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
    const double peak = m_step->estimate.stages[m_stage].high.bytes();
    const double headroom = 1 + 24.0 / std::max(40, size.height() - 48);
    const double highest = headroom * (peak < m_capacity / 4 ? peak : std::max(peak, m_capacity));
    const auto bytes = QSharedPointer<QCPAxisTickerText>::create();
    const double step = tickStep(highest, std::max(2.0, size.height() / 36.0), ChartUnit::Bytes);
    for (int tick = 0; tick * step < highest / headroom * 1.05; ++tick)
        bytes->addTick(tick * step, amountText(tick * step, ChartUnit::Bytes));
    plot().yAxis->setTicker(bytes);
    plot().yAxis->setRange(0, highest);
    const auto moments = QSharedPointer<QCPAxisTickerText>::create();
    for (const auto& [moment, label] : m_step->ticks(m_visible, (size.width() - DrawnStep::leftMargin) / 80.0))
        moments->addTick(moment, label);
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
    const StageEstimate& stage = m_step->estimate.stages[m_stage];
    const auto addNamed = [&](const std::vector<double>& bytes, const QString& name, const QColor& colour) {
        addBand(bytes, colour);
        // A band that is not there at first gets its name at the end.
        const bool late = bytes.front() < 12 * perPixel;
        if (const double height = late ? bytes.back() : bytes.front(); height >= 12 * perPixel)
            addText({late ? m_visible.second : m_visible.first, (late ? tops.back() : tops.front()) - height / 2},
                    (late ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter, name, Font::Small, inkOn(colour));
    };
    const auto addSteady = [&](Role role, const QString& name) {
        addNamed(std::vector(times.size(), stage.states[role]), name, partColour({.role = role}, theme));
    };
    addSteady(Role::Weight, "Weights");
    addNamed(m_curve->gradients, "Gradients", partColour({.role = Role::Gradient}, theme));
    addSteady(Role::OptimizerState, "Optimizer state");
    addNamed(m_curve->gathered, "Gathered weights", partColour(MemoryPart(), theme));
    QString working = stage.recomputed > stage.lossGradient ? "Room for the layer that is recomputed"
                                                            : "Room for the loss's gradient";
    if (stage.working() < 12 * perPixel)
        working = "Reduce buffers";
    addNamed(m_curve->working, working, theme.border);
    const Schedule& schedule = m_step->timeline.schedule;
    const bool apart = std::ssize(m_curve->bands) == schedule.passes();
    const double perMoment = (size.width() - DrawnStep::leftMargin) / (m_visible.second - m_visible.first);
    for (Index band = 0; const std::vector<double>& bytes : m_curve->bands) {
        const QColor colour = passColour(band++ / schedule.pieces, Action::Kind::Forward, theme);
        addBand(bytes, colour);
        // The label goes where the band first stays at its full height.
        const auto full = std::ranges::max_element(bytes) - bytes.begin();
        const auto next = std::min<qsizetype>(full + 1, times.size() - 1);
        const double moment = (times[full] + times[next]) / 2;
        if (bytes[full] >= 13 * perPixel && (!apart || perMoment >= 9) && moment > m_visible.first
            && moment < m_visible.second)
            addText({moment, (tops[full] - bytes[full] / 2 + tops[next] - bytes[next] / 2) / 2},
                    apart ? Qt::AlignCenter : Qt::AlignLeft | Qt::AlignVCenter,
                    apart ? QString::number((band - 1) / schedule.pieces + 1) : "Activations", Font::Small,
                    inkOn(colour));
    }
    below->setPen(QPen(theme.text, times.size() > 600 ? 0 : 1.2));
}

void MemoryChart::fillUpperFigure(const QSize& size)
{
    const double high = m_step->estimate.stages[m_stage].high.bytes();
    const double perPixel = plot().yAxis->range().upper / std::max(1, size.height() - timeAxisHeight - 4);
    auto* line = new QCPItemLine(&plot());
    line->start->setCoords(m_visible.first, high);
    line->end->setCoords(m_visible.second, high);
    line->setPen(QPen(currentTheme().muted, 1, Qt::DotLine));
    // It stays clear of the labels of the peak and of the capacity.
    const bool nearCapacity = std::abs(high - m_capacity) < 20 * perPixel;
    addText({std::lerp(m_visible.first, m_visible.second, nearCapacity ? 0.8 : 1), high},
            Qt::AlignRight | (nearCapacity && high < m_capacity ? Qt::AlignTop : Qt::AlignBottom),
            "at most " + shown(roundedBytes(high)), Font::Label, currentTheme().muted);
}

void MemoryChart::markTime(double time)
{
    if (m_cursor == nullptr || !m_step)
        return;
    const double moment = m_step->momentAt(time);
    const double highest = plot().yAxis->range().upper;
    const bool isLate = moment > (m_visible.first + m_visible.second) / 2;
    const Action* action = m_step->timeline.actionAt(m_stage, moment);
    const char* pause = moment > m_step->timeline.length ? "after the last pass" : "idle";
    m_cursor->setVisible(time > 0);
    m_cursor->start->setCoords(moment, 0);
    m_cursor->end->setCoords(moment, highest);
    const double nudge = (m_visible.second - m_visible.first) / 300;
    if (time > 0) {
        m_reading->position->setCoords(moment + (isLate ? -nudge : nudge), highest);
        m_reading->setPositionAlignment(Qt::AlignTop | (isLate ? Qt::AlignRight : Qt::AlignLeft));
        return m_reading->setText("≈ "
                                  + shown(roundedBytes(m_curve->totalAt(moment)) + ", "
                                          + (action ? actionText(m_step->timeline.schedule, *action) : pause)));
    }
    const double peak = m_step->estimate.stages[m_stage].peak();
    const double fullest = std::ranges::max(m_curve->times, {}, [this](double each) { return m_curve->totalAt(each); });
    // The right half is left to the label of the capacity.
    m_reading->position->setCoords(std::clamp(fullest, m_visible.first, (m_visible.first + m_visible.second) / 2),
                                   peak + highest / 100);
    m_reading->setPositionAlignment(Qt::AlignBottom | Qt::AlignLeft);
    m_reading->setText("peak ≈ " + shown(roundedBytes(peak)));
}

} // namespace shardscope
