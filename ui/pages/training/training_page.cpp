#include "ui/charts/memory_chart.h"
#include "ui/pages/training/step_page.h"
#include "ui/pages/transport.h"
#include "ui/pictures/training/budget_picture.h"
#include "ui/pictures/training/parts_picture.h"
#include "ui/pictures/training/timeline_picture.h"
#include "ui/pictures/training/zero_picture.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"

#include <QPushButton>

namespace shardscope {
namespace {

/// One training step: its schedule, its memory, and the other degrees that the same devices could have.
class TrainingPage : public StepPage {
public:
    explicit TrainingPage(Document& document);

    Figure figure(double time) const override;
    std::optional<Table> table() const override { return step() ? std::optional(fitPanel()->rows()) : std::nullopt; }
    std::optional<Index> rankCount() const override
    {
        return step() ? std::optional(setup().degrees.devices()) : std::nullopt;
    }

private:
    Index stage() const { return document().viewpoint().rank / setup().degrees.stageDevices() % setup().degrees.pp; }
    bool showsZero() const { return step() && setup().degrees.pp == 1 && !document().viewpoint().showsTimeline; }
    int duration() const
    {
        if (showsZero())
            return ZeroPicture::duration;
        return step() ? step()->duration() : 0;
    }
    void arrange();
    void wire();
    void showStep() override;
    void showParts();
    void pick(Index item, bool opens);

    Canvas* m_canvas = new Canvas("Training step");
    Segments* m_views = new Segments({"ZeRO stages", "Timeline"});
    MemoryChart* m_chart = new MemoryChart;
    ElidedLabel* m_layerFormula = new ElidedLabel(Font::Small, "muted");
    QPushButton* m_target = new QPushButton("Convert to this");
    Canvas* m_parts = new Canvas("Parts");
    Segments* m_sums = new Segments({"Memory", "Time"});
    Panel* m_stepPanel = new Panel("One step", m_canvas);
    Panel* m_memoryPanel = new Panel({}, m_chart);
    Panel* m_partsPanel = new Panel("Part by part", m_parts);
    std::shared_ptr<const TimelinePicture> m_timeline;
    std::shared_ptr<const DrawnStep> m_fittedFor;
};

TrainingPage::TrainingPage(Document& document)
    : StepPage(document, TrainingFields::Subject::Step)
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
    m_stepPanel->addTool(fields()->schedule());
    m_partsPanel->addTool(m_sums);
    m_memoryPanel->body()->addWidget(m_layerFormula);
    m_target->setObjectName(m_target->text());
    m_target->setToolTip("Make these degrees the target of the open model, and go to the Convert page");
    m_target->hide();
    fitPanel()->body()->addWidget(m_target);
    auto* left = new QVBoxLayout;
    auto* right = new QVBoxLayout;
    for (const auto& [column, upper, lower] :
         {std::tuple<QVBoxLayout*, Panel*, Panel*>(left, m_stepPanel, m_memoryPanel),
          {right, fitPanel(), m_partsPanel}}) {
        column->addWidget(upper, 47);
        column->addWidget(lower, 53);
        for (Panel* panel : {upper, lower})
            panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    }
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(12, 10, 10, 10);
    grid->setSpacing(10);
    grid->addWidget(fields(), 0, 0, 1, 2);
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
        document().openTarget(targetText(*step()->model, setup()));
        document().changeViewpoint([](Viewpoint& viewpoint) {
            viewpoint.page = "convert";
            viewpoint.showsTraining = false;
            viewpoint.showsTarget = true;
        });
    });
}

void TrainingPage::showStep()
{
    if (std::exchange(m_fittedFor, step()) != step())
        m_canvas->fit();
    m_views->setVisible(step() && setup().degrees.pp == 1);
    m_views->setCurrent(showsZero() ? 0 : 1);
    fields()->schedule()->setVisible(!showsZero() || failure());
    fitPanel()->showView();
    m_memoryPanel->setVisible(step() && !showsZero());
    m_target->setVisible(step() && document().viewpoint().training.model.empty() && !isOwnJob(*step()->model, setup())
                         && !failure());
    if (!step()) {
        m_canvas->setMessage("Choose a model above, or correct the fields.");
        return setDuration(0);
    }
    m_timeline = showsZero() ? nullptr : std::make_shared<TimelinePicture>(step());
    m_canvas->setSelected(showsZero() ? setup().zero : TimelinePicture::itemOf(stage()));
    m_canvas->setHovered({});
    m_canvas->setPicture(showsZero() ? std::shared_ptr<const Picture>(std::make_shared<ZeroPicture>(step()))
                                     : m_timeline);
    const QString hint = setup().degrees.pp > 1 ? "Point at a pass to follow its micro-batch" : "";
    m_stepPanel->setNote(showsZero() ? ZeroPicture(step()).note() : hint);
    setHueMeaning(showsZero() ? "a colour per device's share" : "a colour per micro-batch");
    m_chart->setStep(step(), stage());
    m_memoryPanel->setTitle(QString("Memory of one device in stage %1").arg(stage()));
    m_layerFormula->setText(shown(layerFormula(step()->estimate)));
    showParts();
    setStatus(shown(trainingHeadline(*step()->model, setup()) + " · " + setupText(setup())));
    setDuration(duration());
}

