#include "core/base/text.h"
#include "core/notation/notation.h"
#include "core/plan/mindspore/operators.h"
#include "core/report/finding_text.h"
#include "core/report/rank_report.h"
#include "ui/pages/page.h"
#include "ui/pages/plane_picker.h"
#include "ui/pages/redistribute/plan_settings.h"
#include "ui/pages/redistribute/planner_comparison.h"
#include "ui/pages/redistribute/transport.h"
#include "ui/pages/tensor_fields.h"
#include "ui/pictures/flow_picture.h"
#include "ui/pictures/stack_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

namespace shardscope {
namespace {

/// The rank's operators in MindSpore's own form, or why there are none.
QString operatorLines(const Plan& plan, Rank rank)
{
    if (plan.planner != Planner::MindSpore)
        return "Only MindSpore's planner has operators.";
    if (!plan.shapeKnown)
        return "Type the tensor's shape to see the operators.";
    QStringList lines;
    for (const Operator& op : OperatorLists(plan).of(rank))
        lines << shown(op.name) + ' ' + shown(listText(op.arguments));
    return lines.isEmpty() ? "None." : lines.join('\n');
}

/// What moves when the layout changes: the plan in motion, its transform stack and its costs.
class RedistributePage : public Page {
public:
    explicit RedistributePage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override;

private:
    void arrange();
    void wire();
    void plan();
    /// Gets the plan from `drawn`, off the GUI thread, and traces the selected rank through it.
    void trace(const std::function<std::shared_ptr<const DrawnPlan>(const Progress&)>& drawn);
    void showPlan(const std::shared_ptr<const DrawnPlan>& drawn, const std::shared_ptr<const RankTrace>& traced,
                  const std::shared_ptr<const StackPicture>& stack);
    void showFailure(const Finding& finding);
    void showTime();
    bool needsCloseUp() const { return m_plan && m_plan->plan().rankCount() > FlowPicture::mostFollowed; }

