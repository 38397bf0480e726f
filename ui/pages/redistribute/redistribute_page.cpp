#include "core/base/text.h"
#include "core/notation/notation.h"
#include "core/plan/mindspore/operators.h"
#include "core/plan/sentences.h"
#include "core/report/finding_text.h"
#include "core/report/rank_report.h"
#include "core/report/ring_report.h"
#include "ui/pages/page.h"
#include "ui/pages/plane_picker.h"
#include "ui/pages/redistribute/plan_settings.h"
#include "ui/pages/redistribute/planner_comparison.h"
#include "ui/pages/tensor_fields.h"
#include "ui/pages/transport.h"
#include "ui/pictures/cell_marks.h"
#include "ui/pictures/redistribute/flow_picture.h"
#include "ui/pictures/redistribute/hops_picture.h"
#include "ui/pictures/redistribute/outcome_picture.h"
#include "ui/pictures/redistribute/ring_picture.h"
#include "ui/pictures/redistribute/stack_picture.h"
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

/// The whole mesh on the left, and the close-up on the right.
Drawing withCloseUp(const Drawing& all, const Drawing& closeUp)
{
    const auto sideOf = [](View view, bool right) {
        const double width = view.frame.width();
        view.frame.adjust(right ? width * 0.42 : 0, 0, right ? 0 : -width * 0.6, 0);
        return view;
    };
    return {[=](QPainter& painter, const View& view) {
                all.paint(painter, sideOf(view, false));
                closeUp.paint(painter, sideOf(view, true));
            },
            [=](const QPointF& point, const View& view) {
                const bool right = sideOf(view, true).frame.contains(point);
                return (right ? closeUp : all).hitTest(point, sideOf(view, right));
            },
            all.click};
}

/// The pictures of a plan for one rank.
struct PlanPictures {
    PlanPictures(const std::shared_ptr<const DrawnPlan>& drawn, Rank rank, const Progress& progress)
        : plan(drawn)
        , trace(std::make_shared<const RankTrace>(plan->plan(), plan->localRank(rank), progress))
        , stack(std::make_shared<const StackPicture>(plan, trace))
        , all(std::make_shared<const FlowPicture>(plan, trace, FlowPicture::Cast::AllRanks))
        , group(std::make_shared<const FlowPicture>(plan, trace, FlowPicture::Cast::Group))
        , hops(HopPlan::hasRings(plan->plan()) ? std::make_shared<const HopPlan>(plan, trace->rank) : nullptr)
    {
    }

