#include "ui/charts/bar_chart.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <qcustomplot.h>

namespace shardscope {
namespace {

QColor shadeOf(qsizetype series, qsizetype count, const Theme& theme)
{
    const QColor strong = theme.dark ? QColor(0xb9c8ea) : QColor(0x35466e);
    return mix(strong, theme.panel,
               count == 1 ? 0.55 : 0.68 * static_cast<double>(series) / static_cast<double>(count - 1));
}

} // namespace

BarChart::BarChart(const QString& name)
    : Chart(name)
{
    setFocusPolicy(Qt::TabFocus);
    connect(&plot(), &QCustomPlot::mousePress, this, [this](QMouseEvent* event) {
        if (const int category = categoryAt(event->pos()); category >= 0)
            emit picked(category);
    });
    connect(&plot(), &QCustomPlot::mouseMove, this, [this](QMouseEvent* event) {
        const int category = categoryAt(event->pos());
        QStringList lines{m_data.categories.value(category)};
        for (const Series& series : m_data.series)
            lines << (series.name.isEmpty() ? "" : series.name + ": ")
                         + amountText(series.values.value(category), m_data.unit);
        QToolTip::showText(event->globalPosition().toPoint(), category < 0 ? QString() : literalTooltip(lines), this);
    });
}

void BarChart::setData(Data data)
{
    m_data = std::move(data);
    invalidate();
}

void BarChart::setHighlighted(int category)
{
    if (std::exchange(m_highlighted, category) != category)
        invalidate();
}

int BarChart::categoryAt(const QPoint& point) const
{
    const int category =
        qRound(m_data.lying ? plot().yAxis->pixelToCoord(point.y()) : plot().xAxis->pixelToCoord(point.x()));
    return category >= 0 && category < m_data.categories.size() ? category : -1;
}

double BarChart::totalOf(qsizetype category) const
{
    double total = 0;
    for (const Series& series : m_data.series)
        total = m_data.stacked ? total + series.values.value(category) : std::max(total, series.values.value(category));
    return total;
}

void BarChart::fill(const QSize& size)
{
    const Theme& theme = currentTheme();
    QCPAxis* keys = m_data.lying ? plot().yAxis : plot().xAxis;
    QCPAxis* values = m_data.lying ? plot().xAxis : plot().yAxis;
    const qsizetype count = m_data.series.size();
    const double room =
        (m_data.lying ? size.height() : size.width()) / std::max(1.0, static_cast<double>(m_data.categories.size()));
    const double width = room < 5 ? 1 : std::min(0.7, (m_data.lying ? 22 : 90) / room);
    QList<QColor> colours;
    // The highlighted category is a second set of bars, since one set has one colour.
    for (const bool highlighted : {false, true}) {
        QCPBars* below = nullptr;
        for (qsizetype index = 0; index < count; ++index) {
            const Series& series = m_data.series[index];
            const double share = m_data.stacked ? width : width / static_cast<double>(count);
            const double shift = m_data.stacked ? 0 : share * (static_cast<double>(index) + 0.5) - width / 2;
            auto* bars = new QCPBars(keys, values);
            for (qsizetype category = 0; category < m_data.categories.size(); ++category) {
                if ((category == m_highlighted) == highlighted)
                    bars->addData(static_cast<double>(category) + shift, series.values.value(category));
            }
            colours << (series.colour.isValid() ? series.colour : shadeOf(index, count, theme));
            const QColor accent = mix(theme.accent, theme.panel,
                                      0.6 * static_cast<double>(index) / std::max(1.0, static_cast<double>(count - 1)));
            bars->setBrush(highlighted && !series.colour.isValid() ? accent : colours[index]);
            bars->setPen(highlighted && series.colour.isValid() ? QPen(theme.text, 1.5) : QPen(Qt::NoPen));
            bars->setAntialiasedFill(false);
            bars->setWidth(share);
            bars->setStackingGap(0);
            if (m_data.stacked && below != nullptr)
                bars->moveAbove(below);
            below = bars;
        }
    }
    fillAxes(size);
    fillLegend(colours, size.width());
}

void BarChart::fillAxes(const QSize& size)
{
    const Theme& theme = currentTheme();
    QCPAxis* keys = m_data.lying ? plot().yAxis : plot().xAxis;
    QCPAxis* values = m_data.lying ? plot().xAxis : plot().yAxis;
    const qsizetype categories = m_data.categories.size();
    const QFontMetrics metrics(fontOf(Font::Small));
    double highest = 0;
    int widest = 0;
    for (qsizetype category = 0; category < categories; ++category) {
        highest = std::max(highest, totalOf(category));
        if (categories <= 64 || category % 16 == 0 || category + 1 == categories)
            widest = std::max(widest,
                              std::min(size.width() * 2 / 5, metrics.horizontalAdvance(m_data.categories[category])));
    }
    highest = highest > 0 ? highest : 1;

    const double room =
        (m_data.lying ? size.height() : size.width() - 60) / std::max(1.0, static_cast<double>(categories));
    qsizetype every = 1;
    while (room * static_cast<double>(every) < (m_data.lying ? 13 : widest + 8) && every < categories)
        every *= 2;
    auto names = QSharedPointer<QCPAxisTickerText>::create();
    double totalsWidth = 0;
    for (qsizetype category = 0; category < categories; category += every) {
        names->addTick(static_cast<double>(category),
                       metrics.elidedText(m_data.categories[category], Qt::ElideMiddle, widest + 2));
        if (!m_data.lying)
            continue;
        auto* total = new QCPItemText(&plot());
        total->setText(m_data.totals.value(category, amountText(totalOf(category), m_data.unit)));
        total->setFont(fontOf(Font::Small));
        total->setColor(theme.text);
        total->setClipToAxisRect(false);
        total->setPadding({5, 0, 0, 0});
        total->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
        total->position->setCoords(totalOf(category), static_cast<double>(category));
        totalsWidth = std::max(totalsWidth, textWidth(total->text(), Font::Small) + 8);
    }
    keys->setTicker(names);
    keys->setTickLabels(true);
    keys->setRange(-0.55, static_cast<double>(categories) - 0.45);
    keys->setRangeReversed(m_data.lying);
    keys->setBasePen(m_data.lying ? QPen(Qt::NoPen) : QPen(theme.faint));

    auto amounts = QSharedPointer<QCPAxisTickerText>::create();
    const double step = tickStep(highest, std::clamp(size.height() / 45.0, 2.0, 5.0), m_data.unit);
    for (int tick = 0; tick * step <= highest * 1.05; ++tick)
        amounts->addTick(tick * step, tick == 0 ? "0" : amountText(tick * step, m_data.unit));
    values->setTicker(amounts);
    values->setTickLabels(!m_data.lying);
    values->grid()->setVisible(!m_data.lying);
    values->setRangeReversed(false);
    values->setRange(0, highest * (m_data.lying ? 1 : 1.05));
    const int topWithoutLegend = m_data.lying ? 0 : 7;
    plot().axisRect()->setMinimumMargins(
        {2, m_data.series.size() > 1 ? 26 : topWithoutLegend, m_data.lying ? qCeil(totalsWidth) : 6, 0});
}

void BarChart::fillLegend(const QList<QColor>& colours, int width)
{
    if (m_data.series.size() < 2)
        return;
    const QFontMetrics metrics(fontOf(Font::Small));
    const auto each = static_cast<int>(std::max<qsizetype>(30, width / m_data.series.size() * 3 / 2 - 30));
    double x = 4;
    for (qsizetype index = 0; index < m_data.series.size(); ++index) {
        auto* swatch = new QCPItemRect(&plot());
        auto* name = new QCPItemText(&plot());
        for (QCPItemPosition* position : {swatch->topLeft, swatch->bottomRight, name->position})
            position->setType(QCPItemPosition::ptAbsolute);
        swatch->topLeft->setCoords(x, 4);
        swatch->bottomRight->setCoords(x + 10, 14);
        swatch->setBrush(colours[index]);
        swatch->setPen(Qt::NoPen);
        swatch->setClipToAxisRect(false);
        name->position->setCoords(x + 15, 9);
        name->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
        name->setText(metrics.elidedText(m_data.series[index].name, Qt::ElideRight, each));
        name->setFont(fontOf(Font::Small));
        name->setColor(currentTheme().muted);
        name->setClipToAxisRect(false);
        x += 28 + metrics.horizontalAdvance(name->text());
    }
}

void BarChart::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    int next = m_highlighted;
    if (key == Qt::Key_Right || key == Qt::Key_Down)
        ++next;
    else if (key == Qt::Key_Left || key == Qt::Key_Up)
        --next;
    if (next != m_highlighted && next >= 0 && next < m_data.categories.size())
        emit picked(next);
    else
        event->ignore();
}

} // namespace shardscope
