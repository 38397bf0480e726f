#pragma once

#include "ui/pictures/picture.h"
#include "ui/pictures/training/drawn_step.h"

namespace shardscope {

/// The parts of one stage's peak as bars, each starting where the last one ends, against the capacity of a device.
class BudgetPicture {
public:
    /// If `last` is the key of a part, the later parts are left out.
    BudgetPicture(const DrawnStep& step, Index stage, const QString& last);

    bool stopsAtLast() const { return m_stops; }
    void operator()(QPainter& painter, const View& view) const;

private:
    std::vector<MemoryPart> m_parts;
    Index m_shown;
    bool m_stops = false;
    double m_capacity;
    /// The stage's upper figure.
    double m_high;
    /// The bytes that the whole width stands for.
    double m_range;
};

} // namespace shardscope
