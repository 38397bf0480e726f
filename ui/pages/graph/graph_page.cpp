#include "core/base/text.h"
#include "core/report/finding_text.h"
#include "core/report/graph_facts.h"
#include "ui/document/graph_document.h"
#include "ui/pages/graph/collectives_table.h"
#include "ui/pages/graph/graph_view.h"
#include "ui/pages/graph/strategy_editor.h"
#include "ui/pages/page.h"
#include "ui/pictures/graph/operands_picture.h"
#include "ui/text.h"
#include "ui/widgets/inspector.h"
#include "ui/widgets/modal_work.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/segments.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QListView>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QStringListModel>
#include <QUndoCommand>

#include "core/graph/graph_product.h"
#include "ui/document/bundled.h"
#include <algorithm>
#include <functional>

namespace shardscope {
namespace {

enum UpperTab { MeshTab, LayersTab, KindsTab };
enum LowerTab { StrategiesTab, CollectivesTab, ProblemsTab };

/// A panel that shows one of several widgets.
struct Tabs {
    Tabs(const QStringList& names, const QList<QWidget*>& pages)
        : segments(new Segments(names))
        , stack(new QStackedWidget)
        , panel(new Panel({}, stack))
    {
        for (QWidget* page : pages)
            stack->addWidget(page);
        panel->addTool(segments);
        QObject::connect(segments, &Segments::chosen, stack, &QStackedWidget::setCurrentIndex);
    }

    void show(int index) const
    {
        segments->setCurrent(index);
        stack->setCurrentIndex(index);
    }

    Segments* segments;
    QStackedWidget* stack;
    Panel* panel;
};

QWidget* column(QWidget* above, QWidget* below)
{
    auto* both = new QWidget;
    auto* layout = new QVBoxLayout(both);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(6);
    layout->addWidget(above, 1);
    layout->addWidget(below);
    return both;
}

/// An operator graph, the layouts and collectives that its strategies lead to, and the strategies to try instead.
class GraphPage : public Page {
public:
    explicit GraphPage(Document& document);

