#include "core/report/model_text.h"
#include "ui/pages/overview/model_summary.h"
#include "ui/pages/page.h"
#include "ui/text.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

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
    void digest();
    void showDigest(std::shared_ptr<const ModelDigest> digest);
    void showListing();
    void showSelection();
    void pickRow(Index row);

    Segments* m_sides;
    Segments* m_listings;
    Canvas* m_figures;
    BarChart* m_memory;
    BarChart* m_meshes;
    BarChart* m_replicated;
    RowsView* m_rows;
    Panel* m_head;
    Panel* m_memoryPanel;
    Panel* m_meshesPanel;
    Panel* m_replicatedPanel;
    Panel* m_rowsPanel;
    QLabel* m_nothingReplicated;
    QGridLayout* m_grid;
    std::shared_ptr<const ModelDigest> m_digest;
    /// Whether it is of the target, and the assumed type.
    std::pair<bool, std::optional<DType>> m_digestedFor;
};

OverviewPage::OverviewPage(Document& document)
    : Page(document)
    , m_sides(new Segments({"Source", "Target"}))
    , m_listings(new Segments({"Parameters", "Operators", "Groups"}))
    , m_figures(new Canvas("Key figures"))
    , m_memory(new BarChart("Memory per device"))
    , m_meshes(new BarChart("Meshes in use"))
    , m_replicated(new BarChart("What stays replicated"))
    , m_rows(new RowsView("Entries", document.jobs()))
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
    m_replicatedPanel->setNote("surplus copies");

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
            [this](int bar) { this->document().selectRank(bar * m_digest->ranksPerBar); });
    connect(m_replicated, &BarChart::picked, this, [this](int bar) {
        this->document().selectParameter(m_digest->replicatedExamples[bar]);
        m_replicated->setHighlighted(bar);
    });
    connect(m_rows, &RowsView::picked, this, &OverviewPage::pickRow);
    connect(m_rows, &RowsView::opened, this, [this](Index row) {
        pickRow(row);
        if (m_listings->current() == Parameters)
            this->document().showPage("layout");
    });
    showDigest(nullptr);
}

void OverviewPage::refresh(Document::Changes changes)
{
    const std::pair wanted(showsTargetModel(), document().sources().dtype);
    if (std::exchange(m_digestedFor, wanted) != wanted || changes.testFlag(Document::ModelChanged))
        digest();
    else
        showSelection();
}

void OverviewPage::digest()
{
    m_sides->setVisible(document().target() != nullptr);
    m_sides->setCurrent(showsTargetModel() ? 1 : 0);
    const auto strategy = showsTargetModel() ? document().target() : document().source();
    if (!strategy) {
        document().jobs().drop("overview");
        return showDigest(nullptr);
    }
    document().jobs().run(
        "overview", this, [this, strategy, assumed = m_digestedFor.second](const Progress&) -> Jobs::Outcome {
            return [this, digest = std::make_shared<const ModelDigest>(strategy, assumed)] { showDigest(digest); };
        });
}

void OverviewPage::showDigest(std::shared_ptr<const ModelDigest> digest)
{
    m_digest = std::move(digest);
    const bool charted = m_digest && !m_digest->strategy->parameters.empty();
    for (Panel* panel : {m_memoryPanel, m_meshesPanel, m_replicatedPanel})
        panel->setVisible(charted);
    m_rowsPanel->setVisible(m_digest != nullptr);
    m_grid->setRowStretch(0, m_digest ? 0 : 1);
    m_grid->setRowStretch(1, charted ? 42 : 0);
    m_grid->setRowStretch(2, m_digest ? 58 : 0);
    m_figures->setMaximumHeight(m_digest ? 70 : QWIDGETSIZE_MAX);
    if (!m_digest) {
        m_head->setNote({});
        m_rows->setRows({});
        m_figures->setMessage("Open a strategy file or a run's output folder, or pick one of the Examples, to see its "
                              "devices, stages, memory and parameters.");
        return;
    }
    const Strategy& strategy = *m_digest->strategy;
    m_head->setTitle(strategy.guess.empty() ? "Model" : "Guessed model");
    m_head->setNote(shown(strategy.guess.empty()
                              ? sourcesText(strategy) + ' ' + (charted ? m_digest->footprint.measure.caveat() : "")
                              : strategy.guess)
                        .trimmed());
    m_figures->setPicture(m_digest->figures);
    m_memory->setData(m_digest->memory);
    m_memoryPanel->setNote((m_digest->footprint.measure.inBytes() ? "" : "tensors, ")
                           + QString(m_digest->ranksPerBar == 1 ? "by rank" : "by stage"));
    m_meshes->setData(m_digest->meshes);
    m_replicated->setData(m_digest->replicated);
    m_replicated->setHighlighted(-1);
    m_replicated->setVisible(!m_digest->replicatedExamples.empty());
    m_nothingReplicated->setVisible(m_digest->replicatedExamples.empty());

    const std::array counts{m_digest->parameters.count, m_digest->operators.count, m_digest->groups.count};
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
    m_rows->setRows(listing == Parameters  ? m_digest->parameters
                    : listing == Operators ? m_digest->operators
                                           : m_digest->groups);
    m_rowsPanel->setNote(listing == Parameters ? "click a heading to sort; double-click a row for its layout"
                                               : "click a heading to sort");
    showSelection();
}

void OverviewPage::showSelection()
{
    if (!m_digest)
        return;
    const Strategy& strategy = *m_digest->strategy;
    const Rank rank = document().viewpoint().rank;
    m_memory->setHighlighted(rank < strategy.devices() ? static_cast<int>(rank / m_digest->ranksPerBar) : -1);
    if (const Parameter* parameter = strategy.find(document().subject().name); m_listings->current() == Parameters)
        m_rows->select(parameter != nullptr ? std::optional(parameter - strategy.parameters.data()) : std::nullopt);
}

void OverviewPage::pickRow(Index row)
{
    const Strategy& strategy = *m_digest->strategy;
    if (m_listings->current() == Parameters)
        document().selectParameter(strategy.parameters[row].name);
    else if (m_listings->current() == Groups && !strategy.groups[row].ranks.empty())
        document().selectRank(std::clamp<Rank>(strategy.groups[row].ranks.front(), 0, strategy.devices() - 1));
}

Figure OverviewPage::figure(double) const
{
    if (!m_digest)
        return {.title = "Overview",
                .failure = Finding{
                    .code = "source-missing", .message = "no strategy is open", .remedy = "Open a strategy first."}};
    const Strategy& strategy = *m_digest->strategy;
    Figure figure{.title = shortName(strategy.path), .subtitle = m_head->note()};
    figure.parts = {{m_head->title(), "", {0, 0, 1, 0.24}, m_figures->painter()}};
    if (strategy.parameters.empty()) {
        figure.parts.append({"Entries", "", {0, 0.24, 1, 0.76}, painterOf(m_rows->rows())});
        return figure;
    }
    figure.parts.append({m_memoryPanel->title(), m_memoryPanel->note(), {0, 0.24, 0.55, 0.76}, m_memory->painter()});
    const bool replicates = !m_digest->replicatedExamples.empty();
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
    return m_digest ? std::optional(tableOf(m_rows->rows())) : std::nullopt;
}

const bool registered =
    registerPage({.order = 10, .name = "overview", .title = "Overview", .make = [](Document& document) -> Page* {
                      return new OverviewPage(document);
                  }});

} // namespace
} // namespace shardscope
