#include "ui/pages/graph/strategy_editor.h"

#include "core/base/text.h"
#include "core/report/graph_tables.h"
#include "ui/pictures/graph/graph_picture.h"
#include "ui/text.h"

#include <QGridLayout>
#include <QScrollArea>
#include <QScrollBar>
#include <QTimer>

#include <algorithm>

namespace shardscope {
namespace {

constexpr std::size_t mostBars = 60;
constexpr int barHeight = 19;

std::optional<ShardStrategy> strategyIn(Field& field)
{
    field.setInvalid(true);
    auto strategy =
        field.edit()->text().trimmed().isEmpty() ? std::nullopt : std::optional(parseShardStrategy(field.text()));
    field.setInvalid(false);
    return strategy;
}

} // namespace

StrategyEditor::StrategyEditor(Jobs& jobs)
    : m_jobs(jobs)
    , m_strategy(new Field("Strategy", "the default"))
    , m_out(new Field("Output strategy", "none"))
    , m_note(new ElidedLabel(Font::Label, "muted"))
    , m_chart(new BarChart("Valid strategies"))
    , m_scroller(new QScrollArea)
{
    m_note->setObjectName("Strategy note");
    m_scroller->setAccessibleName("Strategies");
    m_scroller->setWidget(m_chart);
    m_scroller->setWidgetResizable(true);
    m_scroller->setFocusPolicy(Qt::NoFocus);
    m_scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_chart->setCursor(Qt::PointingHandCursor);
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setVerticalSpacing(4);
    grid->addWidget(m_strategy, 0, 0);
    grid->addWidget(m_out, 0, 1);
    grid->addWidget(m_note, 1, 0, 1, 2);
    grid->addWidget(m_scroller, 2, 0, 1, 2);
    grid->setColumnStretch(0, 2);
    grid->setColumnStretch(1, 1);
    grid->setRowStretch(2, 1);

    for (const Field* field : {m_strategy, m_out})
        connect(field->edit(), &QLineEdit::editingFinished, this, &StrategyEditor::applyFields);
    connect(m_chart, &BarChart::picked, this, [this](int bar) {
        const Choice choice = m_choices[bar];
        emit chosen(choice.strategy, choice.outStrategy);
    });
}

void StrategyEditor::setNote(const QString& text, const char* tone)
{
    m_note->setText(text);
    setTone(m_note, tone);
}

bool StrategyEditor::isTyping() const
{
    return m_strategy->edit()->isModified() || m_out->edit()->isModified();
}

void StrategyEditor::applyFields()
{
    if (!m_id || !isTyping())
        return;
    try {
        const std::optional<ShardStrategy> strategy = strategyIn(*m_strategy);
        const std::optional<ShardStrategy> out = strategyIn(*m_out);
        for (const Field* field : {m_strategy, m_out})
            field->edit()->setModified(false);
        emit chosen(strategy, out);
    } catch (const InputError& error) {
        setNote(sentenceOf(error.finding), "error");
    }
}

void StrategyEditor::showFields()
{
    const GraphOperator none;
    const GraphOperator& node = m_id ? m_model->graph->operators[*m_id] : none;
    const Rule* rule = m_id ? m_model->analysis.operators[*m_id].rule : nullptr;
    for (const auto& [field, strategy] : {std::pair(m_strategy, &node.strategy), std::pair(m_out, &node.outStrategy)}) {
        field->edit()->setText(*strategy ? shown(strategyText(**strategy)) : QString());
        field->setInvalid(*strategy && m_model->analysis.operators[*m_id].status == OperatorAnalysis::Status::Invalid);
        field->setEnabled(rule != nullptr);
    }
    m_strategy->edit()->setPlaceholderText(node.inLayouts.empty() ? "the default" : "given by layouts");
}

void StrategyEditor::showOperator(std::shared_ptr<const GraphModel> model, std::optional<OperatorId> id)
{
    if (model == m_model && id == m_id) {
        // The fields may show an edit that was taken back. Text that the user is still typing stays.
        if (model && !isTyping())
            showFields();
        return;
    }
    if (!m_model || id != m_id || model->source != m_model->source) {
        m_choices.clear();
        m_chart->setData({});
        m_chart->hide();
        m_scroller->verticalScrollBar()->setValue(0);
    }
    m_model = std::move(model);
    m_id = id;
    m_jobs.drop(Lane::Strategies);
    showFields();
    const Rule* rule = id ? m_model->analysis.operators[*id].rule : nullptr;
    if (rule == nullptr)
        return setNote(id ? "There is no rule for this operator, so no strategy can be tried."
                          : "Select an operator to edit its strategy.");
    const auto work = [model = m_model, id](const Progress& progress) {
        return rankStrategies(*model->graph, model->analysis, *id, progress);
    };
    m_jobs.run(Lane::Strategies, this, work, [this](const auto& choices) { showChoices(choices); });
}

void StrategyEditor::revealCurrent()
{
    if (m_chart->highlighted() >= 0)
        m_scroller->ensureVisible(0, m_chart->highlighted() * barHeight + barHeight / 2, 0, barHeight);
}

void StrategyEditor::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    QTimer::singleShot(0, this, &StrategyEditor::revealCurrent);
}

void StrategyEditor::showChoices(Choices choices)
{
    const OperatorAnalysis& analysis = m_model->analysis.operators[*m_id];
    const auto isCurrent = [&](const Choice& choice) { return isCurrentChoice(*m_model, *m_id, choice); };
    const std::size_t count = choices.ranked.size();
    const std::size_t place = std::ranges::find_if(choices.ranked, isCurrent) - choices.ranked.begin();
    const bool scored = count > 0 && choices.ranked[0].score;
    BarChart::Data data{.series = {{scored ? "score" : "received"}},
                        .unit = scored ? ChartUnit::Plain : ChartUnit::Bytes,
                        .lying = true};
    int current = -1;
    m_choices.clear();
    for (Choice& choice : choices.ranked) {
        if (m_choices.size() >= mostBars && !isCurrent(choice))
            continue;
        current = isCurrent(choice) ? static_cast<int>(m_choices.size()) : current;
        data.categories << briefStrategy(choice.strategy)
                               + (choice.outStrategy ? " → " + briefStrategy(*choice.outStrategy) : "");
        data.series[0].values << choice.score.value_or(static_cast<double>(choice.forwardBytes + choice.gradientBytes));
        data.totals << shown(bytesText(choice.forwardBytes) + " + " + bytesText(choice.gradientBytes) + " grad.")
                           + (choice.repeats > 1 ? QString(", work ×%1").arg(choice.repeats) : "");
        m_choices.push_back(std::move(choice));
    }
    m_chart->setData(std::move(data));
    m_chart->setHighlighted(current);
    m_chart->setFixedHeight(std::max(1, static_cast<int>(m_choices.size())) * barHeight + 6);
    m_chart->setVisible(count > 0);
    // The scroller learns the chart's new height only with the next events.
    QTimer::singleShot(0, this, &StrategyEditor::revealCurrent);

    if (analysis.status == OperatorAnalysis::Status::Invalid)
        setNote(sentenceOf({.message = analysis.reason}), "error");
    else if (count == 0)
        setNote("This operator has no strategies to choose from.");
    else
        setNote(QString("%1%2%3 valid, sorted by %4. Click one to use it.")
                    .arg(place < count ? QString("No. %1 of ").arg(place + 1) : "", QString::number(count),
                         choices.truncated ? "+" : "", scored ? "MindSpore's score" : "work, then bytes"));
}

} // namespace shardscope
