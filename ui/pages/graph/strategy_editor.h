#pragma once

#include "core/graph/choices.h"
#include "core/graph/graph_model.h"
#include "ui/charts/bar_chart.h"
#include "ui/document/jobs.h"
#include "ui/widgets/field.h"
#include "ui/widgets/labels.h"

class QScrollArea;

namespace shardscope {

/// One operator's strategy as text, and its valid strategies as bars, cheapest first.
class StrategyEditor : public QWidget {
    Q_OBJECT

public:
    explicit StrategyEditor(Jobs& jobs);

    void showOperator(std::shared_ptr<const GraphModel> model, std::optional<OperatorId> id);
    /// The bars' choices, from the top.
    const std::vector<Choice>& choices() const { return m_choices; }

signals:
    /// Without a strategy the operator gets the default.
    void chosen(const std::optional<shardscope::ShardStrategy>& strategy,
                const std::optional<shardscope::ShardStrategy>& out);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void revealCurrent();
    bool isTyping() const;
    void applyFields();
    void showFields();
    void showChoices(Choices choices);
    void setNote(const QString& text, const char* tone = "muted");

    Jobs& m_jobs;
    Field* m_strategy;
    Field* m_out;
    ElidedLabel* m_note;
    BarChart* m_chart;
    QScrollArea* m_scroller;

    std::shared_ptr<const GraphModel> m_model;
    std::optional<OperatorId> m_id;
    std::vector<Choice> m_choices;
};

} // namespace shardscope
