#include "core/report/model_text.h"
#include "core/training/setup.h"
#include "ui/pages/overview/job_pictures.h"
#include "ui/pages/overview/model_tables.h"
#include "ui/pages/page.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"
#include <QVBoxLayout>

namespace shardscope {
namespace {

enum OverviewView { Pictures, Tables };

/// The whole job at a glance, as pictures or as tables.
class OverviewPage : public Page {
public:
    explicit OverviewPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override { return m_summary ? std::optional(m_tables->rows()) : std::nullopt; }

private:
    bool showsTargetModel() const { return document().target() && document().viewpoint().showsTarget; }
    bool hasPictures() const { return m_summary && !m_summary->outline->blocks.empty(); }
    void summarise();
    void showSummary(std::shared_ptr<const ModelSummary> summary);
    void showView();

    ElidedLabel* m_headline = new ElidedLabel(Font::Headline);
    ElidedLabel* m_details = new ElidedLabel(Font::Label, "muted");
    Segments* m_sides = new Segments({"Source", "Target", "Training"});
    Segments* m_views = new Segments({"Pictures", "Tables"});
    Canvas* m_hint = new Canvas("Overview hint");
    JobPictures* m_pictures = new JobPictures(document());
    ModelTables* m_tables = new ModelTables(document());
    std::shared_ptr<const ModelSummary> m_summary;
    /// Whether it is of the target, the assumed type, and the Training page's job if it is of that.
    std::tuple<bool, std::optional<DType>, std::optional<TrainingRequest>> m_summarisedFor;
    /// Once the Training page's job has been shown, it stays among the sides.
    bool m_offersTraining = false;
};

OverviewPage::OverviewPage(Document& document)
    : Page(document)
{
    m_headline->setObjectName("Headline");
    m_details->setObjectName("Details");
    m_hint->setMessage("Open a strategy file, a run's output folder, a YAML or a config.json, or pick one of the "
                       "Examples. This page then shows the model, its devices and their memory.");
    m_hint->setFocusPolicy(Qt::NoFocus);
    auto* head = new QGridLayout;
    head->setContentsMargins(4, 0, 0, 0);
    head->setVerticalSpacing(0);
    head->addWidget(m_headline, 0, 0);
    head->addWidget(m_sides, 0, 1);
    head->addWidget(m_views, 0, 2);
    head->addWidget(m_details, 1, 0, 1, 3);
    head->setColumnStretch(0, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 8, 10, 10);
    column->setSpacing(8);
    column->addLayout(head);
    for (QWidget* view : std::initializer_list<QWidget*>{m_hint, m_pictures, m_tables})
        column->addWidget(view, 1);

    connect(m_sides, &Segments::chosen, this, [&document](int index) {
        document.changeViewpoint([&](Viewpoint& viewpoint) {
            viewpoint.showsTarget = index == 1;
            viewpoint.showsTraining = index == 2;
        });
    });
    connect(m_views, &Segments::chosen, this, &OverviewPage::showView);
    showSummary(nullptr);
}

void OverviewPage::refresh(Document::Changes changes)
{
    const Viewpoint& viewpoint = document().viewpoint();
    const std::tuple wanted(showsTargetModel(), document().sources().dtype,
                            viewpoint.showsTraining ? std::optional(viewpoint.training) : std::nullopt);
    if (std::exchange(m_summarisedFor, wanted) != wanted || changes.testFlag(Document::ModelChanged))
        return summarise();
    m_tables->showSelection();
    if (hasPictures())
        m_pictures->showSelection();
}

void OverviewPage::summarise()
{
    const std::optional<TrainingRequest> training = std::get<2>(m_summarisedFor);
    m_offersTraining = m_offersTraining || training;
    m_sides->setOffered(1, document().target() != nullptr);
    m_sides->setOffered(2, m_offersTraining);
    m_sides->setVisible(document().target() || m_offersTraining);
    const int side = showsTargetModel() ? 1 : 0;
    m_sides->setCurrent(training ? 2 : side);
    const auto model = showsTargetModel() && !training ? document().target() : document().source();
    if (!model && !training) {
        document().jobs().drop(Lane::Overview);
        return showSummary(nullptr);
    }
    const auto work = [model, training, assumed = std::get<1>(m_summarisedFor)](const Progress& progress) {
        std::shared_ptr<const ShardedModel> drawn = model;
        if (training) {
            const TrainedModel trained = requestedModel(*training, model);
            const Setup setup = setupFor(trained, *training);
            validateSetup(trained, setup);
            drawn = laidOutModel(trained, setup, progress);
        }
        return std::make_shared<const ModelSummary>(drawn, assumed);
    };
    const auto done = [this](const auto& summary) { showSummary(summary); };
    document().jobs().run(Lane::Overview, this, work, done, [this](const Finding& finding) {
        showSummary(nullptr);
        emit document().failed(finding);
    });
}

void OverviewPage::showSummary(std::shared_ptr<const ModelSummary> summary)
{
    m_summary = std::move(summary);
    const ShardedModel* model = m_summary ? m_summary->model.get() : nullptr;
    m_headline->setText(model != nullptr ? shown(headlineText(*model, m_summary->use)) : "No model is open");
    const QString sizes = model != nullptr ? shown(sizesText(*model)) : "";
    m_details->setText(
        model == nullptr
            ? ""
            : QStringList{sizes.isEmpty() ? "" : sizes + '.', shown(optimizerText(*model))}.join(' ').simplified());
    m_details->setVisible(!m_details->text().isEmpty());
    setStatus(model != nullptr ? shown(sourcesText(*model)) : "");
    if (m_summary)
        m_tables->showSummary(m_summary);
    if (hasPictures())
        m_pictures->showSummary(m_summary);
    showView();
}

void OverviewPage::showView()
{
    const bool pictured = hasPictures() && m_views->current() == Pictures;
    m_views->setVisible(hasPictures());
    for (const auto& [view, visible] :
         {std::pair<QWidget*, bool>(m_hint, !m_summary), {m_pictures, pictured}, {m_tables, m_summary && !pictured}})
        view->setVisible(visible);
    setHueMeaning(pictured ? "a colour per slice" : "");
}

Figure OverviewPage::figure(double) const
{
    if (!m_summary)
        return {.title = "Overview",
                .failure = Finding{
                    .code = "source-missing", .message = "no strategy is open", .remedy = "Open a strategy first."}};
    return {.title = m_headline->text(),
            .subtitle = (shortName(m_summary->model->path) + ". " + m_details->text()).trimmed(),
            .parts = m_pictures->isHidden() ? m_tables->parts() : m_pictures->parts(),
            .removedPanels = m_pictures->isHidden() ? QStringList{"memory", "replicas", "meshes"} : QStringList(),
            .main = m_pictures->isHidden() ? m_tables->parts()[1].name : "model",
            .mark = m_pictures->markedAxis(),
            .legend = hueMeaning().isEmpty() ? QList<Figure::Key>()
                                             : QList<Figure::Key>{{Figure::Key::Mark::Blocks, hueMeaning()}}};
}

const bool overviewRegistered = registerPage(
    {.order = 10,
     .name = "overview",
     .title = "Overview",
     .make = [](Document& document) -> Page* { return new OverviewPage(document); },
     .opensWithTree = false,
     .appliesTo = [](const Document& document) { return document.source() || document.viewpoint().showsTraining; }});

} // namespace

} // namespace shardscope