    std::shared_ptr<const DrawnPlan> plan;
    std::shared_ptr<const RankTrace> trace;
    std::shared_ptr<const StackPicture> stack;
    std::shared_ptr<const Picture> all;
    std::shared_ptr<const Picture> group;
    /// Null if no step can run around a ring.
    std::shared_ptr<const HopPlan> hops;
};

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
    void showPlan(const PlanPictures& pictures);
    void showFacts();
    void showFailure(const Finding& finding);
    void showTime();
    QList<Figure::Key> legend(bool ring) const;
    /// In hops if those are shown, and otherwise in steps.
    int duration() const
    {
        if (m_hops)
            return static_cast<int>(m_hops->beats().size());
        return static_cast<int>(m_plan ? m_plan->plan().steps.size() : 0);
    }
    QString sentenceAt(double time) const
    {
        return m_hops ? m_hops->sentenceAt(time) : sentenceOf(m_plan->plan(), time);
    }
    bool needsCloseUp() const { return m_plan && !m_hops && m_plan->plan().rankCount() > FlowPicture::mostFollowed; }

    ChangeFieldsRow* m_fields;
    Segments* m_planners;
    Segments* m_pace = new Segments({"At once", "Hop by hop"});
    PlanePicker* m_plane;
    QLabel* m_sentence;
    Canvas* m_flow;
    Canvas* m_closeUp;
    Canvas* m_outcome = new Canvas("The wrong and the right result");
    Canvas* m_stack;
    Panel* m_stackPanel;
    Inspector* m_inspector;
    PlannerComparison* m_comparison;
    BarChart* m_steps;
    QWidget* m_comparisonSection = nullptr;
    QWidget* m_stepsSection = nullptr;
    QLabel* m_operators;
    std::shared_ptr<const DrawnPlan> m_plan;
    std::shared_ptr<const RankTrace> m_trace;
    /// Null unless the plan is shown hop by hop.
    std::shared_ptr<const HopPlan> m_hops;
    std::pair<const Ring*, std::optional<Index>> m_explainedHop;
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
    heading->addWidget(m_sentence, 1);
    heading->addSpacing(8);
    heading->addWidget(m_plane);
    heading->addWidget(m_planners, 0, Qt::AlignVCenter);
    auto* pictures = new QHBoxLayout;
    pictures->addWidget(m_flow, 2);
    pictures->addWidget(m_closeUp, 3);
    pictures->addWidget(m_outcome, 2);
    m_closeUp->hide();
    m_outcome->hide();
    auto* flowPanel = new Panel(heading);
    flowPanel->body()->addLayout(pictures, 1);

    m_stackPanel->addTool(new Transport(document().player()), 2);
    m_stackPanel->addTool(m_pace);
    m_pace->setToolTip(
        QString("Hop by hop plays all-gather, reduce-scatter and all-reduce around a ring of up to %1 ranks")
            .arg(Ring::mostMembers));
    m_steps->setFixedHeight(150);
    m_operators->setObjectName("Operators");
    m_operators->setWordWrap(true);
    m_operators->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_comparisonSection = m_inspector->addSection("Received, by planner", m_comparison);
    m_stepsSection = m_inspector->addSection("Per device, by step", m_steps);
    m_inspector->addFoldedSection("MindSpore's operators", m_operators);
    m_inspector->addFoldedSection("Settings", new PlanSettings(document()));

    QGridLayout* grid = gridBeside(m_inspector);
    grid->addWidget(m_fields, 0, 0);
    grid->addWidget(flowPanel, 1, 0);
    grid->addWidget(m_stackPanel, 2, 0);
    grid->setRowStretch(1, 65);
    grid->setRowStretch(2, 35);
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
    connect(m_steps, &BarChart::picked, this, [this](int steps) {
        const auto isDone = [&](const HopPlan::Beat& beat) { return std::cmp_less(beat.step, steps); };
        document().player().seek(static_cast<double>(m_hops ? std::ranges::count_if(m_hops->beats(), isDone) : steps));
    });
    connect(m_pace, &Segments::chosen, this, [&all](int index) {
        all.choose("the pace", [&](Viewpoint& viewpoint) { viewpoint.hopByHop = index == 1; });
    });
    connect(&all.player(), &Player::changed, this, &RedistributePage::showTime);
    connect(m_planners, &Segments::chosen, this, [&all](int index) {
        all.choose("the planner", [&](Viewpoint& viewpoint) { viewpoint.planner = allPlanners[index]; });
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
    const bool retraces = now.rank != before.rank || now.hopByHop != before.hopByHop;
    if (changes.testFlag(Document::TensorChanged))
        m_fields->refresh();
    m_flow->setDevicesPerHost(now.cluster.devicesPerHost);
    if (otherPair || now.planner != before.planner || now.plane != before.plane
        || now.coloursByTarget != before.coloursByTarget || (m_planning && retraces))
        plan();
    else if (retraces && m_plan)
        trace([drawn = m_plan](const Progress&) { return drawn; });
    else if (!m_planning)
        setDuration(duration());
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
        return std::make_shared<const DrawnPlan>(std::move(plan), shownTensor.tensor.dtype, viewpoint.plane,
                                                 shownTensor.termValues, progress, viewpoint.coloursByTarget);
    });
}

void RedistributePage::trace(const std::function<std::shared_ptr<const DrawnPlan>(const Progress&)>& drawn)
{
    const auto work = [drawn, rank = document().viewpoint().rank](const Progress& progress) {
        return PlanPictures(drawn(progress), rank, progress);
    };
    document().jobs().run(
        Lane::Plan, this, work, [this](const PlanPictures& pictures) { showPlan(pictures); },
        [this](const Finding& finding) { showFailure(finding); });
}

