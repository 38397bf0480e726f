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
{
    m_figures->setFocusPolicy(Qt::NoFocus);
    m_figures->setMaximumHeight(70);
    m_rowsPanel->addTool(m_listings);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(10);
    column->addWidget(m_head);
    column->addWidget(m_rowsPanel, 1);

    connect(m_listings, &Segments::chosen, this, &ModelTables::showListing);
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
    m_figures->setPicture(m_summary->figures);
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
    return {{"totals", m_head->title(), "", {0, 0, 1, 0.24}, m_figures->drawing()},
            {"entries", "Entries", "", {0, 0.24, 1, 0.76}, drawingOf(m_rows->rows())}};
}

} // namespace shardscope
