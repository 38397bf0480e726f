#include "ui/window/parameter_tree.h"

#include "core/notation/notation.h"
#include "core/report/model_text.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/split_glyph.h"
#include "ui/text.h"

#include <QKeyEvent>
#include <QScopedValueRollback>

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

constexpr int rowHeight = 25;

} // namespace

void ParameterModel::reset(std::shared_ptr<const ShardedModel> model,
                           std::shared_ptr<const std::vector<FoldNode>> nodes)
{
    beginResetModel();
    m_model = std::move(model);
    m_nodes = std::move(nodes);
    endResetModel();
}

const Parameter* ParameterModel::parameterAt(const QModelIndex& index) const
{
    const auto parameter = nodeAt(index).parameter;
    return parameter ? &m_model->parameters[*parameter] : nullptr;
}

QModelIndex ParameterModel::indexOf(std::string_view name) const
{
    const Parameter* parameter = m_model ? m_model->find(name) : nullptr;
    if (parameter == nullptr)
        return {};
    const auto node = std::ranges::find(*m_nodes, std::optional<std::size_t>(parameter - m_model->parameters.data()),
                                        &FoldNode::parameter);
    return node == m_nodes->end() ? QModelIndex() : indexOfNode(node - m_nodes->begin());
}

QModelIndex ParameterModel::indexOfNode(std::size_t node) const
{
    return node == 0 ? QModelIndex() : createIndex(static_cast<int>((*m_nodes)[node].row), 0, node);
}

QModelIndex ParameterModel::index(int row, int column, const QModelIndex& parent) const
{
    return hasIndex(row, column, parent) ? indexOfNode(nodeAt(parent).children[row]) : QModelIndex();
}

QModelIndex ParameterModel::parent(const QModelIndex& index) const
{
    return indexOfNode(nodeAt(index).parent);
}

int ParameterModel::rowCount(const QModelIndex& parent) const
{
    return static_cast<int>(nodeAt(parent).children.size());
}

QVariant ParameterModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const Parameter* parameter = parameterAt(index);
    if (role == Qt::DisplayRole)
        return shown(nodeAt(index).label);
    if (role == Qt::SizeHintRole)
        return QSize(100, rowHeight);
    if (role != Qt::ToolTipRole || parameter == nullptr)
        return {};
    QStringList lines{shown(parameter->name), shown(splitText(parameter->stages.front()))};
    if (parameter->tensor.shape)
        lines[1].prepend(shown(tensorTypeText(parameter->tensor)) + ", ");
    if (m_model->stages.count > 1)
        lines[1] += ", stage " + shown(parameter->stagesText());
    if (const auto others = std::ssize(nodeAt(index).children) - 1; others > 0)
        lines << QString("and %1 more like it").arg(others);
    return literalTooltip(lines);
}

ParameterTree::ParameterTree(Document& document)
    : m_document(document)
    , m_model(new ParameterModel(this))
{
    setObjectName("Parameters");
    setAccessibleName(objectName());
    setModel(m_model);
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setIndentation(14);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(&document, &Document::changed, this, [this](Document::Changes changes) {
        if (changes.testFlag(Document::ModelChanged))
            refold();
        else if (changes.testFlag(Document::FindingsChanged))
            mark();
        if (changes.testFlag(Document::TensorChanged))
            followTensor();
    });
    // Clicking the current row again brings an edited parameter back to what the file says.
    for (const auto chosen : {&QTreeView::clicked, &QTreeView::activated})
        connect(this, chosen, this, [this](const QModelIndex& index) {
            if (const Parameter* parameter = m_model->parameterAt(index))
                m_document.selectParameter(parameter->name);
        });
}

void ParameterTree::setFilter(const QString& filter)
{
    m_filter = filter;
    refold();
}

void ParameterTree::enter()
{
    QModelIndex index = currentIndex();
    while (m_model->parameterAt(index) == nullptr && m_model->rowCount(index) > 0)
        index = m_model->index(0, 0, index);
    if (const Parameter* parameter = index != currentIndex() ? m_model->parameterAt(index) : nullptr)
        m_document.selectParameter(parameter->name);
    setFocus();
}

void ParameterTree::refold()
{
    const auto work = [model = m_document.source(), filter = m_filter.toStdString()](const Progress& progress) {
        return makeLarge<std::vector<FoldNode>>(model ? foldParameters(*model, filter, progress)
                                                      : std::vector<FoldNode>(1));
    };
    m_document.jobs().run(Lane::Fold, this, work, [this, model = m_document.source()](const auto& nodes) {
        m_model->reset(model, nodes);
        m_folded = {model, nodes};
        m_marks = nullptr;
        mark();
        int budget = 200;
        expandGroups({}, budget);
        followTensor();
    });
}

void ParameterTree::mark()
{
    const auto work = [folded = m_folded, findings = m_document.sharedFindings()](const Progress&) {
        return folded.first ? makeLarge<std::vector<RowMark>>(marksOf(*folded.second, *folded.first, *findings))
                            : nullptr;
    };
    m_document.jobs().run(Lane::Own, this, work, [this](const auto& marks) {
        m_marks = marks;
        viewport()->update();
    });
}

