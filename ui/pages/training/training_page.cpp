#include "ui/charts/memory_chart.h"
#include "ui/pages/page.h"
#include "ui/pages/training/fit_panel.h"
#include "ui/pages/training/training_fields.h"
#include "ui/pages/transport.h"
#include "ui/pictures/training/budget_picture.h"
#include "ui/pictures/training/parts_picture.h"
#include "ui/pictures/training/timeline_picture.h"
#include "ui/pictures/training/zero_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"

#include <QElapsedTimer>
#include <QPushButton>

namespace shardscope {
namespace {

/// One training step: its schedule, its memory, and the other degrees that the same devices could have.
class TrainingPage : public Page {
public:
    explicit TrainingPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override { return m_step ? std::optional(m_fitPanel->rows()) : std::nullopt; }
    std::optional<Index> rankCount() const override
    {
        return m_step ? std::optional(setup().degrees.devices()) : std::nullopt;
    }

private:
    const Setup& setup() const { return m_step->estimate.setup; }
    Index stage() const { return document().viewpoint().rank / setup().degrees.stageDevices() % setup().degrees.pp; }
    bool showsZero() const { return m_step && setup().degrees.pp == 1 && !document().viewpoint().showsTimeline; }
    int duration() const
    {
        if (showsZero())
            return ZeroPicture::duration;
        return m_step ? m_step->duration() : 0;
    }
    void arrange();
    void wire();
    void estimate();
    void showStep();
    void showParts();
    void pick(Index item, bool opens);

