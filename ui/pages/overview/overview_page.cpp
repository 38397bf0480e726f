#include "core/report/model_text.h"
#include "ui/pages/overview/model_summary.h"
#include "ui/pages/page.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"
#include "ui/widgets/table_view.h"

#include <QAbstractButton>

namespace shardscope {
namespace {

enum Listing { Parameters, Operators, Groups };

/// The whole model at a glance: its size, what each device stores, and all its entries.
class OverviewPage : public Page {
public:
    explicit OverviewPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Table> table() const override;

private:
    bool showsTargetModel() const { return document().target() && document().viewpoint().showsTarget; }
    void summarise();
    void showSummary(std::shared_ptr<const ModelSummary> summary);
    void showListing();
    void showSelection();
    void pickRow(Index row);

    Segments* m_sides;
    Segments* m_listings;
    Canvas* m_figures;
    BarChart* m_memory;
    BarChart* m_meshes;
    BarChart* m_replicated;
    TableView* m_rows;
    Panel* m_head;
    Panel* m_memoryPanel;
    Panel* m_meshesPanel;
    Panel* m_replicatedPanel;
    Panel* m_rowsPanel;
    QLabel* m_nothingReplicated;
    QGridLayout* m_grid;
    std::shared_ptr<const ModelSummary> m_summary;
    /// Whether it is of the target, and the assumed type.
    std::pair<bool, std::optional<DType>> m_summarisedFor;
};

OverviewPage::OverviewPage(Document& document)
    : Page(document)
    , m_sides(new Segments({"Source", "Target"}))
    , m_listings(new Segments({"Parameters", "Operators", "Groups"}))
    , m_figures(new Canvas("Key figures"))
    , m_memory(new BarChart("Memory per device"))
    , m_meshes(new BarChart("Meshes in use"))
    , m_replicated(new BarChart("What stays replicated"))
    , m_rows(new TableView("Entries", document.jobs()))
    , m_head(new Panel("Model", m_figures))
    , m_memoryPanel(new Panel("Memory per device", m_memory))
    , m_meshesPanel(new Panel("Meshes in use", m_meshes))
    , m_replicatedPanel(new Panel("What stays replicated", m_replicated))
    , m_rowsPanel(new Panel("Entries", m_rows))
    , m_nothingReplicated(plainLabel("No slice is stored twice.", Font::Body, "muted"))
    , m_grid(new QGridLayout(this))
{
    m_figures->setFocusPolicy(Qt::NoFocus);
    m_meshes->setFocusPolicy(Qt::NoFocus);
    m_head->addTool(m_sides);
    m_rowsPanel->addTool(m_listings);
    m_nothingReplicated->setAlignment(Qt::AlignCenter);
    m_replicatedPanel->body()->addWidget(m_nothingReplicated, 1);
    m_replicatedPanel->setNote("extra replicas");

    m_grid->setContentsMargins(12, 10, 10, 10);
    m_grid->setSpacing(10);
    m_grid->addWidget(m_head, 0, 0, 1, 3);
    m_grid->addWidget(m_rowsPanel, 2, 0, 1, 3);
    int column = 0;
    for (const auto& [panel, stretch] : {std::pair(m_memoryPanel, 40), {m_replicatedPanel, 42}, {m_meshesPanel, 18}}) {
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
        m_grid->addWidget(panel, 1, column);
        m_grid->setColumnStretch(column++, stretch);
    }

    connect(m_sides, &Segments::chosen, this, [&document](int index) {
        Viewpoint viewpoint = document.viewpoint();
        viewpoint.showsTarget = index == 1;
        document.setViewpoint(viewpoint);
    });
    connect(m_listings, &Segments::chosen, this, &OverviewPage::showListing);
    connect(m_memory, &BarChart::picked, this,
            [this](int bar) { this->document().selectRank(bar * m_summary->ranksPerBar); });
    connect(m_replicated, &BarChart::picked, this, [this](int bar) {
        this->document().selectParameter(m_summary->replicatedExamples[bar]);
        m_replicated->setHighlighted(bar);
    });
    connect(m_rows, &TableView::picked, this, &OverviewPage::pickRow);
    connect(m_rows, &TableView::opened, this, [this](Index row) {
        pickRow(row);
        if (m_listings->current() == Parameters)
            this->document().showPage("layout");
    });
    showSummary(nullptr);
}

void OverviewPage::refresh(Document::Changes changes)
{
    const std::pair wanted(showsTargetModel(), document().sources().dtype);
    if (std::exchange(m_summarisedFor, wanted) != wanted || changes.testFlag(Document::ModelChanged))
        summarise();
    else
        showSelection();
}

void OverviewPage::summarise()
{
    m_sides->setVisible(document().target() != nullptr);
    m_sides->setCurrent(showsTargetModel() ? 1 : 0);
    const auto model = showsTargetModel() ? document().target() : document().source();
    if (!model) {
        document().jobs().drop("overview");
        return showSummary(nullptr);
    }
    document().jobs().run(
        "overview", this, [this, model, assumed = m_summarisedFor.second](const Progress&) -> Jobs::Outcome {
            return [this, summary = std::make_shared<const ModelSummary>(model, assumed)] { showSummary(summary); };
        });
}

void OverviewPage::showSummary(std::shared_ptr<const ModelSummary> summary)
{
    m_summary = std::move(summary);
    const bool charted = m_summary && !m_summary->model->parameters.empty();
    for (Panel* panel : {m_memoryPanel, m_meshesPanel, m_replicatedPanel})
        panel->setVisible(charted);
    m_rowsPanel->setVisible(m_summary != nullptr);
    m_grid->setRowStretch(0, m_summary ? 0 : 1);
    m_grid->setRowStretch(1, charted ? 42 : 0);
    m_grid->setRowStretch(2, m_summary ? 58 : 0);
    m_figures->setMaximumHeight(m_summary ? 70 : QWIDGETSIZE_MAX);
    if (!m_summary) {
        m_head->setNote({});
        m_rows->setTable({});
        m_figures->setMessage("Open a strategy file or a run's output folder, or pick one of the Examples, to see its "
                              "devices, stages, memory and tensors.");
        return;
    }
    const ShardedModel& model = *m_summary->model;
    m_head->setTitle(model.guess.empty() ? "Model" : "Guessed model");
    m_head->setNote(shown(model.guess.empty()
                              ? sourcesText(model) + ' ' + (charted ? m_summary->use.measure.caveat() : "")
                              : model.guess)
                        .trimmed());
    m_figures->setPicture(m_summary->figures);
    m_memory->setData(m_summary->memory);
    m_memoryPanel->setNote((m_summary->use.measure.inBytes() ? "" : "tensors, ")
                           + QString(m_summary->ranksPerBar == 1 ? "by rank" : "by stage"));
    m_meshes->setData(m_summary->meshes);
    m_replicated->setData(m_summary->replicated);
    m_replicated->setHighlighted(-1);
    m_replicated->setVisible(!m_summary->replicatedExamples.empty());
    m_nothingReplicated->setVisible(m_summary->replicatedExamples.empty());

    const std::array counts{m_summary->parameters.count, m_summary->operators.count, m_summary->groups.count};
    const QList<QAbstractButton*> buttons = m_listings->findChildren<QAbstractButton*>();
    for (qsizetype listing = 0; listing < buttons.size(); ++listing)
        buttons[listing]->setVisible(counts[listing] > 0);
    if (m_listings->current() < 0 || counts[m_listings->current()] == 0)
        m_listings->setCurrent(counts[Parameters] > 0 ? Parameters : counts[Operators] > 0 ? Operators : Groups);
    showListing();
}

void OverviewPage::showListing()
{
    const int listing = m_listings->current();
    m_rows->setTable(listing == Parameters  ? m_summary->parameters
                     : listing == Operators ? m_summary->operators
                                            : m_summary->groups);
    m_rowsPanel->setNote(listing == Parameters ? "click a heading to sort; double-click a row for its layout"
                                               : "click a heading to sort");
    showSelection();
}

void OverviewPage::showSelection()
{
    if (!m_summary)
        return;
    const ShardedModel& model = *m_summary->model;
    const Rank rank = document().viewpoint().rank;
    m_memory->setHighlighted(rank < model.devices() ? static_cast<int>(rank / m_summary->ranksPerBar) : -1);
    if (const Parameter* parameter = model.find(document().shownTensor().name); m_listings->current() == Parameters)
        m_rows->select(parameter != nullptr ? std::optional(parameter - model.parameters.data()) : std::nullopt);
}

void OverviewPage::pickRow(Index row)
{
    const ShardedModel& model = *m_summary->model;
    if (m_listings->current() == Parameters)
        document().selectParameter(model.parameters[row].name);
    else if (m_listings->current() == Groups && !runOf(model).groups[row].ranks.empty())
        document().selectRank(std::clamp<Rank>(runOf(model).groups[row].ranks.front(), 0, model.devices() - 1));
}

Figure OverviewPage::figure(double) const
{
    if (!m_summary)
        return {.title = "Overview",
                .failure = Finding{
                    .code = "source-missing", .message = "no strategy is open", .remedy = "Open a strategy first."}};
    const ShardedModel& model = *m_summary->model;
    Figure figure{.title = shortName(model.path), .subtitle = m_head->note()};
    figure.parts = {{m_head->title(), "", {0, 0, 1, 0.24}, m_figures->painter()}};
    if (model.parameters.empty()) {
        figure.parts.append({"Entries", "", {0, 0.24, 1, 0.76}, painterOf(m_rows->rows())});
        return figure;
    }
    figure.parts.append({m_memoryPanel->title(), m_memoryPanel->note(), {0, 0.24, 0.55, 0.76}, m_memory->painter()});
    const bool replicates = !m_summary->replicatedExamples.empty();
    if (replicates)
        figure.parts.append(
            {m_replicatedPanel->title(), m_replicatedPanel->note(), {0.55, 0.24, 0.45, 0.44}, m_replicated->painter()});
    figure.parts.append({m_meshesPanel->title(),
                         "entries",
                         {0.55, replicates ? 0.68 : 0.24, 0.45, replicates ? 0.32 : 0.76},
                         m_meshes->painter()});
    return figure;
}

std::optional<Table> OverviewPage::table() const
{
    return m_summary ? std::optional(m_rows->rows()) : std::nullopt;
}

const bool overviewRegistered =
    registerPage({.order = 10, .name = "overview", .title = "Overview", .make = [](Document& document) -> Page* {
                      return new OverviewPage(document);
                  }});

} // namespace
} // namespace shardscope
