#include "ui/pages/overview/model_tables.h"
#include "core/report/model_text.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"
#include <QAbstractButton>
#include <algorithm>
#include <array>

namespace shardscope {
namespace {

enum Listing { Parameters, Operators, Groups };

} // namespace

ModelTables::ModelTables(Document& document)
    : m_document(document)
    , m_nothingReplicated(plainLabel("No slice is stored twice.", Font::Body, "muted"))
{
    m_figures->setFocusPolicy(Qt::NoFocus);
    m_meshes->setFocusPolicy(Qt::NoFocus);
    m_rowsPanel->addTool(m_listings);
    m_nothingReplicated->setAlignment(Qt::AlignCenter);
    m_replicatedPanel->body()->addWidget(m_nothingReplicated, 1);
    m_replicatedPanel->setNote("extra replicas");

    m_grid->setContentsMargins(0, 0, 0, 0);
    m_grid->setSpacing(10);
    m_grid->addWidget(m_head, 0, 0, 1, 3);
    m_grid->addWidget(m_rowsPanel, 2, 0, 1, 3);
    int column = 0;
    for (const auto& [panel, stretch] : {std::pair(m_memoryPanel, 40), {m_replicatedPanel, 42}, {m_meshesPanel, 18}}) {
        panel->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
        m_grid->addWidget(panel, 1, column);
        m_grid->setColumnStretch(column++, stretch);
    }

    connect(m_listings, &Segments::chosen, this, &ModelTables::showListing);
    connect(m_memory, &BarChart::picked, this,
            [this](int bar) { m_document.selectRank(bar * m_summary->ranksPerBar); });
    connect(m_replicated, &BarChart::picked, this, [this](int bar) {
        m_document.selectParameter(m_summary->replicatedExamples[bar], m_summary->model.get());
        m_replicated->setHighlighted(bar);
    });
    connect(m_rows, &TableView::picked, this, &ModelTables::pickRow);
    connect(m_rows, &TableView::opened, this, [this](Index row) {
        pickRow(row);
        if (m_listings->current() == Parameters)
            m_document.showPage("layout");
    });
}

void ModelTables::showSummary(std::shared_ptr<const ModelSummary> summary)
{
    m_summary = std::move(summary);
    const bool charted = !m_summary->model->parameters.empty();
    for (Panel* panel : {m_memoryPanel, m_meshesPanel, m_replicatedPanel})
        panel->setVisible(charted);
    m_grid->setRowStretch(1, charted ? 42 : 0);
    m_grid->setRowStretch(2, 58);
    m_figures->setMaximumHeight(70);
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
    if (m_listings->current() < 0 || counts[m_listings->current()] == 0) {
        const auto other = counts[Operators] > 0 ? Operators : Groups;
        m_listings->setCurrent(counts[Parameters] > 0 ? Parameters : other);
    }
    showListing();
}

void ModelTables::showListing()
{
    const int listing = m_listings->current();
    if (listing == Parameters)
        m_rows->setTable(m_summary->parameters);
    else
        m_rows->setTable(listing == Operators ? m_summary->operators : m_summary->groups);
    m_rowsPanel->setNote(listing == Parameters ? "click a heading to sort; double-click a row for its layout"
                                               : "click a heading to sort");
    showSelection();
}

void ModelTables::showSelection()
{
    if (!m_summary)
        return;
    const ShardedModel& model = *m_summary->model;
    const Rank rank = m_document.viewpoint().rank;
    m_memory->setHighlighted(rank < model.devices() ? static_cast<int>(rank / m_summary->ranksPerBar) : -1);
    if (const Parameter* parameter = model.find(m_document.shownTensor().name); m_listings->current() == Parameters)
        m_rows->select(parameter != nullptr ? std::optional(parameter - model.parameters.data()) : std::nullopt);
}

void ModelTables::pickRow(Index row)
{
    const ShardedModel& model = *m_summary->model;
    if (m_listings->current() == Parameters)
        m_document.selectParameter(model.parameters[row].name, &model);
    else if (m_listings->current() == Groups && !runOf(model).groups[row].ranks.empty())
        m_document.selectRank(std::clamp<Rank>(runOf(model).groups[row].ranks.front(), 0, model.devices() - 1));
}

QList<Figure::Part> ModelTables::parts() const
{
    QList<Figure::Part> parts{{"totals", m_head->title(), "", {0, 0, 1, 0.24}, m_figures->drawing()}};
    if (m_summary->model->parameters.empty()) {
        parts.append({"entries", "Entries", "", {0, 0.24, 1, 0.76}, drawingOf(m_rows->rows())});
        return parts;
    }
    parts.append({"memory", m_memoryPanel->title(), m_memoryPanel->note(), {0, 0.24, 0.55, 0.76}, m_memory->drawing()});
    const bool replicates = !m_summary->replicatedExamples.empty();
    if (replicates)
        parts.append({"replicas",
                      m_replicatedPanel->title(),
                      m_replicatedPanel->note(),
                      {0.55, 0.24, 0.45, 0.44},
                      m_replicated->drawing()});
    parts.append({"meshes",
                  m_meshesPanel->title(),
                  "entries",
                  {0.55, replicates ? 0.68 : 0.24, 0.45, replicates ? 0.32 : 0.76},
                  m_meshes->drawing()});
    return parts;
}

} // namespace shardscope
