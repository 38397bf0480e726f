#pragma once

#include <QString>

namespace shardscope {

/// How a chart writes its numbers.
enum class ChartUnit { Plain, Bytes, Fraction };

QString amountText(double amount, ChartUnit unit);

/// A round step that gives about `ticks` ticks; a power of two where the unit is binary.
double tickStep(double highest, double ticks, ChartUnit unit);

} // namespace shardscope