    void refresh(Document::Changes changes) override;
    Figure figure(double time) const override;
    std::optional<Index> rankCount() const override
    {
        return m_model ? std::optional(m_model->graph->devices()) : std::nullopt;
    }
    std::optional<Table> table() const override { return fullCollectiveTable(m_table->collectives()); }
    void open(const Path& path) override
    {
        m_run = document().sources().source;
        m_graph.open(path);
    }
    std::function<std::string()> savedState() const override
    {
        return m_graph.savedState(m_view->outlineView(), m_selection.at);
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
    void showModel(const std::optional<OutlineView>& firstView, std::optional<OperatorId> selected);
    void applyDevices();
    void search(bool next);
    void showMatch(const std::vector<OperatorId>& found, bool sought, bool next);
    void save();

    void select(GraphSelection selection, bool reveal);
    void selectEntry(std::size_t entry);
    void showSelection();
    void showFacts();
    void showCollectives();
    void showChartNote() { m_upper.panel->setNote(m_upper.stack->currentIndex() == MeshTab ? QString() : m_chartNote); }
    void markEntry();
    void showProblems();
    bool showsCompiled() const { return m_model->source->compiled && m_origin->current() == 0; }
    void play(const PlanRequest& change, TensorId tensor, Index stage);
    void playSelection();
    /// Opens a product on the Multiply page. Other operators stay here.
    void multiply(OperatorId id);

    /// The run whose dumps were last looked for.
    Path m_run;
    GraphView* m_view = new GraphView(document().jobs());
    Panel* m_graphPanel = new Panel({}, m_view);
    Field* m_search = new Field("Search", "by name");
    Field* m_devices = new Field("Devices", "8");
    QPushButton* m_allToAll = new QPushButton("AlltoAll");
    QPushButton* m_gradients = new QPushButton("Gradients");
    QPushButton* m_fold = new QPushButton("Fold");
    QPushButton* m_save = new QPushButton("Save…");
    QPushButton* m_play = new QPushButton("Play on the Redistribute page");
    Canvas* m_mesh = new Canvas("Operator mesh");
    ElidedLabel* m_meshLegend = new ElidedLabel(Font::Label, "muted", Qt::AlignLeft, Qt::ElideLeft);
    BarChart* m_byLayer = new BarChart("Bytes by layer");
    BarChart* m_byKind = new BarChart("Bytes by kind");
    StrategyEditor* m_editor = new StrategyEditor(document().jobs());
    CollectivesTable* m_table = new CollectivesTable(document().jobs());
    Segments* m_origin = new Segments({"Compiled", "Derived"});
    QListView* m_problems = new QListView;
    QStringListModel* m_problemTexts = new QStringListModel(this);
    Tabs m_upper{{"Mesh", "By layer", "By kind"}, {column(m_mesh, m_meshLegend), m_byLayer, m_byKind}};
    Tabs m_lower{{"Strategies", "Collectives", "Problems"}, {m_editor, m_table, m_problems}};
    Inspector* m_inspector = new Inspector;

    GraphDocument m_graph{document()};
    std::shared_ptr<const GraphModel> m_model;
    GraphSelection m_selection;
    std::shared_ptr<const OperandsPicture> m_operands;
    QString m_chartNote;
    std::size_t m_match = 0;
};

GraphPage::GraphPage(Document& document)
    : Page(document)
{
    for (const auto& [button, tip] :
         {std::pair(m_allToAll, "Let redistributions use AlltoAll, as enable_alltoall does"),
          {m_gradients, "Show the groups that sum each parameter's gradient"},
          {m_fold, "Draw repeated blocks as one"},
          {m_save, "Save the graph with its strategies as a graph file"},
          {m_play, "Show the selection step by step. A double click does the same"}}) {
        button->setObjectName(button == m_play ? "Play" : button->text().remove("…"));
        button->setToolTip(tip);
        button->setFixedHeight(30);
        button->setCheckable(button != m_save && button != m_play);
    }
    m_origin->setToolTip("What the compiled program runs, or what Shardscope derives from the strategies");
    m_problems->setObjectName("Graph problems");
    m_problems->setAccessibleName("Problems");
    m_problems->setModel(m_problemTexts);
    m_problems->setWordWrap(true);
    m_problems->setLayoutMode(QListView::Batched);
    m_problems->setBatchSize(20);
    m_problems->setSpacing(3);
    m_problems->setFrameShape(QFrame::NoFrame);
    m_problems->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_problems->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_problems->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_lower.panel->addTool(m_origin);
    m_origin->hide();
    m_play->hide();
    layOut();
    connectControls();
}

void GraphPage::layOut()
{
    m_devices->setFixedWidth(72);
    auto* tools = new QHBoxLayout;
    tools->setSpacing(6);
    tools->addWidget(m_search, 1);
    tools->addWidget(m_devices);
    for (QPushButton* button : {m_allToAll, m_gradients, m_fold, m_save})
        tools->addWidget(button, 0, Qt::AlignBottom);
    auto* left = new QWidget;
    auto* leftColumn = new QVBoxLayout(left);
    leftColumn->setContentsMargins(0, 0, 0, 0);
    leftColumn->setSpacing(10);
    leftColumn->addLayout(tools);
    leftColumn->addWidget(m_graphPanel, 1);

    auto* middle = new QSplitter(Qt::Vertical);
    middle->addWidget(m_upper.panel);
    middle->addWidget(m_lower.panel);
    auto* columns = new QSplitter;
    columns->addWidget(left);
    columns->addWidget(middle);
    for (QSplitter* splitter : {middle, columns}) {
        splitter->setChildrenCollapsible(false);
        splitter->setHandleWidth(10);
        splitter->setStyleSheet("QSplitter::handle { background: transparent; }");
        splitter->setSizes({5000, 5000});
    }
    middle->setMinimumWidth(270);
    left->setMinimumWidth(390);
    gridBeside(column(m_inspector, m_play))->addWidget(columns);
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
        m_lower.show(selection.isOperator() && m_model->analysis.operators[*selection.at].rule ? StrategiesTab
                                                                                               : CollectivesTab);
    });
    connect(m_view, &GraphView::playRequested, this, &GraphPage::play);
    connect(m_view, &GraphView::operatorActivated, this, &GraphPage::multiply);
    connect(m_view, &GraphView::redrawn, this, &GraphPage::showFacts);
    connect(m_upper.stack, &QStackedWidget::currentChanged, this, &GraphPage::showChartNote);
    connect(m_play, &QPushButton::clicked, this, &GraphPage::playSelection);
    connect(m_table, &TableView::picked, this, &GraphPage::selectEntry);
    connect(m_table, &TableView::opened, this, &GraphPage::playSelection);
    connect(m_origin, &Segments::chosen, this, [this] {
        m_lower.show(CollectivesTab);
        showCollectives();
    });
    connect(m_mesh, &Canvas::picked, &document(), &Document::selectRank);
    connect(&document(), &Document::rankSought, m_mesh, [this] { m_mesh->reveal(document().viewpoint().rank); });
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
    connect(m_editor, &StrategyEditor::chosen, this, [this](const auto& strategy, const auto& out) {
        const std::optional<OperatorId> at = m_selection.at;
        const GraphOperator* node = at ? &m_model->graph->operators[*at] : nullptr;
        if (node != nullptr
            && (m_graph.isBehind() || node->strategy != strategy || node->outStrategy != out || !node->inLayouts.empty()
                || !node->outLayouts.empty()))
            m_graph.edit("changing a strategy", at, [=](Graph& graph) { graph.setStrategy(*at, strategy, out); });
    });
    connect(m_problems->selectionModel(), &QItemSelectionModel::currentChanged, this, [this](const QModelIndex& index) {
        const std::vector<Finding>& findings = m_model->analysis.findings;
        if (index.isValid() && index.row() < std::ssize(findings) && !findings[index.row()].parameters.empty()) {
            if (const std::vector<OperatorId> found =
                    searchOperators(*m_model->graph, findings[index.row()].parameters[0]);
                !found.empty())
                select({.at = m_model->graph->find(findings[index.row()].parameters[0]).value_or(found[0])}, true);
        }
    });
    // A bar leads to its largest collective.
    for (BarChart* chart : {m_byLayer, m_byKind}) {
        connect(chart, &BarChart::picked, this, [this, chart](int bar) {
            const std::vector<CollectiveRow>& entries = *m_table->collectives();
            const auto largest = std::ranges::max_element(entries, {}, [&](const CollectiveRow& entry) {
                return std::pair(shown(chart == m_byLayer ? entry.layer : entry.primitive)
                                     == chart->data().categories[bar],
                                 entry.received);
            });
            const int tab = m_upper.stack->currentIndex();
            chart->setHighlighted(bar);
            selectEntry(largest - entries.begin());
            m_upper.show(tab);
            m_lower.show(CollectivesTab);
        });
    }
}

void GraphPage::showExample()
{
    // A graph that the user opened stays, but not the dumps of another run.
    if (!m_model || (m_model->source->fromDumps && m_model->source->path.filename() == "ir"))
        m_graph.restore(R"({"example": "two-MatMuls.json", "selected": "second"})");
}

void GraphPage::refresh(Document::Changes changes)
{
    setHueMeaning("a colour per slice of an operand");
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
        m_mesh->setSelected(m_operands ? std::optional(m_operands->nearest(document().viewpoint().rank))
                                       : std::nullopt);
        showFacts();
        if (!showsCompiled())
            showCollectives();
    }
}