    ChangeFieldsRow* m_fields;
    Segments* m_planners;
    PlanePicker* m_plane;
    QLabel* m_sentence;
    Canvas* m_flow;
    Canvas* m_closeUp;
    Canvas* m_stack;
    Panel* m_stackPanel;
    Inspector* m_inspector;
    PlannerComparison* m_comparison;
    BarChart* m_steps;
    QLabel* m_operators;
    std::shared_ptr<const DrawnPlan> m_plan;
    std::shared_ptr<const RankTrace> m_trace;
    std::optional<Finding> m_failure;
    Viewpoint m_plannedFor;
    bool m_planning = false;
};

RedistributePage::RedistributePage(Document& document)
    : Page(document)
    , m_fields(new ChangeFieldsRow(document))
    , m_planners(new Segments({titleOf(allPlanners[0]), titleOf(allPlanners[1]), titleOf(allPlanners[2])}))
    , m_plane(new PlanePicker(document))
    , m_sentence(plainLabel({}, Font::Title))
    , m_flow(new Canvas("Blocks in motion"))
    , m_closeUp(new Canvas("The selected rank's group"))
    , m_stack(new Canvas("Transform stack"))
    , m_stackPanel(new Panel("Transform stack", m_stack))
    , m_inspector(new Inspector)
    , m_comparison(new PlannerComparison(document))
    , m_steps(new BarChart("Held and received by step"))
    , m_operators(plainLabel({}, Font::MonoSmall))
{
    arrange();
    wire();
}

void RedistributePage::arrange()
{
    m_sentence->setObjectName("Sentence");
    m_sentence->setWordWrap(true);
    m_sentence->setFixedHeight(38);
    m_sentence->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_planners->setAccessibleName("Planner");
    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(4, 0, 0, 0);
    heading->addWidget(m_sentence, 1);
    heading->addSpacing(8);
    heading->addWidget(m_plane);
    heading->addWidget(m_planners, 0, Qt::AlignVCenter);
    auto* pictures = new QHBoxLayout;
    pictures->addWidget(m_flow, 2);
    pictures->addWidget(m_closeUp, 3);
    m_closeUp->hide();
    auto* flowPanel = new QFrame;
    flowPanel->setObjectName("panel");
    auto* flowColumn = new QVBoxLayout(flowPanel);
    flowColumn->setContentsMargins(10, 6, 10, 8);
    flowColumn->setSpacing(2);
    flowColumn->addLayout(heading);
    flowColumn->addLayout(pictures, 1);

    m_stackPanel->addTool(new Transport(document().player()), 2);
    m_steps->setFixedHeight(150);
    m_operators->setObjectName("Operators");
    m_operators->setWordWrap(true);
    m_operators->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_inspector->addSection("Received, busiest device", m_comparison);
    m_inspector->addSection("Per device, by step", m_steps);
    m_inspector->addSection("This rank's operators", m_operators);
    m_inspector->addSection("Settings", new PlanSettings(document()));

    QGridLayout* grid = gridBeside(m_inspector);
    grid->addWidget(m_fields, 0, 0);
    grid->addWidget(flowPanel, 1, 0);
    grid->addWidget(m_stackPanel, 2, 0);
    grid->setRowStretch(1, 65);
    grid->setRowStretch(2, 35);
    m_stackPanel->setMaximumHeight(330);
}

void RedistributePage::wire()
{
    Document& all = document();
    const auto select = [this](Index rank) {
        const Plan& plan = m_plan->plan();
        document().selectRank(rank
                              + (plan.target.mesh().positionOf(rank) ? plan.targetFirstRank : plan.sourceFirstRank));
    };
    for (Canvas* canvas : {m_flow, m_closeUp, m_stack}) {
        connect(canvas, &Canvas::picked, this, select);
        for (Canvas* other : {m_flow, m_closeUp, m_stack})
            connect(canvas, &Canvas::hovered, other, &Canvas::setHovered);
    }
    connect(m_flow, &Canvas::activated, m_flow, [this](Index rank) { m_flow->reveal(rank); });
    connect(&all, &Document::rankSought, this, [this] {
        if (m_plan)
            m_flow->reveal(m_plan->localRank(document().viewpoint().rank));
    });
    connect(m_stack, &Canvas::scrubbed, &all.player(), &Player::seek);
    connect(m_steps, &BarChart::picked, &all.player(), &Player::seek);
    connect(&all.player(), &Player::changed, this, &RedistributePage::showTime);
    connect(m_planners, &Segments::chosen, this, [&all](int index) {
        Viewpoint viewpoint = all.viewpoint();
        viewpoint.planner = allPlanners[index];
        all.setViewpoint(viewpoint);
    });
}

void RedistributePage::refresh(Document::Changes changes)
{
    const Viewpoint& now = document().viewpoint();
    const Viewpoint before = std::exchange(m_plannedFor, now);
    const Side& target = document().shownTensor().target;
    const bool otherStage =
        target.layouts.size() > 1 && now.rank / target.devicesPerStage != before.rank / target.devicesPerStage;
    const bool otherPair = changes.testFlag(Document::TensorChanged) || otherStage || now.form != before.form;
    if (changes.testFlag(Document::TensorChanged))
        m_fields->refresh();
    m_flow->setDevicesPerHost(now.cluster.devicesPerHost);
    if (otherPair || now.planner != before.planner || now.plane != before.plane
        || (m_planning && now.rank != before.rank))
        plan();
    else if (now.rank != before.rank && m_plan)
        trace([drawn = m_plan](const Progress&) { return drawn; });
    else if (!m_planning)
        document().player().setSteps(m_plan ? static_cast<int>(m_plan->plan().steps.size()) : 0);
    if (otherPair || now.cluster != before.cluster)
        m_comparison->compare();
}

void RedistributePage::plan()
{
    m_planning = true;
    trace([shownTensor = document().shownTensor(), viewpoint = document().viewpoint()](const Progress& progress) {
        auto plan = std::make_shared<Plan>(makePlan(requestFor(shownTensor, viewpoint), progress));
        if (shownTensor.refusal && !viewpoint.planner)
            plan->notes.push_back(shownTensor.refusal->message + '.');
        if (shownTensor.target == Side())
            plan->notes.emplace_back("There is no target, so this plan gathers the whole tensor on every device. Type "
                                     "a target into the To field, or open one.");
        return std::make_shared<const DrawnPlan>(std::move(plan), shownTensor.tensor.dtype, viewpoint.plane, progress);
    });
}

void RedistributePage::trace(const std::function<std::shared_ptr<const DrawnPlan>(const Progress&)>& drawn)
{
    const auto work = [this, drawn, rank = document().viewpoint().rank](const Progress& progress) -> Jobs::Outcome {
        const auto plan = drawn(progress);
        const auto traced = std::make_shared<const RankTrace>(plan->plan(), plan->localRank(rank), progress);
        return [this, plan, traced, stack = std::make_shared<const StackPicture>(plan, traced)] {
            showPlan(plan, traced, stack);
        };
    };
    document().jobs().run("plan", this, work, [this](const Finding& finding) { showFailure(finding); });
}

void RedistributePage::showPlan(const std::shared_ptr<const DrawnPlan>& drawn,
                                const std::shared_ptr<const RankTrace>& traced,
                                const std::shared_ptr<const StackPicture>& stack)
{
    const bool sameMesh = m_plan && m_plan->mesh().sizes() == drawn->mesh().sizes();
    m_plan = drawn;
    m_trace = traced;
    m_failure.reset();
    m_planning = false;
    const Plan& plan = drawn->plan();
    m_flow->setPicture(std::make_shared<FlowPicture>(drawn, traced, FlowPicture::Cast::AllRanks));
    m_closeUp->setPicture(std::make_shared<FlowPicture>(drawn, traced, FlowPicture::Cast::Group));
    m_closeUp->setVisible(needsCloseUp());
    m_stack->setPicture(stack);
    if (!sameMesh)
        m_flow->fit();
    for (Canvas* canvas : {m_flow, m_closeUp, m_stack})
        canvas->setSelected(traced->rank);
    m_plane->setPlane(&drawn->source().tensor->plane());
    m_planners->setCurrent(static_cast<int>(plan.planner));
    m_comparison->setCurrent(plan.planner);
    m_stackPanel->setNote(QString("bold: what rank %1 needs").arg(drawn->rankName(traced->rank)));

    Facts facts = planFacts(plan, traced->rank, traced->needed, traced->enough);
    facts.title = "Rank " + drawn->rankName(traced->rank).toStdString();
    if (const auto position = drawn->mesh().positionOf(traced->rank))
        facts.aside = coordinatesText(drawn->mesh(), *position);
    if (plan.error)
        facts.items.insert(facts.items.begin(), {Facts::Kind::Warning, "Not verified. " + findingText(*plan.error)});
    m_inspector->setFacts(std::move(facts));
    m_operators->setText(operatorLines(plan, traced->rank));

    const Amounts& amounts = drawn->amounts();
    BarChart::Data data{
        .categories = {"0"},
        .series = {{"held", {amounts.amount(checkedProduct(plan.source.largestLocalShape()))}}, {"received", {0}}},
        .unit = unitOf(amounts),
        .stacked = false};
    for (const Step& step : plan.steps) {
        data.categories << QString::number(data.categories.size());
        data.series[0].values << amounts.amount(step.traffic.block);
        data.series[1].values << amounts.amount(step.traffic.busiest);
    }
    m_steps->setData(std::move(data));
    document().player().setSteps(static_cast<int>(plan.steps.size()));
}

void RedistributePage::showFailure(const Finding& finding)
{
    m_plan.reset();
    m_trace.reset();
    m_failure = finding;
    m_planning = false;
    m_flow->setMessage(sentenceOf(finding));
    m_closeUp->setMessage({});
    m_closeUp->hide();
    m_stack->setMessage("Choose another planner or tensor, or correct the fields above.");
    m_stackPanel->setNote({});
    m_plane->setPlane(nullptr);
    if (const auto planner = document().viewpoint().planner) {
        m_planners->setCurrent(static_cast<int>(*planner));
        m_comparison->setCurrent(*planner);
    }
    m_inspector->setFacts(Facts{"No plan"}.warning(findingText(finding, false)));
    m_operators->setText("None.");
    m_steps->setData({});
    document().player().setSteps(0);
}

void RedistributePage::showTime()
{
    const double time = document().player().time();
    for (Canvas* canvas : {m_flow, m_closeUp, m_stack})
        canvas->setTime(time);
    setTone(m_sentence, m_plan && !m_plan->plan().verified() ? "error" : "");
    if (!m_plan) {
        m_sentence->setText(m_failure ? "There is no plan for this pair" : "");
        setStatus({});
        return;
    }
    const Plan& plan = m_plan->plan();
    const auto step = momentOf(plan, time).step;
    const QString sentence = sentenceOf(plan, time);
    if (sentence != m_sentence->text()) {
        m_sentence->setFont(fontOf(sentence.size() > 110 ? Font::LabelStrong : Font::Title));
        m_sentence->setText(sentence);
        m_sentence->setToolTip(literalTooltip({sentence}));
    }
    m_steps->setHighlighted(step ? static_cast<int>(*step) + 1 : 0);
    const QString place = step ? QString("Step %1 of %2").arg(*step + 1).arg(plan.steps.size())
                               : shown(countText(std::ssize(plan.steps), "step"));
    setStatus(place
              + (plan.verified() ? " · verified: every rank ends with its target slice"
                                 : " · not verified: this plan misplaces data")
              + " · colour is where the data started" + (needsCloseUp() ? ", grey is a mix" : "")
              + ", dashes are the target");
}

Figure RedistributePage::figure(double time) const
{
    using Mark = Figure::Key::Mark;
    const ShownTensor& shownTensor = document().shownTensor();
    Figure figure{.title = shownTensor.name.empty() ? "Redistribution" : shown(shownTensor.name),
                  .time = time,
                  .failure = m_failure};
    if (!m_plan)
        return figure;
    const Plan& plan = m_plan->plan();
    const QString type = plan.shapeKnown ? shown(tensorTypeText(shownTensor.tensor)) : "shape unknown";
    figure.subtitle = QString("%1  from  %2  to  %3  ·  %4 planner")
                          .arg(type, shown(layoutText(plan.source.layout())), shown(layoutText(plan.target.layout())),
                               titleOf(plan.planner));
    figure.steps = static_cast<int>(plan.steps.size());
    figure.error = plan.error;
    const double top = 0.68;
    const auto pictures = [all = m_flow->painter(),
                           closeUp = needsCloseUp() ? m_closeUp->painter() : nullptr](QPainter& painter, View view) {
        const double whole = view.frame.width();
        view.frame.setWidth(closeUp ? whole * 0.4 : whole);
        all(painter, view);
        view.frame.adjust(whole * 0.42, 0, whole * 0.6, 0);
        if (closeUp)
            closeUp(painter, view);
    };
    figure.parts = {{sentenceOf(plan, time), {}, {0, 0, 1, top}, pictures},
                    {{}, {}, {0, top, 0.76, 1 - top}, m_stack->painter()},
                    {"Received, busiest device", {}, {0.76, top, 0.24, 1 - top}, m_comparison->chart()->painter()}};
    figure.legend = {
        {Mark::Blocks, needsCloseUp() ? "where the data started; grey is a mix" : "where the data started"},
        {Mark::Dashes, "target"},
        {Mark::Line, QString("what rank %1 depends on").arg(m_plan->rankName(m_trace->rank))}};
    if (!plan.source.layout().partialAxes().empty())
        figure.legend.append({Mark::Stripes, "partial values"});
    return figure;
}

std::optional<Table> RedistributePage::table() const
{
    return m_plan ? std::optional(stepTable(m_plan->plan(), m_plan->amounts())) : std::nullopt;
}

const bool redistributeRegistered = registerPage(
    {.order = 110, .name = "redistribute", .title = "Redistribute", .make = [](Document& document) -> Page* {
         return new RedistributePage(document);
     }});

} // namespace
} // namespace shardscope
