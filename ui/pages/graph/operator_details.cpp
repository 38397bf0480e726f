#include "ui/pages/graph/operator_details.h"

#include "ui/pictures/graph/tensor_row_picture.h"
#include "ui/text.h"

#include <QBoxLayout>

#include <algorithm>

namespace shardscope {
namespace {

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

} // namespace

void shareEvenly(QSplitter& splitter)
{
    splitter.setChildrenCollapsible(false);
    splitter.setHandleWidth(10);
    splitter.setStyleSheet("QSplitter::handle { background: transparent; }");
    splitter.setSizes({5000, 5000});
}

OperatorDetails::Tabs::Tabs(const QStringList& names, const QList<QWidget*>& pages)
    : segments(new Segments(names))
    , stack(new QStackedWidget)
    , panel(new shardscope::Panel({}, stack))
{
    for (QWidget* page : pages)
        stack->addWidget(page);
    panel->addTool(segments);
    // A narrow panel would cut the names of its tabs.
    segments->setMinimumWidth(segments->sizeHint().width());
    QObject::connect(segments, &Segments::chosen, stack, &QStackedWidget::setCurrentIndex);
}

void OperatorDetails::Tabs::show(int index) const
{
    segments->setCurrent(index);
    stack->setCurrentIndex(index);
}

OperatorDetails::OperatorDetails(Document& document)
    : QSplitter(Qt::Vertical)
    , m_document(document)
    , m_upper({"Operands", "Mesh", "By layer", "By kind"},
              {m_operandRow, column(m_mesh, m_meshLegend), m_byLayer, m_byKind})
    , m_lower({"Strategies", "Collectives", "Problems"}, {m_editor, m_table, m_problems})
{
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
    addWidget(m_upper.panel);
    addWidget(m_lower.panel);
    shareEvenly(*this);
    connectControls();
}

void OperatorDetails::connectControls()
{
    connect(m_upper.stack, &QStackedWidget::currentChanged, this, &OperatorDetails::showChartNote);
    connect(m_table, &TableView::picked, this, &OperatorDetails::selectEntry);
    connect(m_table, &TableView::opened, this, &OperatorDetails::opened);
    connect(m_origin, &Segments::chosen, this, [this] {
        m_lower.show(CollectivesTab);
        showCollectives();
    });
    connect(m_mesh, &Canvas::picked, &m_document, &Document::selectRank);
    connect(&m_document, &Document::rankSought, m_mesh, [this] { m_mesh->reveal(m_document.viewpoint().rank); });
    connect(m_problems->selectionModel(), &QItemSelectionModel::currentChanged, this, [this](const QModelIndex& index) {
        const std::vector<Finding>& findings = m_model->analysis.findings;
        if (index.isValid() && index.row() < std::ssize(findings) && !findings[index.row()].parameters.empty()) {
            if (const std::vector<OperatorId> found =
                    searchOperators(*m_model->graph, findings[index.row()].parameters[0]);
                !found.empty())
                emit chosen({.at = m_model->graph->find(findings[index.row()].parameters[0]).value_or(found[0])});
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

void OperatorDetails::showModel(std::shared_ptr<const GraphModel> model, bool isNew, bool hasSelection)
{
    m_model = std::move(model);
    m_selection = {};
    m_origin->setVisible(m_model->source->compiled && !m_model->graph->operators.empty());
    // The compiled program knows nothing of edits.
    m_origin->setCurrent(isNew || m_model->graph.get() == &m_model->source->graph ? 0 : 1);
    if (isNew) {
        m_upper.show(hasSelection ? OperandsTab : LayersTab);
        m_lower.show(hasSelection ? StrategiesTab : CollectivesTab);
    }
    m_table->setCollectives(std::make_shared<const std::vector<CollectiveRow>>());
    m_byLayer->setData({});
    m_byKind->setData({});
    showCollectives();
    showProblems();
}

void OperatorDetails::select(GraphSelection selection)
{
    m_selection = std::move(selection);
    markEntry();
    m_editor->showOperator(m_model, m_selection.cell.empty() && !m_selection.tensor ? m_selection.at : std::nullopt);
    const auto showMesh = [this](const std::shared_ptr<const OperandsPicture>& picture, const QString& otherwise) {
        m_operands = picture;
        if (picture && !picture->operands().tensors.empty())
            m_operandRow->setPicture(std::make_shared<const TensorRowPicture>(picture->operands()));
        else
            m_operandRow->setMessage(otherwise);
        m_meshLegend->setText(picture ? picture->legend() : QString());
        if (!picture)
            return m_mesh->setMessage(otherwise);
        m_mesh->setPicture(picture);
        m_mesh->setSelected(picture->nearest(m_document.viewpoint().rank));
        m_mesh->fit();
    };
    const auto work = [model = m_model, selection = m_selection](const Progress&) {
        std::optional<Operands> operands = model->source->program ? std::nullopt : operandsOf(*model, selection);
        return operands ? std::make_shared<const OperandsPicture>(std::move(*operands)) : nullptr;
    };
    const QString otherwise = m_selection.at && m_selection.cell.empty()
                                  ? "The layouts are unknown, because this operator is invalid or not analysed."
                                  : "Select an operator or a collective to see it on its devices.";
    m_document.jobs().run(
        Lane::Operands, this, work, [showMesh, otherwise](const auto& picture) { showMesh(picture, otherwise); },
        [showMesh](const Finding& finding) { showMesh(nullptr, sentenceOf(finding)); });
}

void OperatorDetails::turnToSelection()
{
    if (!m_selection.at && !m_selection.compiled)
        m_upper.show(LayersTab);
    else if (m_selection.cell.empty() && (m_upper.stack->currentIndex() > MeshTab || !m_selection.isOperator()))
        m_upper.show(m_selection.isOperator() ? OperandsTab : MeshTab);
}

void OperatorDetails::showTabOfSelection()
{
    const bool hasRule = m_selection.isOperator() && m_model->analysis.operators[*m_selection.at].rule != nullptr;
    m_lower.show(hasRule ? StrategiesTab : CollectivesTab);
}

void OperatorDetails::showRank()
{
    m_mesh->setSelected(m_operands ? std::optional(m_operands->nearest(m_document.viewpoint().rank)) : std::nullopt);
    if (!showsCompiled())
        showCollectives();
}

void OperatorDetails::showChartNote()
{
    m_upper.panel->setNote(m_upper.stack->currentIndex() <= MeshTab ? QString() : m_chartNote);
}

void OperatorDetails::selectEntry(std::size_t index)
{
    const CollectiveRow& entry = (*m_table->collectives())[index];
    const bool compiled = m_table->collectives().get() == &m_model->compiled;
    emit chosen(
        {.at = entry.at, .collective = entry.derived, .compiled = compiled ? std::optional(index) : std::nullopt});
}

void OperatorDetails::showCollectives()
{
    const auto work = [model = m_model, compiled = showsCompiled(),
                       rank = m_document.viewpoint().rank](const Progress&) {
        const CollectiveRows collectives =
            compiled ? CollectiveRows(model, &model->compiled)
                     : makeLarge<std::vector<CollectiveRow>>(derivedCollectives(
                           *model->graph, model->analysis, rank % model->graph->devices(), model->degrees));
        return std::tuple(collectives, collectiveBars(*collectives, true), collectiveBars(*collectives, false));
    };
    m_document.jobs().run(Lane::Collectives, this, work, [this, compiled = showsCompiled()](const auto& made) {
        const auto& [collectives, byLayer, byKind] = made;
        m_table->setCollectives(collectives);
        for (const auto& [chart, bars] : {std::pair(m_byLayer, &byLayer), std::pair(m_byKind, &byKind)}) {
            chart->setData(*bars);
            chart->setHighlighted(-1);
        }
        m_chartNote = compiled ? "received per step" : "received per device";
        if (collectives->empty())
            m_chartNote = "no collective found";
        showChartNote();
        markEntry();
    });
}

void OperatorDetails::markEntry()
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

void OperatorDetails::showProblems()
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
}

QList<Figure::Part> OperatorDetails::partsBeside(const Drawing& graph) const
{
    const bool mesh = m_operands && m_upper.stack->currentIndex() <= MeshTab;
    const BarChart* chart = m_upper.stack->currentIndex() == KindsTab ? m_byKind : m_byLayer;
    QList<Figure::Part> parts{{"operators", "Operators", "", {0, 0, mesh ? 0.44 : 0.54, 1}, graph}};
    if (mesh)
        parts.append({"devices",
                      m_selection.at ? shown(m_model->graph->operators[*m_selection.at].name) : "Devices",
                      m_operands->legend(),
                      {0.44, 0, 0.56, 1},
                      m_mesh->drawing()});
    else
        parts.append(
            {"bytes", chart == m_byKind ? "By kind" : "By layer", m_chartNote, {0.54, 0, 0.46, 1}, chart->drawing()});
    if (m_operandRow->picture())
        parts.append({"operands", "Operands", {}, {}, m_operandRow->drawing()});
    return parts;
}

} // namespace shardscope