void RedistributePage::showPlan(const PlanPictures& pictures)
{
    const auto& [drawn, traced, stack, all, group, hops] = pictures;
    const bool sameMesh = m_plan && m_plan->mesh().sizes() == drawn->mesh().sizes();
    m_plan = drawn;
    m_trace = traced;
    m_hops = document().viewpoint().hopByHop ? hops : nullptr;
    m_failure.reset();
    m_planning = false;
    const Plan& plan = drawn->plan();
    m_flow->setPicture(
        m_hops ? std::make_shared<RingPicture>(hops, plan.rankCount() > FlowPicture::mostFollowed ? group : all) : all);
    m_closeUp->setPicture(group);
    m_closeUp->setVisible(needsCloseUp());
    m_outcome->setPicture(OutcomePicture::of(drawn, traced->rank));
    m_outcome->setVisible(m_outcome->picture() != nullptr);
    m_stack->setPicture(m_hops ? std::shared_ptr<const Picture>(std::make_shared<HopsPicture>(hops)) : stack);
    m_stackPanel->setTitle(m_hops ? "Hops" : "Transform stack");
    m_stackPanel->setMaximumHeight(m_hops ? 134 : 330);
    m_stack->setMinimumHeight(m_hops ? 70 : stack->leastHeight());
    m_comparisonSection->setVisible(!m_hops);
    m_pace->setCurrent(m_hops ? 1 : 0);
    m_pace->setEnabled(hops != nullptr);
    if (!sameMesh)
        m_flow->fit();
    for (Canvas* canvas : {m_flow, m_closeUp, m_stack})
        canvas->setSelected(traced->rank);
    m_plane->setPlane(&drawn->source().tensor->plane());
    m_planners->setCurrent(static_cast<int>(plan.planner));
    m_comparison->setCurrent(plan.planner);
    m_stackPanel->setNote(m_hops ? "" : QString("bold: what rank %1 needs").arg(drawn->rankName(traced->rank)));
    showFacts();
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
    m_stepsSection->show();
    setDuration(duration());
}

void RedistributePage::showFacts()
{
    const Plan& plan = m_plan->plan();
    const HopPlan::Beat beat = m_hops ? m_hops->beatAt(document().player().time()) : HopPlan::Beat();
    m_explainedHop = {beat.ring, beat.hop};
    if (beat.hop)
        return m_inspector->setFacts(hopFacts(*beat.ring, m_plan->amounts(), m_plan->source().tensor->termValues(),
                                              m_hops->memberIn(*beat.ring), *beat.hop, plan.targetFirstRank));
    Facts facts = planFacts(plan, m_plan->amounts().dtype, m_trace->rank, m_trace->needed, m_trace->enough);
    facts.title = "Rank " + m_plan->rankName(m_trace->rank).toStdString();
    if (const auto position = m_plan->mesh().positionOf(m_trace->rank))
        facts.aside = coordinatesText(m_plan->mesh(), *position);
    if (plan.error)
        facts.items.insert(facts.items.begin(), {Facts::Kind::Warning, "Not verified. " + findingText(*plan.error)});
    m_inspector->setFacts(std::move(facts));
}

void RedistributePage::showFailure(const Finding& finding)
{
    m_plan.reset();
    m_trace.reset();
    m_hops.reset();
    m_pace->setEnabled(false);
    m_failure = finding;
    m_planning = false;
    m_flow->setMessage(sentenceOf(finding));
    m_closeUp->setMessage({});
    m_closeUp->hide();
    m_outcome->hide();
    m_stack->setMessage("Choose another planner or tensor, or correct the fields above.");
    m_stackPanel->setNote({});
    m_plane->setPlane(nullptr);
    if (const auto planner = document().viewpoint().planner) {
        m_planners->setCurrent(static_cast<int>(*planner));
        m_comparison->setCurrent(*planner);
    }
    m_inspector->setFacts(Facts{"No plan"}.warning(findingText(finding, false)));
    m_operators->setText("None.");
    m_stepsSection->hide();
    setDuration(0);
}

