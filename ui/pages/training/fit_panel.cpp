#include "ui/pages/training/fit_panel.h"

#include "core/base/text.h"
#include "core/report/fit_report.h"
#include "ui/text.h"

namespace shardscope {

FitPanel::FitPanel(Document& document)
    : Panel("What fits")
    , m_document(document)
    , m_table(new TableView("What fits", document.jobs()))
{
    addTool(m_views);
    body()->addWidget(m_plot, 1);
    body()->addWidget(m_table, 1);
    m_table->hide();
    m_table->setToolTip(shown(rankingText) + "\nClick a row to try it. Overview then draws that job.");
    connect(m_table, &TableView::picked, this, &FitPanel::adopt);
    connect(m_plot, &Canvas::picked, this, &FitPanel::adopt);
    connect(m_plot, &Canvas::hovered, m_plot, &Canvas::setHovered);
    connect(m_views, &Segments::chosen, this, [this](int index) {
        m_document.choose("the view", [=](Viewpoint& viewpoint) { viewpoint.showsFitTable = index == 1; });
    });
}

bool FitPanel::showsTable() const
{
    return m_document.viewpoint().showsFitTable || (m_step && !m_step->estimate.seconds);
}

Drawing FitPanel::drawing() const
{
    return showsTable() ? drawingOf(rows()) : m_plot->drawing();
}

void FitPanel::showView()
{
    m_views->setCurrent(showsTable() ? 1 : 0);
    m_views->setEnabled(m_step && m_step->estimate.seconds);
    m_plot->setVisible(!showsTable());
    m_table->setVisible(showsTable());
}

void FitPanel::showStep(std::shared_ptr<const DrawnStep> step)
{
    const bool isListed =
        m_step && m_adopted == m_document.viewpoint().training && m_step->estimate.cluster == step->estimate.cluster;
    m_step = std::move(step);
    m_adopted.reset();
    const Setup& setup = m_step->estimate.setup;
    setNote(shown(countText(setup.degrees.devices(), "device") + ", batch " + numberText(setup.batch())));
    if (isListed)
        return showCandidates();
    const auto take = [this](std::vector<Candidate> candidates) {
        m_table->setTable(candidateTable(candidates));
        m_candidates = std::make_shared<const std::vector<Candidate>>(std::move(candidates));
        showCandidates();
    };
    take({});
    const FitRequest request{.setup = setup,
                             .devices = setup.degrees.devices(),
                             .batch = setup.batch(),
                             .cluster = m_step->estimate.cluster,
                             .tries = {.recomputation = true, .microBatchSize = true}};
    const auto work = [request, model = m_step->model](const Progress& progress) {
        return findCandidates(*model, request, progress);
    };
    m_document.jobs().run(Lane::WhatFits, this, work, take);
}

void FitPanel::showCandidates()
{
    const StepEstimate& estimate = m_step->estimate;
    const auto own = std::ranges::find(*m_candidates, estimate.setup.degrees,
                                       [](const Candidate& candidate) { return candidate.setup.degrees; });
    const auto place = own == m_candidates->end() ? std::nullopt : std::optional<Index>(own - m_candidates->begin());
    m_table->select(place);
    m_plot->setSelected(place);
    m_plot->setHovered({});
    if (estimate.seconds)
        m_plot->setPicture(
            std::make_shared<FitPicture>(m_candidates, Candidate(estimate), estimate.cluster.capacity()));
    showView();
}

void FitPanel::adopt(Index index)
{
    const TrainedModel& model = *m_step->model;
    try {
        const TrainingRequest request = requestFor(model, (*m_candidates)[index], m_document.viewpoint().training);
        m_adopted = request;
        m_document.choose("the degrees", [&](Viewpoint& viewpoint) {
            viewpoint.training = request;
            viewpoint.showsTraining = canLayOut(model);
        });
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch): a field has a mistake, and already says so
    }
}

} // namespace shardscope
