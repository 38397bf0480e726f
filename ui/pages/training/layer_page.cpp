#include "ui/pages/training/step_page.h"
#include "ui/pages/transport.h"
#include "ui/pictures/layer/layer_picture.h"
#include "ui/pictures/layer/links_picture.h"
#include "ui/pictures/layer/step_card.h"
#include "ui/text.h"

namespace shardscope {
namespace {

/// One transformer layer of the training step, with its layouts, its collectives and its time.
class LayerPage : public StepPage {
public:
    explicit LayerPage(Document& document);

    Figure figure(double time) const override;
    std::optional<Table> table() const override
    {
        return m_layer ? std::optional(m_layer->report().table()) : std::nullopt;
    }
    std::optional<Index> rankCount() const override { return std::nullopt; }

private:
    Index current() const { return m_layer->current(m_rows->view()); }
    void arrange();
    void wire();
    void showStep() override;
    void showTime();
    void pick(Index item);
    void openItem(Index item);

    Canvas* m_rows = new Canvas("Layer");
    Canvas* m_links = new Canvas("Time of the layer");
    Canvas* m_card = new Canvas("This step");
    Segments* m_pass = new Segments({"Forward", "Backward"});
    Segments* m_kinds = new Segments({"Dense", "Experts"});
    QToolButton* m_open = new QToolButton;
    QToolButton* m_openWeight = new QToolButton;
    Panel* m_rowsPanel = new Panel("One layer", m_rows);
    Panel* m_linksPanel = new Panel("Time of this layer", m_links);
    Panel* m_cardPanel = new Panel("This step", m_card);
    std::shared_ptr<const DrawnLayer> m_layer;
    /// Why the step has no such layer.
    std::optional<Finding> m_refusal;
};

LayerPage::LayerPage(Document& document)
    : StepPage(document, TrainingFields::Subject::Layer)
{
    arrange();
    wire();
    setHueMeaning("a colour per rank of a group");
}

void LayerPage::arrange()
{
    auto* transport = new Transport(document().player());
    transport->setMaximumWidth(260);
    for (QWidget* tool : std::initializer_list<QWidget*>{m_pass, m_kinds, transport})
        m_rowsPanel->addTool(tool);
    m_open->setObjectName("Open the step");
    m_openWeight->setObjectName("Open the weight");
    m_openWeight->setText("Layout ›");
    m_openWeight->setToolTip("Open this step's weight on the Layout page");
    m_open->setToolTip("Open this step on that page");
    for (QToolButton* button : {m_open, m_openWeight})
        m_cardPanel->addTool(button);
    auto* below = new QHBoxLayout;
    for (const auto& [panel, share] : {std::pair<Panel*, int>(m_linksPanel, 41), {fitPanel(), 28}, {m_cardPanel, 31}}) {
        below->addWidget(panel, share);
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    }
    m_rowsPanel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 10, 10, 10);
    column->setSpacing(10);
    column->addWidget(fields());
    column->addWidget(m_rowsPanel, 62);
    column->addLayout(below, 38);
}

void LayerPage::wire()
{
    connect(&document().player(), &Player::changed, this, &LayerPage::showTime);
    for (Canvas* canvas : {m_rows, m_links}) {
        connect(canvas, &Canvas::picked, this, &LayerPage::pick);
        connect(canvas, &Canvas::activated, this, &LayerPage::openItem);
        connect(canvas, &Canvas::hovered, m_rows, &Canvas::setHovered);
    }
    connect(m_open, &QToolButton::clicked, this, [this] { openItem(current()); });
    connect(m_openWeight, &QToolButton::clicked, this, [this] { openItem(current() + DrawnLayer::firstWeight); });
    connect(m_pass, &Segments::chosen, this, [this](int index) {
        document().player().seek(0);
        document().choose("the pass", [=](Viewpoint& viewpoint) { viewpoint.backward = index == 1; });
    });
    connect(m_kinds, &Segments::chosen, this, [this](int index) {
        const std::optional<Index> layer = index == 1 ? std::nullopt : firstLayer(*step()->model, false);
        document().choose("the layer", [=](Viewpoint& viewpoint) { viewpoint.layer = layer; });
    });
}

void LayerPage::showStep()
{
    const Viewpoint& viewpoint = document().viewpoint();
    m_layer.reset();
    m_refusal.reset();
    try {
        if (step())
            m_layer = std::make_shared<const DrawnLayer>(step(), viewpoint.layer, viewpoint.backward);
    } catch (const InputError& error) {
        m_refusal = error.finding;
    }
    m_pass->setCurrent(viewpoint.backward ? 1 : 0);
    m_kinds->setVisible(m_layer && firstLayer(*step()->model, false) && firstLayer(*step()->model, true));
    fitPanel()->showView();
    if (!m_layer) {
        m_rows->setMessage(m_refusal ? sentenceOf(*m_refusal) : "Choose a model above, or correct the fields.");
        for (Canvas* canvas : {m_links, m_card})
            canvas->setMessage({});
        m_linksPanel->setNote({});
        showTime();
        return setDuration(0);
    }
    const LayerReport& report = m_layer->report();
    m_kinds->setCurrent(m_layer->estimate().kind.hasExperts ? 1 : 0);
    m_rows->setPicture(std::make_shared<LayerPicture>(m_layer));
    m_links->setPicture(std::make_shared<LinksPicture>(m_layer));
    m_card->setPicture(std::make_shared<StepCard>(m_layer));
    for (Canvas* canvas : {m_rows, m_links, m_card})
        canvas->setSelected(m_layer->stepWithKey(viewpoint.mark).value_or(m_layer->tellingStep()));
    m_rowsPanel->setTitle(QString("Layer %1").arg(m_layer->estimate().layer));
    m_rowsPanel->setNote(viewpoint.backward ? "The tensors are gradients. Shapes are those of one device."
                                            : "Rows are tokens. Shapes are those of one device.");
    m_linksPanel->setNote(shown(report.timeText()));
    QString status = shown(trainingHeadline(*step()->model, setup())) + '.';
    for (const std::string& note : report.notes())
        status += ' ' + shown(note);
    setStatus(status);
    setDuration(static_cast<int>(m_layer->steps().size()));
    showTime();
}

void LayerPage::showTime()
{
    for (Canvas* canvas : {m_rows, m_links, m_card})
        canvas->setTime(document().player().time());
    const TimedStep* shownStep = m_layer ? &m_layer->steps()[current()] : nullptr;
    m_open->setVisible(shownStep != nullptr && (shownStep->collective || m_layer->report().productOf(*shownStep)));
    m_open->setText(shownStep != nullptr && shownStep->collective ? "Redistribute ›" : "Multiply ›");
    m_openWeight->setVisible(shownStep != nullptr && shownStep->weight);
}

void LayerPage::pick(Index item)
{
    const std::string key = m_layer->report().keyOf(item % DrawnLayer::firstWeight);
    document().player().seek(0);
    document().changeViewpoint([&](Viewpoint& viewpoint) { viewpoint.mark = key; });
}

void LayerPage::openItem(Index item)
{
    // Going to another page can replace m_layer.
    const std::shared_ptr<const DrawnLayer> layer = m_layer;
    const LayerReport& report = layer->report();
    const TimedStep& opened = layer->steps()[item % DrawnLayer::firstWeight];
    constexpr Index mostRanksInRing = 16;
    if (item >= DrawnLayer::firstWeight) {
        const Sharding weight = report.weightOf(opened);
        DimNames names{"experts", "in", "out"};
        names.erase(names.begin(), names.end() - std::ssize(weight.shape()));
        document().show({.name = report.nameOf(opened) + " weight",
                         .tensor = {findDType("bf16"), weight.shape(), names},
                         .source = Side::of(weight.layout())});
        document().changeViewpoint([](Viewpoint& viewpoint) {
            viewpoint.page = "layout";
            viewpoint.rank = 0;
            viewpoint.showsTarget = viewpoint.showsBoth = false;
            viewpoint.plane.reset();
        });
    } else if (opened.collective) {
        playChange(report.changeOf(opened), report.cargoOf(opened),
                   opened.axis != TrafficAxis::Ep && opened.group.size <= mostRanksInRing);
    } else if (const std::optional<ProductText> product = report.productOf(opened)) {
        document().changeViewpoint([&](Viewpoint& viewpoint) {
            viewpoint.page = "multiply";
            viewpoint.product = *product;
            viewpoint.rank = 0;
        });
    }
}

Figure LayerPage::figure(double time) const
{
    Figure figure{.title = "One layer", .time = time, .failure = failure() ? failure() : m_refusal};
    if (!m_layer || figure.failure)
        return figure;
    const LayerReport& report = m_layer->report();
    figure.title = shown(trainingHeadline(*step()->model, setup()));
    figure.subtitle = shown(setupText(setup()));
    figure.steps = static_cast<int>(m_layer->steps().size());
    figure.main = "layer";
    figure.mark = m_layer->stepWithKey(document().viewpoint().mark) ? document().viewpoint().mark : "";
    constexpr double top = 0.64;
    figure.parts = {{"layer", shown(report.title()), m_rowsPanel->note(), {0, 0, 1, top}, m_rows->drawing()},
                    {"time", m_linksPanel->title(), m_linksPanel->note(), {0, top, 0.64, 1 - top}, m_links->drawing()},
                    {"step", {}, {}, {0.64, top, 0.36, 1 - top}, m_card->drawing()},
                    {"fits", fitPanel()->title(), fitPanel()->note(), {}, fitPanel()->drawing()}};
    return figure;
}

const bool layerPageRegistered =
    registerPage({.order = 14,
                  .name = "layer",
                  .title = "Layer",
                  .make = [](Document& document) -> Page* { return new LayerPage(document); },
                  .hasSidebar = false,
                  .plays = true,
                  .appliesTo = hasStep,
                  .shortcut = "Ctrl+Shift+L"});

} // namespace
} // namespace shardscope
