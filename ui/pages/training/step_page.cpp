#include "ui/pages/training/step_page.h"

#include "ui/text.h"

namespace shardscope {

StepPage::StepPage(Document& document, TrainingFields::Subject subject)
    : Page(document)
    , m_fields(new TrainingFields(document, subject))
{
}

void StepPage::refresh(Document::Changes changes)
{
    const Viewpoint& now = document().viewpoint();
    const std::optional<Viewpoint> before = std::exchange(m_estimatedFor, now);
    const bool otherStep = !before || now.training != before->training || now.cluster != before->cluster
                           || (now.training.model.empty() && changes.testFlag(Document::ModelChanged));
    const auto playedIn = [](const Viewpoint& view) { return std::tie(view.showsTimeline, view.backward, view.layer); };
    if (takePlayer() || otherStep || playedIn(now) != playedIn(*before))
        document().player().expectPlan();
    if (otherStep) {
        m_fields->refresh();
        estimate();
    } else if (!m_estimating) {
        showStep();
    }
}

void StepPage::estimate()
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
    const auto done = [this](const std::shared_ptr<const DrawnStep>& made) {
        m_step = made;
        m_failure.reset();
        m_estimating = false;
        m_fields->showSetup(*made->model, setup());
        showStep();
        m_fitPanel->showStep(made);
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

bool hasStep(const Document& document)
{
    return !document.source() || document.viewpoint().training != Viewpoint().training;
}

} // namespace shardscope
