#pragma once

#include "core/layout/explain.h"
#include "ui/charts/bar_chart.h"
#include "ui/document/document.h"

#include <QGridLayout>
#include <QLabel>

namespace shardscope {

inline constexpr std::array allPlanners{Planner::MindSpore, Planner::Collective, Planner::Direct};

/// "MindSpore", "Collective" or "Direct"
QString titleOf(Planner planner);
ChartUnit unitOf(const Amounts& amounts);

/// What the subject's change costs by each planner: bytes received, largest block, steps and estimated time.
class PlannerComparison : public QWidget {
public:
    explicit PlannerComparison(Document& document);

    /// Plans with all three, off the GUI thread.
    void compare();
    void setCurrent(Planner planner);
    BarChart* chart() const { return m_chart; }

private:
    struct Result;
    void showResults(const std::vector<Result>& results, const Amounts& amounts);

    Document& m_document;
    BarChart* m_chart;
    QGridLayout* m_table;
    QLabel* m_remarks;
};

} // namespace shardscope