void GraphPage::showModel(const std::optional<OutlineView>& firstView, std::optional<OperatorId> selected)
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
    m_fold->setVisible(
        std::ranges::any_of(model->graph->operators, [](const GraphOperator& node) { return !node.scope.empty(); }));
    m_allToAll->setChecked(model->graph->allToAll);
    m_devices->edit()->setText(QString::number(model->graph->devices()));
    m_devices->setInvalid(false);
    m_graphPanel->setTitle((isBundled(model->source->path) ? "Example: " : "") + shown(model->source->title));
    m_graphPanel->setNote("blue: communication");
    m_origin->setVisible(model->source->compiled && !model->graph->operators.empty());
    if (firstView) {
        m_search->edit()->clear();
        m_origin->setCurrent(0);
        m_upper.show(selected ? MeshTab : LayersTab);
        m_lower.show(selected ? StrategiesTab : CollectivesTab);
    } else {
        // The compiled program knows nothing of edits.
        m_origin->setCurrent(model->graph.get() == &model->source->graph ? 0 : 1);
    }
    m_view->showGraph(model, std::move(view), m_selection);
    m_table->setCollectives(std::make_shared<const std::vector<CollectiveRow>>());
    m_byLayer->setData({});
    m_byKind->setData({});
    showCollectives();
    showProblems();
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
    if (m_selection.cell.empty())
        m_upper.show(m_selection.at || m_selection.compiled ? MeshTab : LayersTab);
    markEntry();
    showSelection();
}