    TrainingFields* m_fields = new TrainingFields(document());
    Canvas* m_canvas = new Canvas("Training step");
    Segments* m_views = new Segments({"ZeRO stages", "Timeline"});
    MemoryChart* m_chart = new MemoryChart;
    ElidedLabel* m_layerFormula = new ElidedLabel(Font::Small, "muted");
    QPushButton* m_target = new QPushButton("Convert to this");
    Canvas* m_parts = new Canvas("Parts");
    Segments* m_sums = new Segments({"Memory", "Time"});
    Panel* m_stepPanel = new Panel("One step", m_canvas);
    Panel* m_memoryPanel = new Panel({}, m_chart);
    FitPanel* m_fitPanel = new FitPanel(document());
    Panel* m_partsPanel = new Panel("Part by part", m_parts);
    /// The last good one.
    std::shared_ptr<const DrawnStep> m_step;
    /// The one before the user began to type. A mistake goes back to it, and not to that of a half-typed text.
    std::shared_ptr<const DrawnStep> m_beforeTyping;
    const Field* m_typedInto = nullptr;
    QElapsedTimer m_sinceLastChange;
    std::shared_ptr<const TimelinePicture> m_timeline;
    std::optional<Finding> m_failure;
    std::optional<Viewpoint> m_estimatedFor;
    bool m_estimating = false;
};

TrainingPage::TrainingPage(Document& document)
    : Page(document)
{
    arrange();
    wire();
}

void TrainingPage::arrange()
{
    auto* transport = new Transport(document().player());
    transport->setMaximumWidth(260);
    m_stepPanel->addTool(transport);
    m_stepPanel->addTool(m_views);
    m_stepPanel->addTool(m_fields->schedule());
    m_partsPanel->addTool(m_sums);
    m_memoryPanel->body()->addWidget(m_layerFormula);
    m_target->setObjectName(m_target->text());
    m_target->setToolTip("Make these degrees the target of the open model, and go to the Convert page");
    m_target->hide();
    m_fitPanel->body()->addWidget(m_target);
    auto* left = new QVBoxLayout;
    auto* right = new QVBoxLayout;
    for (const auto& [column, upper, lower] :
         {std::tuple<QVBoxLayout*, Panel*, Panel*>(left, m_stepPanel, m_memoryPanel),
          {right, m_fitPanel, m_partsPanel}}) {
        column->addWidget(upper, 47);
        column->addWidget(lower, 53);
        for (Panel* panel : {upper, lower})
            panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    }
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(12, 10, 10, 10);
    grid->setSpacing(10);
    grid->addWidget(m_fields, 0, 0, 1, 2);
    grid->addLayout(left, 1, 0);
    grid->addLayout(right, 1, 1);
    grid->setColumnStretch(0, 65);
    grid->setColumnStretch(1, 35);
    grid->setColumnMinimumWidth(1, 384);
    grid->setRowStretch(1, 1);
}

void TrainingPage::wire()
{
    Player& player = document().player();
    connect(&player, &Player::changed, this, [this, &player] {
        m_canvas->setTime(player.time());
        m_chart->setTime(player.time());
    });
    connect(m_canvas, &Canvas::scrubbed, &player, &Player::seek);
    connect(m_chart, &MemoryChart::scrubbed, &player, &Player::seek);
    connect(m_canvas, &Canvas::picked, this, [this](Index item) { pick(item, false); });
    connect(m_canvas, &Canvas::activated, this, [this](Index item) { pick(item, true); });
    connect(m_canvas, &Canvas::moved, this, [this] {
        if (m_timeline)
            m_chart->setVisibleTime(m_timeline->visibleTime(m_canvas->view()));
    });
    connect(m_views, &Segments::chosen, this, [this](int index) {
        document().choose("the view", [=](Viewpoint& viewpoint) { viewpoint.showsTimeline = index == 1; });
    });
    connect(m_sums, &Segments::chosen, this, [this](int index) {
        document().choose("the view", [=](Viewpoint& viewpoint) { viewpoint.showsTimeParts = index == 1; });
    });
    connect(m_target, &QPushButton::clicked, this, [this] {
        document().openTarget(targetText(*m_step->model, setup()));
        document().changeViewpoint([](Viewpoint& viewpoint) {
            viewpoint.page = "convert";
            viewpoint.showsTraining = false;
            viewpoint.showsTarget = true;
        });
    });
}

void TrainingPage::refresh(Document::Changes changes)
{
    const Viewpoint& now = document().viewpoint();
    const std::optional<Viewpoint> before = std::exchange(m_estimatedFor, now);
    const bool otherStep = !before || now.training != before->training || now.cluster != before->cluster
                           || (now.training.model.empty() && changes.testFlag(Document::ModelChanged));
    if (takePlayer() || otherStep || now.showsTimeline != before->showsTimeline)
        document().player().expectPlan();
    if (otherStep) {
        m_fields->refresh();
        estimate();
    } else if (!m_estimating) {
        showStep();
    }
}

void TrainingPage::estimate()
{
    m_estimating = true;
    document().jobs().drop(Lane::WhatFits);
    constexpr int typingPause = 3000;
    const Field* field = m_fields->editedField();
    if (std::exchange(m_typedInto, field) != field || field == nullptr || m_sinceLastChange.hasExpired(typingPause))
        m_beforeTyping = m_step;
    m_sinceLastChange.start();
    const auto work = [viewpoint = document().viewpoint(), source = document().source()](const Progress&) {
        const auto model = std::make_shared<const TrainedModel>(requestedModel(viewpoint.training, source));
        return std::make_shared<const DrawnStep>(model, setupFor(*model, viewpoint.training), viewpoint.cluster);
    };
    const auto done = [this](const std::shared_ptr<const DrawnStep>& step) {
        m_step = step;
        m_failure.reset();
        m_estimating = false;
        m_fields->showSetup(*step->model, setup());
        m_canvas->fit();
        showStep();
        m_fitPanel->showStep(step);
    };
    document().jobs().run(Lane::Training, this, work, done, [this](const Finding& finding) {
        m_failure = finding;
        m_estimating = false;
        m_step = m_beforeTyping;
        m_fields->showFailure(finding, m_step ? shown(degreesText(*m_step->model, setup())) : QString());
        showStep();
        if (m_step)
            m_fitPanel->showStep(m_step);
    });
}

void TrainingPage::showStep()
{
    m_views->setVisible(m_step && setup().degrees.pp == 1);
    m_views->setCurrent(showsZero() ? 0 : 1);
    m_fields->schedule()->setVisible(!showsZero() || m_failure);
    m_fitPanel->showView();
    m_memoryPanel->setVisible(m_step && !showsZero());
    m_target->setVisible(m_step && document().viewpoint().training.model.empty() && !isOwnJob(*m_step->model, setup())
                         && !m_failure);
    if (!m_step) {
        m_canvas->setMessage("Choose a model above, or correct the fields.");
        return setDuration(0);
    }
    m_timeline = showsZero() ? nullptr : std::make_shared<TimelinePicture>(m_step);
    m_canvas->setSelected(showsZero() ? setup().zero : TimelinePicture::itemOf(stage()));
    m_canvas->setHovered({});
    m_canvas->setPicture(showsZero() ? std::shared_ptr<const Picture>(std::make_shared<ZeroPicture>(m_step))
                                     : m_timeline);
    const QString hint = setup().degrees.pp > 1 ? "Point at a pass to follow its micro-batch" : "";
    m_stepPanel->setNote(showsZero() ? ZeroPicture(m_step).note() : hint);
    setHueMeaning(showsZero() ? "a colour per device's share" : "a colour per micro-batch");
    m_chart->setStep(m_step, stage());
    m_memoryPanel->setTitle(QString("Memory of one device in stage %1").arg(stage()));
    m_layerFormula->setText(shown(layerFormula(m_step->estimate)));
    showParts();
    setStatus(shown(trainingHeadline(*m_step->model, setup()) + " · " + setupText(setup())));
    setDuration(duration());
}

void TrainingPage::showParts()
{
    const bool ofTime = document().viewpoint().showsTimeParts;
    m_sums->setCurrent(ofTime ? 1 : 0);
    m_parts->setPicture(std::make_shared<PartsPicture>(ofTime ? PartsPicture::ofTime(*m_step)
                                                              : PartsPicture::ofPeak(*m_step, stage())));
    const QString note =
        ofTime ? QString("slowest: stage %1").arg(m_step->estimate.slowestStage) : QString("stage %1").arg(stage());
    m_partsPanel->setNote(setup().degrees.pp > 1 ? note : "");
}

void TrainingPage::pick(Index item, bool opens)
{
    if (!showsZero())
        return document().selectRank(TimelinePicture::stageOf(item) * setup().degrees.stageDevices());
    const ZeroPhase& phase = ZeroPicture::phaseAt(item % ZeroPicture::stageCount, document().player().time());
    if (phase.collective && (opens || item >= ZeroPicture::stageCount))
        playChange(zeroCollective(phase, ZeroPicture(m_step).devicesDrawn()),
                   phase.movesWeights ? "weights" : "gradients", false);
    else if (item < ZeroPicture::stageCount)
        document().choose("the ZeRO stage", [=](Viewpoint& viewpoint) { viewpoint.training.zero = item; });
}

Figure TrainingPage::figure(double time) const
{
    Figure figure{.title = "A training step", .time = time, .failure = m_failure};
    if (!m_step || m_failure)
        return figure;
    figure.title = shown(trainingHeadline(*m_step->model, setup()));
    figure.subtitle = shown(setupText(setup()) + ". " + layerFormula(m_step->estimate));
    figure.steps = duration();
    constexpr double left = 0.63;
    constexpr double top = 0.46;
    figure.parts = {{"step",
                     m_stepPanel->title(),
                     showsZero() ? m_stepPanel->note() : "",
                     {0, 0, left, showsZero() ? 1 : top},
                     m_canvas->drawing()},
                    {"fits", m_fitPanel->title(), m_fitPanel->note(), {left, 0, 1 - left, top}, m_fitPanel->drawing()}};
    const QRectF corner(left, top, 1 - left, 1 - top);
    const bool ofTime = document().viewpoint().showsTimeParts;
    const auto drawingOfParts = [](PartsPicture picture) {
        return Drawing{
            [parts = std::move(picture)](QPainter& painter, const View& view) { parts.paint(painter, view); }};
    };
    figure.parts.append({"peak", "The peak, part by part", QString("stage %1").arg(stage()), ofTime ? QRectF() : corner,
                         drawingOfParts(PartsPicture::ofPeak(*m_step, stage()))});
    figure.parts.append({"time",
                         "The time, part by part",
                         {},
                         ofTime ? corner : QRectF(),
                         drawingOfParts(PartsPicture::ofTime(*m_step))});
    figure.parts.append({"table", m_fitPanel->title(), m_fitPanel->note(), {}, drawingOf(m_fitPanel->rows())});
    figure.main = "step";
    const BudgetPicture budget(*m_step, stage(), shown(document().viewpoint().mark));
    figure.parts.append(
        {"budget", "Memory of one device", shown(trainedModelText(*m_step->model, setup())), {}, {budget}, 1.25});
    figure.mark = budget.stopsAtLast() ? document().viewpoint().mark : "";
    if (!showsZero()) {
        figure.parts.append({"memory", m_memoryPanel->title(), {}, {0, top, left, 1 - top}, m_chart->drawing()});
        return figure;
    }
    using Mark = Figure::Key::Mark;
    const auto paintStage = [picture = ZeroPicture(m_step, true)](QPainter& painter, const View& view) {
        picture.paint(painter, view);
    };
    figure.parts.append({"stage", {}, {}, {}, {paintStage}, 1.35});
    figure.still = Figure::Still::OneAboveTheOther;
    figure.legend = {{Mark::Blocks, "a colour for each device's share of the parameters", {}, "stage"},
                     {Mark::Outline, "room that is kept free", {}, "stage"},
                     {Mark::Stripes, "not yet added up", {}, "stage"}};
    return figure;
}

const bool trainingRegistered =
    registerPage({.order = 15,
                  .name = "training",
                  .title = "Training",
                  .make = [](Document& document) -> Page* { return new TrainingPage(document); },
                  .hasSidebar = false,
                  .plays = true,
                  .appliesTo =
                      [](const Document& document) {
                          return !document.source() || document.viewpoint().training != Viewpoint().training;
                      }});

} // namespace
} // namespace shardscope
