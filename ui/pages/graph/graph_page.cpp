#include "core/base/text.h"
#include "core/report/finding_text.h"
#include "core/report/graph_facts.h"
#include "core/report/program_report.h"
#include "ui/document/graph_document.h"
#include "ui/pages/graph/graph_view.h"
#include "ui/pages/graph/operator_details.h"
#include "ui/pages/page.h"
#include "ui/text.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/modal_work.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QUndoCommand>

#include "core/graph/graph_product.h"
#include "core/notation/notation.h"
#include "ui/document/bundled.h"
#include "ui/pages/graph/compiled_view.h"
#include <algorithm>
#include <functional>

namespace shardscope {
namespace {

using GraphPart = GraphPageView::Part;

/// Where a program communicates. It shows the collectives of a compiled program, or an operator graph with the layouts
/// that its strategies lead to and the strategies to try instead.
class GraphPage : public Page {
public:
    explicit GraphPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Index> rankCount() const override
    {
        return m_model ? std::optional(m_model->graph->devices()) : std::nullopt;
    }
    std::optional<Table> table() const override { return fullCollectiveTable(m_details->collectives()); }
    void open(const Path& path) override
    {
        m_run = document().sources().source;
        m_graph.open(path);
    }
    std::function<std::string()> savedState() const override
    {
        return m_graph.savedState(m_view->outlineView(), m_selection.at, pageView());
    }
    void restoreState(const std::string& state) override
    {
        m_run = document().sources().source;
        m_graph.restore(state);
    }

private:
    void layOut();
    void showExample();
    void connectControls();
    void connectCompiledViews();
    void showModel(const std::optional<OutlineView>& firstView, std::optional<OperatorId> selected,
                   const std::optional<GraphPageView>& saved);
    GraphPageView pageView() const;
    /// What a graph opens on if no scene says so.
    GraphPageView firstPageView(bool hasSelection) const;
    void startOn(const GraphPageView& page);
    void showPart(GraphPart part);
    GraphPart part() const { return static_cast<GraphPart>(m_parts->currentIndex()); }
    void applyMesh();
    void openArgument(Index row);
    void selectCompiled(std::optional<std::size_t> row);
    void addOperatorParts(Figure& figure) const;
    void applyDevices();
    void search(bool next);
    void showMatch(const std::vector<OperatorId>& found, bool sought, bool next);
    void save();

    void select(GraphSelection selection, bool reveal);
    void showSelection();
    void showPlayButton();
    void showFacts();
    void showStatus();
    void play(const PlanRequest& change, TensorId tensor, Index stage);
    void playChangeOfProgram(const ShownChange& change);
    void playSelection();
    /// Opens a product on the Multiply page. Other operators stay here.
    void multiply(OperatorId id);

    /// The run whose dumps were last looked for.
    Path m_run;
    Segments* m_partChoice = new Segments({"Collectives", "Operators", "Arguments"});
    QStackedWidget* m_parts = new QStackedWidget;
    ElidedLabel* m_headline = new ElidedLabel(Font::Title);
    ElidedLabel* m_verdict = new ElidedLabel(Font::Label, "muted");
    Field* m_axisNames = new Field("Mesh", "like dp=2, tp=4");
    CompiledView* m_compiled = new CompiledView(this);
    TableView* m_arguments = new TableView("Arguments table", document().jobs());
    QHBoxLayout* m_columns = new QHBoxLayout;
    OperatorDetails* m_details = new OperatorDetails(document());
    QPushButton* m_showDetails = new QPushButton("Details");
    GraphView* m_view = new GraphView(document().jobs());
    Panel* m_graphPanel = new Panel({}, m_view);
    Field* m_search = new Field("Search", "by name");
    Field* m_devices = new Field("Devices", "8");
    QPushButton* m_allToAll = new QPushButton("AlltoAll");
    QPushButton* m_gradients = new QPushButton("Gradients");
    QPushButton* m_fold = new QPushButton("Fold");
    QPushButton* m_save = new QPushButton("Save…");
    QPushButton* m_play = new QPushButton("Play on the Redistribute page");
    Inspector* m_inspector = new Inspector;