void TrainingPage::showParts()
{
    const bool ofTime = document().viewpoint().showsTimeParts;
    m_sums->setCurrent(ofTime ? 1 : 0);
    m_parts->setPicture(std::make_shared<PartsPicture>(ofTime ? PartsPicture::ofTime(*step())
                                                              : PartsPicture::ofPeak(*step(), stage())));
    const QString note =
        ofTime ? QString("slowest: stage %1").arg(step()->estimate.slowestStage) : QString("stage %1").arg(stage());
    m_partsPanel->setNote(setup().degrees.pp > 1 ? note : "");
}

void TrainingPage::pick(Index item, bool opens)
{
    if (!showsZero())
        return document().selectRank(TimelinePicture::stageOf(item) * setup().degrees.stageDevices());
    const ZeroPhase& phase = ZeroPicture::phaseAt(item % ZeroPicture::stageCount, document().player().time());
    if (phase.collective && (opens || item >= ZeroPicture::stageCount))
        playChange(zeroCollective(phase, ZeroPicture(step()).devicesDrawn()),
                   phase.movesWeights ? "weights" : "gradients", false);
    else if (item < ZeroPicture::stageCount)
        document().choose("the ZeRO stage", [=](Viewpoint& viewpoint) { viewpoint.training.zero = item; });
}

Figure TrainingPage::figure(double time) const
{
    Figure figure{.title = "A training step", .time = time, .failure = failure()};
    if (!step() || failure())
        return figure;
    figure.title = shown(trainingHeadline(*step()->model, setup()));
    figure.subtitle = shown(setupText(setup()) + ". " + layerFormula(step()->estimate));
    figure.steps = duration();
    constexpr double left = 0.63;
    constexpr double top = 0.46;
    figure.parts = {{"step",
                     m_stepPanel->title(),
                     showsZero() ? m_stepPanel->note() : "",
                     {0, 0, left, showsZero() ? 1 : top},
                     m_canvas->drawing()},
                    {"fits", fitPanel()->title(), fitPanel()->note(), {left, 0, 1 - left, top}, fitPanel()->drawing()}};
    const QRectF corner(left, top, 1 - left, 1 - top);
    const bool ofTime = document().viewpoint().showsTimeParts;
    const auto drawingOfParts = [](PartsPicture picture) {
        return Drawing{
            [parts = std::move(picture)](QPainter& painter, const View& view) { parts.paint(painter, view); }};
    };
    figure.parts.append({"peak", "The peak, part by part", QString("stage %1").arg(stage()), ofTime ? QRectF() : corner,
                         drawingOfParts(PartsPicture::ofPeak(*step(), stage()))});
    figure.parts.append({"time",
                         "The time, part by part",
                         {},
                         ofTime ? corner : QRectF(),
                         drawingOfParts(PartsPicture::ofTime(*step()))});
    figure.parts.append({"table", fitPanel()->title(), fitPanel()->note(), {}, drawingOf(fitPanel()->rows())});
    figure.main = "step";
    const BudgetPicture budget(*step(), stage(), shown(document().viewpoint().mark));
    figure.parts.append(
        {"budget", "Memory of one device", shown(trainedModelText(*step()->model, setup())), {}, {budget}, 1.25});
    figure.mark = budget.stopsAtLast() ? document().viewpoint().mark : "";
    if (!showsZero()) {
        figure.parts.append({"memory", m_memoryPanel->title(), {}, {0, top, left, 1 - top}, m_chart->drawing()});
        return figure;
    }
    using Mark = Figure::Key::Mark;
    const auto paintStage = [picture = ZeroPicture(step(), true)](QPainter& painter, const View& view) {
        picture.paint(painter, view);
    };
    figure.parts.append({"stage", {}, {}, {}, {paintStage}, 1.35});
    figure.still = Figure::Still::OneAboveTheOther;
    figure.legend = {{Mark::Blocks, "a colour for each device's share of the parameters", {}, "stage"},
                     {Mark::Outline, "room that is kept free", {}, "stage"},
                     {Mark::Stripes, "not yet added up", {}, "stage"},
                     {Mark::None, "Areas are bytes. A thin bar is one layer.", {}, "stage"}};
    return figure;
}

const bool trainingRegistered =
    registerPage({.order = 15,
                  .name = "training",
                  .title = "Training",
                  .make = [](Document& document) -> Page* { return new TrainingPage(document); },
                  .hasSidebar = false,
                  .plays = true,
                  .appliesTo = hasStep});

} // namespace
} // namespace shardscope