void RedistributePage::showTime()
{
    const double time = document().player().time();
    for (Canvas* canvas : {m_flow, m_closeUp, m_stack})
        canvas->setTime(time);
    if (!m_plan) {
        m_sentence->setText(m_failure ? "There is no plan for this pair" : "");
        setStatus({});
        setHueMeaning({});
        return;
    }
    const Plan& plan = m_plan->plan();
    const auto step = momentOf(plan, m_hops ? m_hops->stepsAt(time) : time).step;
    const HopPlan::Beat beat = m_hops ? m_hops->beatAt(time) : HopPlan::Beat();
    if (m_explainedHop != std::pair(beat.ring, beat.hop))
        showFacts();
    const QString sentence = sentenceAt(time);
    if (sentence != m_sentence->text()) {
        m_sentence->setFont(fontOf(sentence.size() > 110 ? Font::LabelStrong : Font::Title));
        m_sentence->setText(sentence);
        m_sentence->setToolTip(literalTooltip({sentence}));
    }
    m_steps->setHighlighted(step ? static_cast<int>(*step) + 1 : 0);
    QString moment = shown(countText(std::ssize(plan.steps), "step"));
    if (beat.hop)
        moment = QString("Hop %1 of %2").arg(*beat.hop + 1).arg(beat.ring->hops());
    else if (step)
        moment = QString("Step %1 of %2").arg(*step + 1).arg(plan.steps.size());
    QStringList status{moment, plan.verified() ? "verified: every rank ends with its target slice"
                                               : "not verified: this plan misplaces data"};
    const QList<Figure::Key> keys = legend(beat.ring != nullptr);
    setHueMeaning(keys[0].text);
    status << "dashes: " + keys[1].text;
    if (plan.rankCount() > RankTrace::mostTraced && !beat.ring)
        status << QString("only rank %1's blocks fly").arg(m_plan->rankName(m_trace->rank));
    setStatus(status.join(" · "));
}

QList<Figure::Key> RedistributePage::legend(bool ring) const
{
    using Mark = Figure::Key::Mark;
    const Layout& source = m_plan->plan().source.layout();
    QString colours = m_plan->coloursByTarget() ? "where the data belongs" : "where the data started";
    colours += needsCloseUp() ? "; grey is a mix" : "";
    if (!source.partialAxes().empty())
        colours = "whose term it is; grey is a " + shown(source.reduction());
    return {
        {Mark::Blocks, colours},
        {Mark::Dashes, ring ? "the chunk that arrives" : "the target", {}, "devices"},
        ring ? Figure::Key{Mark::Outline, "the chunk that is sent"}
             : Figure::Key{
                   Mark::Line, QString("what rank %1 depends on").arg(m_plan->rankName(m_trace->rank)), {}, "steps"}};
}

Figure RedistributePage::figure(double time) const
{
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
    figure.steps = duration();
    figure.error = plan.error;
    const double top = m_hops ? 0.79 : 0.68;
    Drawing pictures = m_flow->drawing();
    if (needsCloseUp())
        pictures = withCloseUp(pictures, m_closeUp->drawing());
    // MindSpore's planner does not add sums up, so there is nothing to compare it with.
    const bool compares = !m_hops && plan.source.layout().partialAxes().empty();
    const double left = m_outcome->isHidden() ? 1 : 0.6;
    figure.parts = {{"devices", sentenceAt(time), {}, {0, 0, left, top}, pictures},
                    {"steps", {}, {}, {0, top, compares ? 0.76 : 1, 1 - top}, m_stack->drawing()}};
    if (compares)
        figure.parts.append(
            {"planners", "Received, busiest device", {}, {0.76, top, 0.24, 1 - top}, m_comparison->chart()->drawing()});
    else if (!m_hops)
        figure.parts.front().note = "a rank receives " + shown(m_plan->amounts().text(plan.traffic.busiest));
    if (!m_outcome->isHidden())
        figure.parts.append({"result", {}, {}, {left, 0, 1 - left, top}, m_outcome->drawing()});
    figure.main = "devices";
    figure.still = m_hops || m_plan->mesh().axes().size() > 1 || m_plan->source().tensor->plane().aspect() < 0.8
                       ? Figure::Still::SideBySide
                       : Figure::Still::OneAboveTheOther;
    figure.legend = legend(m_hops && m_hops->beatAt(time).ring);
    if (m_plan->source().tensor->plane().numbered())
        figure.legend.append({Figure::Key::Mark::None, numbersText(plan.source.layout()), {}, "devices", !m_hops});
    return figure;
}

std::optional<Table> RedistributePage::table() const
{
    return m_plan ? std::optional(stepTable(m_plan->plan(), m_plan->amounts())) : std::nullopt;
}

const bool redistributeRegistered =
    registerPage({.order = 110,
                  .name = "redistribute",
                  .title = "Redistribute",
                  .make = [](Document& document) -> Page* { return new RedistributePage(document); },
                  .plays = true});

} // namespace
} // namespace shardscope