    GraphDocument m_graph{document()};
    std::shared_ptr<const GraphModel> m_model;
    GraphSelection m_selection;
    Facts m_facts;
    std::size_t m_match = 0;
};

GraphPage::GraphPage(Document& document)
    : Page(document)
{
    for (const auto& [button, tip] :
         {std::pair(m_allToAll, "Let redistributions use AlltoAll, as enable_alltoall does"),
          {m_gradients, "Show the groups that sum each parameter's gradient"},
          {m_fold, "Draw repeated blocks as one"},
          {m_showDetails, "Show the operands, the strategies and the problems beside the graph"},
          {m_save, "Save the graph with its strategies as a graph file"},
          {m_play, "Show the selection step by step. A double click does the same"}}) {
        button->setObjectName(button == m_play ? "Play" : button->text().remove("…"));
        button->setToolTip(tip);
        button->setFixedHeight(30);
        button->setCheckable(button != m_save && button != m_play);
    }
    m_play->hide();
    layOut();
    connectControls();
    connectCompiledViews();
    m_partChoice->hide();
    m_showDetails->setChecked(true);
    showPart(GraphPart::Operators);
}

void GraphPage::layOut()
{
    m_devices->setFixedWidth(72);
    m_search->setMinimumWidth(110);
    m_axisNames->setFixedWidth(160);
    m_partChoice->setFixedHeight(30);
    auto* words = new QVBoxLayout(new QWidget);
    words->setSpacing(2);
    words->setContentsMargins(6, 4, 6, 0);
    for (ElidedLabel* label : {m_headline, m_verdict}) {
        label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        words->addWidget(label);
    }
    m_headline->setObjectName("Graph headline");
    auto* tools = new QHBoxLayout;
    tools->setSpacing(6);
    tools->addWidget(m_partChoice, 0, Qt::AlignBottom);
    tools->addWidget(words->parentWidget(), 1);
    tools->addWidget(m_search, 1);
    tools->addWidget(m_axisNames);
    tools->addWidget(m_devices);
    for (QPushButton* button : {m_allToAll, m_gradients, m_fold, m_showDetails, m_save})
        tools->addWidget(button, 0, Qt::AlignBottom);

    auto* operators = new QSplitter;
    operators->addWidget(m_graphPanel);
    operators->addWidget(m_details);
    shareEvenly(*operators);
    m_graphPanel->setMinimumWidth(240);
    auto* arguments = new Panel("Arguments", m_arguments);
    arguments->setNote("Double-click one to open it on the Layout page");
    for (QWidget* widget : std::initializer_list<QWidget*>{m_compiled->listPanel(), operators, arguments})
        m_parts->addWidget(widget);

    auto* explanation = new QWidget;
    auto* stacked = new QVBoxLayout(explanation);
    stacked->setContentsMargins(0, 0, 0, 0);
    stacked->setSpacing(6);
    stacked->addWidget(m_compiled->changePanel());
    stacked->addWidget(m_inspector, 1);
    stacked->addWidget(m_play);
    m_inspector->setMaximumWidth(QWIDGETSIZE_MAX);
    // The tools reach over the inspector too, so it moves below them.
    QGridLayout* grid = gridBeside(explanation);
    layout()->removeWidget(explanation);
    grid->addLayout(tools, 0, 0);
    grid->addLayout(m_columns, 1, 0);
    grid->setRowStretch(1, 1);
    m_columns->addWidget(m_parts);
    m_columns->addWidget(explanation);
}

void GraphPage::connectCompiledViews()
{
    connect(m_partChoice, &Segments::chosen, this, [this](int choice) {
        showPart(static_cast<GraphPart>(choice));
        if (part() == GraphPart::Operators && m_selection.at)
            m_view->select(m_selection, true);
        showPlayButton();
    });
    connect(m_showDetails, &QPushButton::toggled, m_details, &QWidget::setVisible);
    connect(&m_compiled->list(), &ScopeList::picked, this, &GraphPage::selectCompiled);
    connect(&m_compiled->list(), &ScopeList::opened, this, &GraphPage::playSelection);
    connect(m_arguments, &TableView::opened, this, &GraphPage::openArgument);
    connect(m_axisNames->edit(), &QLineEdit::editingFinished, this, &GraphPage::applyMesh);
}

GraphPageView GraphPage::pageView() const
{
    return {part(), m_showDetails->isChecked(), m_compiled->order(), m_selection.compiled};
}

GraphPageView GraphPage::firstPageView(bool hasSelection) const
{
    GraphPageView page = hasSelection ? GraphPageView() : GraphPageView::firstOf(*m_model->source);
    if (const std::optional<xla::Program>& program = m_model->source->program) {
        const auto marked =
            std::ranges::find(program->collectives, document().viewpoint().mark, &xla::Collective::name);
        if (marked != program->collectives.end())
            page.collective = marked - program->collectives.begin();
    }
    return page;
}

void GraphPage::startOn(const GraphPageView& page)
{
    const GraphSource& source = *m_model->source;
    const std::array offered{source.isCompiled(), !source.program, source.program.has_value()};
    for (int choice = 0; choice < std::ssize(offered); ++choice)
        m_partChoice->setOffered(choice, offered[choice]);
    m_partChoice->setVisible(source.isCompiled());
    m_headline->parentWidget()->setVisible(source.isCompiled());
    m_search->setMaximumWidth(source.isCompiled() ? 130 : QWIDGETSIZE_MAX);
    m_showDetails->setChecked(page.details);
    m_compiled->showModel(m_model, page.order);
    m_arguments->setTable(source.program ? argumentTable(*m_model) : Table());
    const bool isNamed = source.program && source.program->mesh;
    m_axisNames->setText(isNamed ? fieldsOf(Layout(*source.program->mesh, {})).mesh : "");
    m_axisNames->setInvalid(false);
    m_headline->setText(source.isCompiled() ? shown(collectivesHeadline(*m_model)) : QString());
    m_verdict->setText(source.isCompiled() ? shown(collectivesVerdict(*m_model)) : QString());
    showPart(offered.at(static_cast<std::size_t>(page.part)) ? page.part : GraphPageView::firstOf(source).part);
    if (const std::optional<std::size_t> row = page.collective)
        m_selection = {
            .at = m_model->compiled[*row].at, .collective = m_model->compiled[*row].derived, .compiled = row};
}

void GraphPage::showPart(GraphPart shownPart)
{
    const bool operators = shownPart == GraphPart::Operators;
    const bool collectives = shownPart == GraphPart::Collectives;
    m_parts->setCurrentIndex(static_cast<int>(shownPart));
    m_partChoice->setCurrent(static_cast<int>(shownPart));
    m_compiled->setShown(collectives);
    setHueMeaning(operators ? "a colour per slice of an operand" : "");
    m_columns->setStretch(0, collectives ? 60 : 77);
    m_columns->setStretch(1, collectives ? 40 : 23);
    for (QWidget* tool : std::initializer_list<QWidget*>{m_devices, m_allToAll, m_gradients, m_showDetails, m_save})
        tool->setVisible(operators);
    const auto isInCell = [](const GraphOperator& node) { return !node.scope.empty(); };
    m_fold->setVisible(operators && m_model && std::ranges::any_of(m_model->graph->operators, isInCell));
    m_verdict->setVisible(!operators);
    m_search->setVisible(operators || collectives);
    m_axisNames->setVisible(!operators && m_model && m_model->source->program);
    setFocusProxy(operators ? nullptr : (collectives ? static_cast<QWidget*>(&m_compiled->list()) : m_arguments));
}

void GraphPage::applyMesh()
{
    if (!m_model || !m_model->source->program || !m_axisNames->edit()->isModified())
        return;
    m_axisNames->edit()->setModified(false);
    m_axisNames->setInvalid(true);
    try {
        m_graph.nameAxes(parseMesh(m_axisNames->text()), pageView());
    } catch (const InputError& error) {
        emit document().failed(error.finding);
    }
}

void GraphPage::openArgument(Index row)
{
    const xla::Program& program = *m_model->source->program;
    const xla::Tensor& argument = program.arguments[row];
    ShownTensor tensor{.name = argument.name,
                       .tensor = {argument.dtype, argument.sharding.shape()},
                       .source = Side::of(program.named(argument.sharding.layout()))};
    tensor.source.foreign = true;
    document().show(std::move(tensor));
    document().changeViewpoint([](Viewpoint& viewpoint) {
        viewpoint.page = "layout";
        viewpoint.showsTarget = viewpoint.showsBoth = false;
        viewpoint.plane.reset();
    });
}

void GraphPage::selectCompiled(std::optional<std::size_t> row)
{
    if (!row)
        return select({}, false);
    select({.at = m_model->compiled[*row].at, .collective = m_model->compiled[*row].derived, .compiled = row}, false);
}

void GraphPage::connectControls()
{
    connect(&m_graph, &GraphDocument::analysed, this, &GraphPage::showModel);
    connect(&m_graph, &GraphDocument::loadFailed, this, [this](const Finding& finding) {
        if (!m_model)
            m_view->showFailure(finding);
    });
    connect(m_view, &GraphView::chosen, this, [this](const GraphSelection& selection) {
        select(selection, false);
        m_details->showTabOfSelection();
    });
    connect(m_view, &GraphView::playRequested, this, &GraphPage::play);
    connect(m_view, &GraphView::operatorActivated, this, &GraphPage::multiply);
    connect(m_view, &GraphView::redrawn, this, &GraphPage::showFacts);
    connect(m_play, &QPushButton::clicked, this, &GraphPage::playSelection);
    connect(m_search->edit(), &QLineEdit::textEdited, this, [this] { search(false); });
    connect(m_search->edit(), &QLineEdit::returnPressed, this, [this] { search(true); });
    connect(m_devices->edit(), &QLineEdit::editingFinished, this, &GraphPage::applyDevices);
    connect(m_save, &QPushButton::clicked, this, &GraphPage::save);
    connect(m_allToAll, &QPushButton::clicked, this, [this](bool on) {
        m_graph.edit("switching AlltoAll", m_selection.at, [on](Graph& graph) { graph.allToAll = on; });
    });
    for (const QPushButton* button : {m_gradients, m_fold})
        connect(button, &QPushButton::clicked, this,
                [this] { m_view->setOptions(m_gradients->isChecked(), m_fold->isChecked()); });
    connect(m_details, &OperatorDetails::chosen, this,
            [this](const GraphSelection& selection) { select(selection, true); });
    connect(m_details, &OperatorDetails::opened, this, &GraphPage::playSelection);
    connect(&m_details->editor(), &StrategyEditor::chosen, this, [this](const auto& strategy, const auto& out) {
        const std::optional<OperatorId> at = m_selection.at;
        const GraphOperator* node = at ? &m_model->graph->operators[*at] : nullptr;
        if (node != nullptr
            && (m_graph.isBehind() || node->strategy != strategy || node->outStrategy != out || !node->inLayouts.empty()
                || !node->outLayouts.empty()))
            m_graph.edit("changing a strategy", at, [=](Graph& graph) { graph.setStrategy(*at, strategy, out); });
    });
}

void GraphPage::showExample()
{
    // A graph that the user opened stays, but not the dumps of another run.
    if (!m_model || (m_model->source->fromDumps && m_model->source->path.filename() == "ir"))
        m_graph.restore(R"({"example": "two-MatMuls.json", "selected": "second"})");
}

void GraphPage::refresh(Document::Changes changes)
{
    const Path& run = document().sources().source;
    if (!run.empty() && std::exchange(m_run, run) != run) {
        const auto work = [run](const Progress&) { return dumpsOfRun(run); };
        document().jobs().run(Lane::Graph, this, work, [this](const auto& dumps) {
            if (dumps)
                m_graph.open(*dumps);
            else
                showExample();
        });
    } else if (!m_model && !m_graph.isLoading() && !m_view->failure() && !document().jobs().busy(Lane::Graph)) {
        showExample();
    } else if (m_model && changes.testFlag(Document::RankChanged)) {
        showFacts();
        m_details->showRank();
    }
}

void GraphPage::showModel(const std::optional<OutlineView>& firstView, std::optional<OperatorId> selected,
                          const std::optional<GraphPageView>& saved)
{
    const std::shared_ptr<const GraphModel> model = m_model = m_graph.model();
    OutlineView view = firstView.value_or(m_view->outlineView());
    if (const auto marked = firstView ? model->graph->find(document().viewpoint().mark) : std::nullopt) {
        selected = marked;
        view.reveal(model->graph->operators[*marked].scope);
    }
    m_selection = {.at = selected};
    m_gradients->setChecked(view.gradients);
    m_fold->setChecked(view.foldRepeats);
    m_allToAll->setChecked(model->graph->allToAll);
    m_devices->edit()->setText(QString::number(model->graph->devices()));
    m_devices->setInvalid(false);
    m_graphPanel->setTitle((isBundled(model->source->path) ? "Example: " : "") + shown(model->source->title));
    m_graphPanel->setNote("blue: communication");
    if (firstView) {
        m_search->edit()->clear();
        startOn(saved ? *saved : firstPageView(selected.has_value()));
    } else {
        showPart(GraphPart::Operators);
    }
    m_view->showGraph(model, std::move(view), m_selection);
    m_details->showModel(model, firstView.has_value(), selected.has_value());
    showStatus();
    showSelection();
}

void GraphPage::applyDevices()
{
    if (!m_model || !m_devices->edit()->isModified())
        return;
    m_devices->edit()->setModified(false);
    try {
        bool isNumber = false;
        const Index devices = m_devices->edit()->text().trimmed().toLongLong(&isNumber);
        if (!isNumber)
            throw InputError("devices-invalid", "the number of devices must be a whole number");
        const bool confirms = m_model->source->devicesGuessed && !m_model->source->partitioning;
        if (m_graph.isBehind() || devices != m_model->graph->devices() || (confirms && !m_model->graph->devicesTyped))
            m_graph.edit("changing the devices", m_selection.at,
                         [stages = equalStages(devices, std::ssize(m_model->graph->stages)), confirms](Graph& graph) {
                             graph.stages = stages;
                             graph.devicesTyped = confirms;
                         });
        m_devices->setInvalid(false);
    } catch (const InputError& error) {
        m_devices->setInvalid(true);
        m_graphPanel->setNote(sentenceOf(error.finding));
    }
}

void GraphPage::search(bool next)
{
    if (!m_model)
        return;
    const std::string text = m_search->edit()->text().trimmed().toStdString();
    if (part() == GraphPart::Collectives) {
        m_compiled->search(text);
        return m_search->setInvalid(!text.empty() && m_compiled->list().lines().lines().empty());
    }
    const auto work = [model = m_model, text](const Progress&) { return searchOperators(*model->graph, text); };
    document().jobs().run(Lane::Search, this, work, [this, model = m_model, text, next](const auto& found) {
        if (model->source == m_model->source)
            showMatch(found, !text.empty(), next);
    });
}

void GraphPage::showMatch(const std::vector<OperatorId>& found, bool sought, bool next)
{
    m_search->setInvalid(found.empty() && sought);
    if (found.empty())
        return m_graphPanel->setNote(sought ? "no match" : "");
    m_match = next ? (m_match + 1) % found.size() : 0;
    m_graphPanel->setNote(QString("match %1 of %2. Press Enter for the next").arg(m_match + 1).arg(found.size()));
    select({.at = found[m_match]}, true);
}

void GraphPage::save()
{
    if (!m_model)
        return;
    QFileDialog dialog(this, "Save the graph", {}, "Graph files (*.json)");
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("json");
    dialog.selectFile("graph-edited.json");
    if (dialog.exec() != QDialog::Accepted)
        return;
    try {
        const Path path = corePath(dialog.selectedFiles().front());
        runModally(window(), m_graph.saver(path));
        m_graph.markSaved();
        m_graphPanel->setNote("saved as " + qtPath(path.filename()));
    } catch (const Cancelled&) {
        m_graphPanel->setNote("not saved");
    } catch (const std::exception& error) {
        emit document().failed(findingOf(error));
    }
}

void GraphPage::select(GraphSelection selection, bool reveal)
{
    m_selection = std::move(selection);
    m_view->select(m_selection, reveal);
    showSelection();
    m_details->turnToSelection();
}

void GraphPage::showPlayButton()
{
    const bool multiplies = m_selection.isOperator() && productOf(*m_model->graph, m_model->analysis, *m_selection.at);
    const bool derives = m_selection.collective && m_model->analysis.collectives[*m_selection.collective].change;
    m_play->setText(multiplies ? "Open on the Multiply page" : "Play on the Redistribute page");
    m_play->setVisible(part() != GraphPart::Arguments && (multiplies || derives || m_compiled->hasChange()));
}

void GraphPage::showSelection()
{
    m_details->select(m_selection);
    m_compiled->select(m_selection.compiled);
    showPlayButton();
    showFacts();
}

void GraphPage::showFacts()
{
    const auto work = [model = m_model, outline = m_view->outline(), selection = m_selection,
                       rank = document().viewpoint().rank](const Progress&) {
        return graphFacts(*model, outline.get(), selection, rank);
    };
    document().jobs().run(Lane::GraphFacts, this, work, [this](const Facts& facts) {
        m_facts = facts;
        m_inspector->setFacts(facts);
    });
}

void GraphPage::showStatus()
{
    const Graph& graph = *m_model->graph;
    const std::string problems = problemCount(m_model->analysis.findings);
    const std::optional<xla::Program>& program = m_model->source->program;
    const std::string subject =
        program ? programStatus(*program)
                : countText(graph.operators.size(), "operator") + " on " + countText(graph.devices(), "device");
    const bool isListed = m_model->source->isCompiled();
    setStatus(shown(subject + (problems.empty() ? "" : " · " + problems + (isListed ? "" : " (see Problems)"))));
}

void GraphPage::playChangeOfProgram(const ShownChange& change)
{
    ShownTensor tensor = shownTensorOf(change.request, change.dtype, change.name);
    tensor.source.foreign = tensor.target.foreign = true;
    document().show(std::move(tensor));
    document().changeViewpoint([](Viewpoint& viewpoint) {
        viewpoint.page = "redistribute";
        viewpoint.planner.reset();
        viewpoint.form = {};
        viewpoint.plane.reset();
    });
    document().player().play();
}

void GraphPage::playSelection()
{
    if (m_model->source->program && m_selection.compiled) {
        if (const std::optional<ShownChange> change = changeOfCompiled(*m_model, *m_selection.compiled))
            playChangeOfProgram(*change);
        return;
    }
    const Collective* collective =
        m_selection.collective ? &m_model->analysis.collectives[*m_selection.collective] : nullptr;
    if (collective != nullptr && collective->change)
        play(*collective->change, collective->tensor, collective->stage);
    else if (m_selection.isOperator())
        multiply(*m_selection.at);
}

void GraphPage::multiply(OperatorId id)
{
    const std::optional<ProductText> product = productOf(*m_model->graph, m_model->analysis, id);
    if (!product)
        return;
    document().changeViewpoint([&](Viewpoint& viewpoint) {
        viewpoint.page = "multiply";
        viewpoint.product = *product;
        viewpoint.backward = viewpoint.cheapest = false;
        viewpoint.rank %= m_model->graph->stages[m_model->graph->operators[id].stage];
    });
}

void GraphPage::play(const PlanRequest& change, TensorId tensor, Index stage)
{
    const Graph& graph = *m_model->graph;
    const TensorAnalysis& analysis = m_model->analysis.tensors[tensor];
    PlanRequest request = change;
    // Stages of different size are shown as two meshes that both begin at rank 0.
    const Rank first =
        change.from.mesh().size() == change.to.mesh().size() && graph.firstRank(stage) % graph.stages[stage] == 0
            ? graph.firstRank(stage)
            : 0;
    request.from = (m_model->degrees ? m_model->degrees->named(change.from) : change.from).startingAt(first);
    request.to = (m_model->degrees ? m_model->degrees->named(change.to) : change.to).startingAt(first);
    if (request.toShape == request.shape)
        request.toShape.reset();
    const bool gathersCast =
        m_selection.collective && m_model->analysis.collectives[*m_selection.collective].change.get() == &change;
    const DType dtype = gathersCast ? m_model->analysis.collectives[*m_selection.collective].dtype : analysis.dtype;
    document().show(shownTensorOf(request, dtype, graph.tensors[tensor].name));
    document().changeViewpoint([&](Viewpoint& viewpoint) {
        viewpoint.page = "redistribute";
        viewpoint.planner = change.planner;
        viewpoint.form = change.form;
        viewpoint.plane.reset();
        if (!request.to.mesh().positionOf(viewpoint.rank))
            viewpoint.rank = first;
    });
    document().player().play();
}

Figure GraphPage::figure(double) const
{
    if (!m_model)
        return {.title = "Graph",
                .failure = m_view->failure().value_or(Finding{.code = "graph-missing", .message = "no graph is open"})};
    Figure figure{.title = shown(m_model->source->title), .subtitle = QString(status()).remove(" (see Problems)")};
    const std::optional<xla::Program>& program = m_model->source->program;
    if (program) {
        figure.parts.append({"arguments",
                             "Arguments",
                             {},
                             part() == GraphPart::Arguments ? QRectF(0, 0, 1, 1) : QRectF(),
                             drawingOf(m_arguments->rows())});
        figure.mark = m_selection.compiled ? program->collectives[*m_selection.compiled].name : "";
    } else {
        addOperatorParts(figure);
    }
    figure.parts.append({"collectives", "Collectives", {}, {}, m_details->tableDrawing()});
    if (m_model->source->isCompiled())
        figure.parts += m_compiled->parts(m_facts);
    if (part() != GraphPart::Operators) {
        figure.title = m_headline->text();
        figure.subtitle = program ? m_verdict->text() + ' ' + figure.subtitle : m_verdict->text();
        figure.main = part() == GraphPart::Arguments ? "arguments" : "scopes";
    }
    return figure;
}

void GraphPage::addOperatorParts(Figure& figure) const
{
    using Mark = Figure::Key::Mark;
    figure.parts = m_details->partsBeside(m_view->foldingDrawing());
    figure.main = "operators";
    figure.mark = m_selection.at ? m_model->graph->operators[*m_selection.at].name : "";
    if (part() != GraphPart::Operators) {
        for (Figure::Part& each : figure.parts)
            each.place = {};
        return;
    }
    figure.legend = {{Mark::Blocks, "how a result is split"},
                     {Mark::Stripes, "partial values, not yet combined"},
                     {Mark::Line, "bytes that a device receives", currentTheme().accent}};
}

const bool graphRegistered =
    registerPage({.order = 130,
                  .name = "graph",
                  .title = "Graph",
                  .make = [](Document& document) -> Page* { return new GraphPage(document); },
                  .hasSidebar = false,
                  .claims = isGraphPath,
                  .appliesTo = [](const Document& document) { return !document.source(); },
                  .claimsPartOf = [](const Path& run) { return dumpsOfRun(run).has_value(); }});

} // namespace
} // namespace shardscope