void GraphPage::selectEntry(std::size_t index)
{
    const CollectiveRow& entry = (*m_table->collectives())[index];
    const bool compiled = m_table->collectives().get() == &m_model->compiled;
    select({.at = entry.at, .collective = entry.derived, .compiled = compiled ? std::optional(index) : std::nullopt},
           true);
}

void GraphPage::showSelection()
{
    m_editor->showOperator(m_model, m_selection.cell.empty() && !m_selection.tensor ? m_selection.at : std::nullopt);
    const bool multiplies = m_selection.isOperator() && productOf(*m_model->graph, m_model->analysis, *m_selection.at);
    m_play->setText(multiplies ? "Open on the Multiply page" : "Play on the Redistribute page");
    m_play->setVisible(multiplies
                       || (m_selection.collective && m_model->analysis.collectives[*m_selection.collective].change));
    showFacts();
    const auto showMesh = [this](const std::shared_ptr<const OperandsPicture>& picture, const QString& otherwise) {
        m_operands = picture;
        m_meshLegend->setText(picture ? picture->legend() : QString());
        if (!picture)
            return m_mesh->setMessage(otherwise);
        m_mesh->setPicture(picture);
        m_mesh->setSelected(picture->nearest(document().viewpoint().rank));
        m_mesh->fit();
    };
    const auto work = [model = m_model, selection = m_selection](const Progress&) {
        std::optional<Operands> operands = operandsOf(*model, selection);
        return operands ? std::make_shared<const OperandsPicture>(std::move(*operands)) : nullptr;
    };
    const QString otherwise = m_selection.at && m_selection.cell.empty()
                                  ? "The layouts are unknown, because this operator is invalid or not analysed."
                                  : "Select an operator or a collective to see it on its devices.";
    document().jobs().run(
        Lane::Operands, this, work, [showMesh, otherwise](const auto& picture) { showMesh(picture, otherwise); },
        [showMesh](const Finding& finding) { showMesh(nullptr, sentenceOf(finding)); });
}

void GraphPage::showFacts()
{
    const auto work = [model = m_model, outline = m_view->outline(), selection = m_selection,
                       rank = document().viewpoint().rank](const Progress&) {
        return graphFacts(*model, outline.get(), selection, rank);
    };
    document().jobs().run(Lane::GraphFacts, this, work, [this](const Facts& facts) { m_inspector->setFacts(facts); });
}

