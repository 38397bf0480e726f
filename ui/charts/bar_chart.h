#pragma once

#include "ui/charts/chart.h"

namespace shardscope {

/// Bars, upright or lying, with several series stacked or side by side.
class BarChart : public Chart {
    Q_OBJECT

public:
    struct Series {
        QString name;
        /// One per category.
        QList<double> values;
        /// By default a shade of the theme's own, so that bars are not mistaken for data blocks.
        QColor colour;
    };

    struct Data {
        QStringList categories;
        /// With several there is a legend.
        QList<Series> series;
        ChartUnit unit = ChartUnit::Plain;
        bool stacked = true;
        /// Lying bars run from the top down and carry their totals.
        bool lying = false;
        /// In place of those totals, where given.
        QStringList totals;
    };

    explicit BarChart(const QString& name);

    const Data& data() const { return m_data; }
    void setData(Data data);
    /// That category stands out; -1 for none.
    void setHighlighted(int category);
    int highlighted() const { return m_highlighted; }

signals:
    /// By a click or an arrow key.
    void picked(int category);

protected:
    void fill(const QSize& size) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    int categoryAt(const QPoint& point) const;
    double totalOf(qsizetype category) const;
    void fillAxes(const QSize& size);
    void fillLegend(const QList<QColor>& colours, int width);

    Data m_data;
    int m_highlighted = -1;
};

} // namespace shardscope
