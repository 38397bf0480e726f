#include "ui/pictures/graph/operands_picture.h"

#include "core/base/text.h"
#include "core/graph/graph_product.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <functional>

namespace shardscope {
namespace {

constexpr std::size_t mostInputs = 3;
/// Between two tensors, as a share of their side. The one before the result is twice that, and holds an arrow.
constexpr double gap = 0.16;

double widthOf(std::size_t tensors)
{
    return tensors <= 1 ? 1.0 : static_cast<double>(tensors) * (1 + gap) + gap;
}

/// The last two parts of a dotted name.
QString shortTensorName(const std::string& name)
{
    return shown(name).section('.', -2);
}

/// As much of the label as fits. The mark of a transposed tensor always stays.
QString briefLabel(const Operands::Tensor& tensor, double width)
{
    QStringList texts{tensor.label()};
    const QString word = tensor.name.section('.', 0, 0).section(' ', 0, 0);
    for (QString name = word.left(24); !name.isEmpty(); name.chop(1))
        texts << name + (name != word && name.size() > 1 ? "…" : "") + (tensor.transposed ? "ᵀ" : "");
    return firstThatFits(texts, Font::Small, width);
}

void addTensorsOf(Operands& operands, const GraphModel& model, OperatorId id)
{
    const GraphOperator& node = model.graph->operators[id];
    const OperatorAnalysis& result = model.analysis.operators[id];
    for (std::size_t input = 0; input < std::min(mostInputs, node.inputs.size()); ++input) {
        const std::optional<Sharding> sharding =
            result.placement ? result.placement->inputs[input] : model.analysis.tensors[node.inputs[input]].held;
        if (sharding && !sharding->shape().empty() && result.status != OperatorAnalysis::Status::Invalid)
            operands.tensors.push_back({shortTensorName(model.graph->tensors[node.inputs[input]].name), *sharding,
                                        isTransposed(node, input) && sharding->shape().size() >= 2});
    }
    const std::optional<Sharding>& held = model.analysis.tensors[model.graph->resultOf(id)].held;
    if (!held)
        return operands.tensors.clear();
    operands.tensors.push_back({"result", *held});
    if (result.placement && !result.placement->exchanges.empty()) {
        const Exchange& exchange = result.placement->exchanges[0];
        operands.groupAxes = exchange.axes;
        operands.groupTitle = shown(primitiveName(exchange.kind));
        if (!exchange.onInput && exchange.index == 0)
            operands.tensors.back() = {"partial result", exchange.before};
    }
}

void addTensorsOf(Operands& operands, const GraphModel& model, const Collective& collective)
{
    operands.groupAxes = collective.axes;
    operands.groupTitle = shown(primitiveName(collective.kind));
    if (const PlanRequest* change = collective.change.get())
        operands.tensors = {{"before", {change->from, *change->shape}},
                            {"after", {change->to, change->toShape.value_or(*change->shape)}}};
    else if (const std::optional<Sharding>& held = model.analysis.tensors[collective.tensor].held)
        operands.tensors = {{shortTensorName(model.graph->tensors[collective.tensor].name), *held}};
}

void addTensor(Operands& operands, const GraphModel& model, TensorId id)
{
    const TensorAnalysis& tensor = model.analysis.tensors[id];
    if (const std::optional<Sharding>& sharding = tensor.stored ? tensor.stored : tensor.held)
        operands.tensors = {{shortTensorName(model.graph->tensors[id].name), *sharding}};
    for (const Collective& each : model.analysis.collectives) {
        if (each.tensor == id && each.why == Collective::Why::Gradient) {
            operands.groupAxes = each.axes;
            operands.groupTitle = "gradient " + shown(primitiveName(each.kind));
        }
    }
}

} // namespace

std::optional<Operands> operandsOf(const GraphModel& model, const GraphSelection& selection)
{
    const Graph& graph = *model.graph;
    Operands operands;
    if (selection.collective)
        addTensorsOf(operands, model, model.analysis.collectives[*selection.collective]);
    else if (selection.tensor)
        addTensor(operands, model, *selection.tensor);
    else if (selection.at && selection.cell.empty())
        addTensorsOf(operands, model, *selection.at);
    const Index stage = selection.at ? graph.operators[*selection.at].stage : 0;
    std::erase_if(operands.tensors,
                  [&](const auto& tensor) { return tensor.sharding.mesh().size() != graph.stages[stage]; });
    operands.firstRank = graph.firstRank(stage);
    if (!operands.tensors.empty())
        operands.mesh = operands.tensors[selection.collective ? 0 : operands.tensors.size() - 1].sharding.mesh();
    if (!selection.compiled)
        return operands.tensors.empty() ? std::nullopt : std::optional(std::move(operands));

    const CompiledCollective& compiled = (*model.source->compiled)[*selection.compiled];
    const std::vector<Rank>& group = compiled.group.ranks;
    if (group.empty())
        return std::nullopt;
    if (operands.tensors.empty() || group.front() < operands.firstRank
        || group.back() >= operands.firstRank + graph.stages[stage]) {
        const Graph& compiledFor = model.source->graph;
        operands = {.mesh = compiledFor.stages.size() > 1
                                    && compiledFor.stages[0] * std::ssize(compiledFor.stages) == compiledFor.devices()
                                ? Mesh({{"stage", std::ssize(compiledFor.stages)}, {"device", compiledFor.stages[0]}})
                                : Mesh({{"device", compiledFor.devices()}})};
    }
    if (!selection.collective || operands.groupAxes.empty()) {
        operands.groupAxes.clear();
        operands.group = group;
    }
    operands.groupTitle = shown(compiled.primitive);
    return operands;
}

OperandsPicture::OperandsPicture(Operands operands)
    : DevicesPicture(operands.mesh, {0}, std::max(1.4, widthOf(operands.tensors.size()) / 1.3))
    , m_operands(std::move(operands))
    , m_across(otherAxes(m_operands.groupAxes, mesh().size()))
{
    for (const auto& [name, sharding, transposed] : m_operands.tensors) {
        TensorPlane plane({&sharding}, true, std::nullopt, false);
        const Index last = sharding.layout().tensorRank() - 1;
        if (transposed && std::cmp_equal(*plane.rowDim(), last - 1))
            plane = TensorPlane({&sharding}, true, PlaneDims{last, last - 1}, false);
        m_tensors.emplace_back(plane, sharding, SliceColours(sharding.layout()));
    }
}

QString OperandsPicture::legend() const
{
    QStringList names;
    for (const Operands::Tensor& tensor : m_operands.tensors)
        names << tensor.label() + (tensor.transposed ? " (drawn transposed)" : "");
    QString text = names.isEmpty() ? QString() : names.takeLast();
    if (!names.isEmpty())
        text.prepend(names.join(", ") + " → ");
    if (!m_operands.groupAxes.empty() || !m_operands.group.empty())
        text += (text.isEmpty() ? "" : "   ·   ") + QString("framed: one %1 group").arg(m_operands.groupTitle);
    return text;
}

Rank OperandsPicture::nearest(Rank rank) const
{
    return slotOf(rank, {}) ? rank : m_operands.firstRank + rank % mesh().size();
}

bool OperandsPicture::together(Rank rank, std::optional<Rank> other) const
{
    if (!m_operands.group.empty())
        return std::ranges::binary_search(m_operands.group, rank);
    return other && !m_operands.groupAxes.empty() && std::ranges::all_of(m_across, [&](const SubAxis& axis) {
               return axis.coordinateAt(rank - m_operands.firstRank)
                      == axis.coordinateAt(*other - m_operands.firstRank);
           });
}

Rank OperandsPicture::rankAt(const Slot& slot, const View&) const
{
    return m_operands.firstRank + slot.position;
}

std::optional<MeshGrid::Slot> OperandsPicture::slotOf(Rank rank, const View&) const
{
    const Position position = rank - m_operands.firstRank;
    return position >= 0 && position < mesh().size() ? std::optional(Slot{0, position}) : std::nullopt;
}

DevicesPicture::Card OperandsPicture::cardOf(Rank rank, const View&) const
{
    Card card{.titles = {QString("rank %1").arg(rank), QString::number(rank)}};
    Index group = 0;
    for (const SubAxis& axis : m_across)
        group = group * axis.size + axis.coordinateAt(rank - m_operands.firstRank);
    if (!m_operands.groupAxes.empty())
        card.notes = {QString("group %1").arg(group), QString("g%1").arg(group)};
    return card;
}

QStringList OperandsPicture::describe(Rank rank, const View&) const
{
    QStringList lines{QString("rank %1").arg(rank)};
    for (const auto& [name, sharding, transposed] : m_operands.tensors)
        lines << name + "  " + shown(regionText(sharding.regionAt(rank - m_operands.firstRank)));
    return lines;
}

void OperandsPicture::paintTensor(QPainter& painter, const QRectF& box, Rank rank, const View& view) const
{
    const Theme& theme = *view.theme;
    if (together(rank, view.selected))
        drawRounded(painter, box.adjusted(-2, -2, 2, 2), 3,
                    mix(theme.accentFill, theme.accent, m_tensors.empty() ? 0.5 : 0.12), QPen(theme.accent, 1.5));
    const bool named = box.height() >= 30 && box.width() >= 26 * widthOf(m_tensors.size());
    const QRectF room = fitted(box.adjusted(1, named ? 13 : 1, -1, -1), widthOf(m_tensors.size()));
    const double side = room.height();
    for (std::size_t index = 0; index < m_tensors.size(); ++index) {
        const bool result = index > 0 && index + 1 == m_tensors.size();
        const double left = result ? room.right() - side : room.left() + static_cast<double>(index) * side * (1 + gap);
        const QRectF own(QRectF(left, room.top(), side, side).toRect());
        const Sharding& sharding = m_tensors[index].owners();
        m_tensors[index].paintEmpty(painter, own, theme);
        const Position position = rank - m_operands.firstRank;
        m_tensors[index].paintValues(painter, sharding.regionAt(position), own,
                                     termsAt(sharding.layout(), sharding.layout(), position));
        if (named)
            drawLabel(painter, {own.left(), own.top() - 14, own.width() * (result ? 1 : 1 + gap), 13}, Qt::AlignLeft,
                      briefLabel(m_operands.tensors[index], own.width() * (result ? 1 : 1 + gap) - 2), Font::Small,
                      theme.text);
        if (result && side >= 16) {
            const QPointF tip(left - side * gap * 1.5 + 2, own.center().y());
            for (const double rise : {-3.5, 3.5})
                drawLine(painter, {tip, tip + QPointF(-3.5, rise)}, QPen(theme.muted, 1.3));
        }
    }
}

std::function<QRgb(const MeshGrid::Slot&)> OperandsPicture::pixelColours(const View& view) const
{
    return [this, selected = view.selected, marked = view.theme->text.rgb(),
            plain = view.theme->border.rgb()](const Slot& slot) {
        if (together(m_operands.firstRank + slot.position, selected))
            return marked;
        const QRgb own = m_tensors.empty() ? plain : m_tensors.back().colourOf(slot.position);
        // Faded halfway, so that a group stands out.
        const bool faded = !m_operands.groupAxes.empty() || !m_operands.group.empty();
        return faded ? qRgb((qRed(own) + qRed(plain)) / 2, (qGreen(own) + qGreen(plain)) / 2,
                            (qBlue(own) + qBlue(plain)) / 2)
                     : own;
    };
}

bool OperandsPicture::goesWithHovered(Rank rank, const View& view) const
{
    return m_operands.group.empty() && together(rank, view.hovered);
}

} // namespace shardscope