void GraphPage::showCollectives()
{
    const auto work = [model = m_model, compiled = showsCompiled(),
                       rank = document().viewpoint().rank](const Progress&) {
        const CollectiveRows collectives =
            compiled ? CollectiveRows(model, &model->compiled)
                     : makeLarge<std::vector<CollectiveRow>>(derivedCollectives(
                           *model->graph, model->analysis, rank % model->graph->devices(), model->degrees));
        return std::tuple(collectives, collectiveBars(*collectives, true), collectiveBars(*collectives, false));
    };
    document().jobs().run(Lane::Collectives, this, work, [this, compiled = showsCompiled()](const auto& made) {
        const auto& [collectives, byLayer, byKind] = made;
        m_table->setCollectives(collectives);
        for (const auto& [chart, bars] : {std::pair(m_byLayer, &byLayer), std::pair(m_byKind, &byKind)}) {
            chart->setData(*bars);
            chart->setHighlighted(-1);
        }
        m_chartNote = compiled ? "received per step" : "received per device";
        if (collectives->empty())
            m_chartNote = "no communication";
        showChartNote();
        markEntry();
    });
}

void GraphPage::markEntry()
{
    const std::vector<CollectiveRow>& entries = *m_table->collectives();
    const auto found = m_selection.collective
                           ? std::ranges::find(entries, m_selection.collective, &CollectiveRow::derived)
                           : entries.end();
    if (&entries == &m_model->compiled && m_selection.compiled)
        m_table->select(m_selection.compiled);
    else
        m_table->select(found == entries.end() ? std::nullopt : std::optional<Index>(found - entries.begin()));
}

void GraphPage::showProblems()
{
    constexpr std::size_t mostShown = 500;
    const std::vector<Finding>& findings = m_model->analysis.findings;
    QStringList texts;
    for (Finding finding : std::span(findings).first(std::min(mostShown, findings.size()))) {
        finding.file.clear();
        finding.message = std::string(nameOf(finding.severity)) + ": " + finding.message;
        texts << sentenceOf(finding);
    }
    if (findings.empty() || findings.size() > mostShown)
        texts << (findings.empty() ? "Nothing is wrong with this graph."
                                   : "Run \"shardscope graph\" to list the rest.");
    m_problemTexts->setStringList(texts);
    const Graph& graph = *m_model->graph;
    const std::string problems = problemCount(findings);
    setStatus(shown(countText(graph.operators.size(), "operator") + " on " + countText(graph.devices(), "device")
                    + (problems.empty() ? "" : " · " + problems + " (see Problems)")));
}

void GraphPage::playSelection()
{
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
    using Mark = Figure::Key::Mark;
    if (!m_model)
        return {.title = "Graph",
                .failure = m_view->failure().value_or(Finding{.code = "graph-missing", .message = "no graph is open"})};
    Figure figure{.title = shown(m_model->source->title), .subtitle = QString(status()).remove(" (see Problems)")};
    const bool mesh = m_operands && m_upper.stack->currentIndex() == MeshTab;
    const BarChart* chart = m_upper.stack->currentIndex() == KindsTab ? m_byKind : m_byLayer;
    figure.parts = {{"operators", "Operators", "", {0, 0, mesh ? 0.44 : 0.54, 1}, m_view->foldingDrawing()}};
    if (mesh)
        figure.parts.append({"devices",
                             m_selection.at ? shown(m_model->graph->operators[*m_selection.at].name) : "Devices",
                             m_operands->legend(),
                             {0.44, 0, 0.56, 1},
                             m_mesh->drawing()});
    else
        figure.parts.append(
            {"bytes", chart == m_byKind ? "By kind" : "By layer", m_chartNote, {0.54, 0, 0.46, 1}, chart->drawing()});
    figure.parts.append({"collectives", "Collectives", {}, {}, drawingOf(m_table->rows())});
    figure.main = "operators";
    figure.mark = m_selection.at ? m_model->graph->operators[*m_selection.at].name : "";
    figure.legend = {{Mark::Blocks, "how a result is split"},
                     {Mark::Stripes, "partial values, not yet combined"},
                     {Mark::Line, "bytes that a device receives", currentTheme().accent}};
    return figure;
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