RowMark ParameterTree::markAt(const QModelIndex& index) const
{
    if (!m_marks)
        return RowMark::None;
    // An open row leaves the marks to the rows below it.
    const FoldNode& node = m_model->nodeAt(index);
    return !node.children.empty() && isExpanded(index) ? RowMark::None : (*m_marks)[&node - m_folded.second->data()];
}

void ParameterTree::expandGroups(const QModelIndex& parent, int& budget)
{
    for (int row = 0; row < m_model->rowCount(parent) && budget > 0; ++row) {
        const QModelIndex index = m_model->index(row, 0, parent);
        const FoldNode& node = m_model->nodeAt(index);
        if (node.parameter || (node.closed && (row > 0 || m_filter.isEmpty())))
            continue;
        --budget;
        expand(index);
        expandGroups(index, budget);
    }
}

void ParameterTree::followTensor()
{
    const Parameter* current = m_model->parameterAt(currentIndex());
    if (current != nullptr && current->name == m_document.shownTensor().name)
        return;
    const QScopedValueRollback following(m_following, true);
    setCurrentIndex(m_model->indexOf(m_document.shownTensor().name));
}

void ParameterTree::currentChanged(const QModelIndex& current, const QModelIndex& previous)
{
    QTreeView::currentChanged(current, previous);
    // Taking the focus with no current row makes the first one current, which is no choice of the user's.
    if (const Parameter* parameter = m_following || !previous.isValid() ? nullptr : m_model->parameterAt(current))
        m_document.selectParameter(parameter->name);
}

void ParameterTree::keyPressEvent(QKeyEvent* event)
{
    // Space plays, so that a parameter can be picked and watched without leaving the tree.
    if (event->key() == Qt::Key_Space)
        event->ignore();
    else
        QTreeView::keyPressEvent(event);
}

void ParameterTree::drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const Theme& theme = currentTheme();
    const FoldNode& node = m_model->nodeAt(index);
    const QRectF row(2, option.rect.top(), viewport()->width() - 4, option.rect.height());
    if (index == currentIndex())
        drawRounded(*painter, row.adjusted(0.5, 0.5, -0.5, -0.5), 5, theme.accentFill,
                    hasFocus() ? QPen(mix(theme.accentFill, theme.accent, 0.5)) : QPen(Qt::NoPen));

    QRectF text = row;
    text.setLeft(visualRect(index).left() + 2);
    if (!node.children.empty()) {
        const QPointF tip(text.left() - 7, row.center().y());
        const QPointF along = isExpanded(index) ? QPointF(0, 2) : QPointF(2, 0);
        for (const double side : {-1.7, 1.7})
            drawLine(*painter, {tip + along, tip - along + along.transposed() * side},
                     QPen(node.parameter ? theme.faint : theme.muted, 1.4, Qt::SolidLine, Qt::RoundCap));
    }
    if (const Parameter* parameter = m_model->parameterAt(index)) {
        const QRectF glyph(row.right() - 22, std::floor(row.center().y() - 8), 16, 16);
        text.setRight(glyph.left() - 6);
        if (const auto& layout = parameter->stages.front().layout) {
            paintSplitGlyph(*painter, glyph, *layout);
        } else {
            drawDot(*painter, glyph.center(), 8, theme.error);
            drawLabel(*painter, glyph, Qt::AlignHCenter, "!", Font::LabelStrong, theme.panel);
        }
    }
    if (const RowMark mark = markAt(index); mark != RowMark::None) {
        const std::map<RowMark, std::pair<QString, QColor>> looks{{RowMark::Changed, {"changed", theme.accent}},
                                                                  {RowMark::Warning, {"warning", theme.warning}},
                                                                  {RowMark::Error, {"error", theme.error}}};
        const auto& [word, ink] = looks.at(mark);
        drawLabel(*painter, text, Qt::AlignRight, word, Font::Small, ink);
        text.setRight(text.right() - textWidth(word, Font::Small) - 6);
    }
    const QString count = node.count > 0 ? QString("×%1").arg(node.count) : QString();
    const double room = text.width() - (count.isEmpty() ? 0 : textWidth(count, Font::Label) + 8);
    const QString label = QFontMetricsF(fontOf(Font::Body)).elidedText(shown(node.label), Qt::ElideMiddle, room);
    drawLabel(*painter, text, Qt::AlignLeft, label, Font::Body, theme.text);
    drawLabel(*painter, text.adjusted(textWidth(label, Font::Body) + 7, 0, 2, 0), Qt::AlignLeft, count, Font::Label,
              theme.muted);
}

void ParameterTree::paintEvent(QPaintEvent* event)
{
    QTreeView::paintEvent(event);
    if (m_model->rowCount() > 0)
        return;
    QPainter painter(viewport());
    const char* hint = "No tensor matches the filter.";
    if (!m_document.source())
        hint = "No strategy is open. Drop a file or a folder here, or press Ctrl+O.";
    else if (m_filter.isEmpty())
        hint = "This file lists no tensors.";
    drawWrapped(painter, viewport()->rect().adjusted(10, 10, -10, 0), Qt::AlignLeft, hint, Font::Body,
                currentTheme().muted);
}

} // namespace shardscope
