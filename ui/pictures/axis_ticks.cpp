#include "ui/pictures/axis_ticks.h"

#include "core/base/text.h"
#include "core/layout/explain.h"
#include "ui/text.h"

#include <cmath>

namespace shardscope {

QString amountText(double amount, ChartUnit unit)
{
    if (unit == ChartUnit::Bytes)
        return shown(bytesText(static_cast<Total>(std::round(amount))));
    if (unit == ChartUnit::Fraction && amount > 0 && amount < 1 && std::abs(1 / amount - std::round(1 / amount)) < 1e-6)
        return QString("1/%1").arg(1 / amount, 0, 'f', 0);
    return shown(roundedText(amount));
}

double tickStep(double highest, double ticks, ChartUnit unit)
{
    const double rough = highest / ticks;
    if (unit != ChartUnit::Plain)
        return std::max(unit == ChartUnit::Bytes ? 1.0 : 0.0, std::exp2(std::ceil(std::log2(rough))));
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {1, 2, 5}) {
        if (rough <= factor * decade)
            return factor * decade;
    }
    return 10 * decade;
}

} // namespace shardscope
