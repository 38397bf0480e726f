#pragma once

#include "ui/pages/page.h"
#include "ui/pages/training/fit_panel.h"
#include "ui/pages/training/training_fields.h"

#include <QElapsedTimer>

namespace shardscope {

/// A page about the document's training step. It has the step's fields, and the plot of other degrees.
class StepPage : public Page {
public:
    void refresh(Document::Changes changes) override;

protected:
    StepPage(Document& document, TrainingFields::Subject subject);

    /// Called when there is another step, another failure or another view.
    virtual void showStep() = 0;

    TrainingFields* fields() const { return m_fields; }
    FitPanel* fitPanel() const { return m_fitPanel; }
    /// The last good one. It may be null.
    const std::shared_ptr<const DrawnStep>& step() const { return m_step; }
    const Setup& setup() const { return m_step->estimate.setup; }
    const std::optional<Finding>& failure() const { return m_failure; }

private:
    void estimate();

    TrainingFields* m_fields;
    FitPanel* m_fitPanel = new FitPanel(document());
    std::shared_ptr<const DrawnStep> m_step;
    /// The one before the user began to type. A mistake goes back to it, and not to that of a half-typed text.
    std::shared_ptr<const DrawnStep> m_beforeTyping;
    const Field* m_typedInto = nullptr;
    QElapsedTimer m_sinceLastChange;
    std::optional<Finding> m_failure;
    std::optional<Viewpoint> m_estimatedFor;
    bool m_estimating = false;
};

/// Whether the document has a step to show.
bool hasStep(const Document& document);

} // namespace shardscope
