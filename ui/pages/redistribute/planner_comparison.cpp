#include "ui/pages/redistribute/planner_comparison.h"

#include "core/base/text.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <algorithm>

namespace shardscope {
namespace {

const QStringList rowNames{"Total", "Block", "Steps", "Time"};

} // namespace

struct PlannerComparison::Result {
    std::optional<Plan> plan;
    std::optional<TimeEstimate> time;
    std::optional<Finding> refusal;
};

QString titleOf(Planner planner)
{
    return QStringList{"MindSpore", "Collective", "Direct"}[static_cast<int>(planner)];
}

ChartUnit unitOf(const Amounts& amounts)
{
    if (!amounts.shapeKnown)
        return ChartUnit::Fraction;
    if (amounts.dtype)
        return ChartUnit::Bytes;
    return ChartUnit::Plain;
}

PlannerComparison::PlannerComparison(Document& document)
    : m_document(document)
    , m_chart(new BarChart("Received by the busiest device"))
    , m_table(new QGridLayout)
    , m_remarks(plainLabel({}, Font::Small, "muted"))
{
    m_chart->setFixedHeight(66);
    m_remarks->setObjectName("Planner remarks");
    m_remarks->setWordWrap(true);
    m_remarks->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_table->setHorizontalSpacing(4);
    m_table->setVerticalSpacing(3);
    for (int row = 0; row <= rowNames.size(); ++row) {
        m_table->addWidget(plainLabel(rowNames.value(row - 1), Font::Small, "muted"), row, 0);
        for (const Planner planner : allPlanners) {
            auto* cell = new ElidedLabel(Font::Small, row == 0 ? "muted" : "", Qt::AlignRight);
            cell->setText(row == 0 ? titleOf(planner) : "");
            cell->setObjectName(titleOf(planner) + ' ' + rowNames.value(row - 1));
            m_table->addWidget(cell, row, 1 + static_cast<int>(planner));
        }
    }
    m_table->itemAtPosition(1, 0)->widget()->setToolTip("Received, summed over the target's ranks");
    m_table->itemAtPosition(2, 0)->widget()->setToolTip("The largest block that any rank holds at any time");
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 4);
    column->addWidget(m_chart);
    column->addLayout(m_table);
    column->addWidget(m_remarks);
    connect(m_chart, &BarChart::picked, this, [&document](int index) {
        document.choose("the planner", [&](Viewpoint& viewpoint) { viewpoint.planner = allPlanners[index]; });
    });
}

void PlannerComparison::setCurrent(Planner planner)
{
    m_chart->setHighlighted(static_cast<int>(planner));
}

void PlannerComparison::compare()
{
    const auto work = [shownTensor = m_document.shownTensor(),
                       viewpoint = m_document.viewpoint()](const Progress& progress) {
        std::vector<Result> results;
        Amounts amounts{.dtype = shownTensor.tensor.dtype};
        for (const Planner planner : allPlanners) {
            Result& result = results.emplace_back();
            Viewpoint choice = viewpoint;
            choice.planner = planner;
            try {
                const Plan& plan = result.plan.emplace(makePlan(requestFor(shownTensor, choice), progress));
                amounts = {plan.source.elements(), plan.shapeKnown, amounts.dtype};
                if (plan.shapeKnown && amounts.dtype)
                    result.time = estimateTime(plan, amounts.dtype->bytes, viewpoint.cluster, progress);
            } catch (const InputError& error) {
                result.refusal = error.finding;
            }
        }
        return std::pair(results, amounts);
    };
    m_document.jobs().run(Lane::Planners, this, work,
                          [this](const auto& found) { showResults(found.first, found.second); });
}

void PlannerComparison::showResults(const std::vector<Result>& results, const Amounts& amounts)
{
    BarChart::Data data{.series = {{}}, .unit = unitOf(amounts), .lying = true};
    QStringList remarks;
    std::optional<Total> bound;
    for (const Planner planner : allPlanners) {
        const auto& [plan, time, refusal] = results[static_cast<int>(planner)];
        data.categories << titleOf(planner);
        QStringList cells(rowNames.size(), "–");
        const bool leavesSums = planner == Planner::MindSpore && results.back().plan
                                && !results.back().plan->source.layout().partialAxes().empty();
        if (plan) {
            // Without a shape each planner may choose its own stand-in.
            const Amounts own{plan->source.elements(), amounts.shapeKnown, amounts.dtype};
            cells = {shown(own.brief(plan->traffic.received)), shown(own.brief(plan->traffic.block)),
                     QString::number(plan->steps.size()),
                     time ? (time->sampled ? "≈" : "") + shown(secondsText(time->seconds)) : "–"};
            data.series[0].values << own.amount(plan->traffic.busiest);
            data.totals << shown(own.brief(plan->traffic.busiest)) + (plan->verified() ? "" : ", wrong");
            bound = plan->source.elements() == amounts.tensorElements ? plan->lowerBound : bound;
        } else {
            data.series[0].values << 0;
            data.totals << (leavesSums ? "not used" : "cannot");
        }
        if (leavesSums)
            remarks << "In MindSpore, the operator that makes partial values also combines them, without the planner.";
        else if (refusal && std::ranges::any_of(results, [](const Result& other) { return other.plan.has_value(); }))
            remarks << titleOf(planner) + " cannot: " + shown(refusal->message) + '.';
        for (int row = 0; row < cells.size(); ++row)
            static_cast<QLabel*>(m_table->itemAtPosition(row + 1, 1 + static_cast<int>(planner))->widget())
                ->setText(cells[row]);
    }
    if (bound)
        remarks.prepend(QString("No plan can receive less than %1 in total.").arg(shown(amounts.text(*bound))));
    if (bound && (!amounts.shapeKnown || !amounts.dtype))
        remarks << "Give a shape and a type to see times.";
    if (const auto& plan = results.front().plan; plan && plan->score && plan->shapeKnown) {
        const CostScore& score = plan->score->search;
        remarks << QString("MindSpore's score (only for ranking, not in bytes): forward %1, backward %2, computation "
                           "%3, memory %4.")
                       .arg(amountText(score.forward, ChartUnit::Plain), amountText(score.backward, ChartUnit::Plain),
                            amountText(score.computation, ChartUnit::Plain),
                            amountText(score.memory, ChartUnit::Plain));
    }
    m_remarks->setText(remarks.join('\n'));
    m_chart->setData(std::move(data));
}

} // namespace shardscope
