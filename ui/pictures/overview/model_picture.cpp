#include "ui/pictures/overview/model_picture.h"
#include "core/base/text.h"
#include "ui/pictures/painting.h"
#include "ui/pictures/slice_colours.h"
#include "ui/text.h"
#include <algorithm>

namespace shardscope {
namespace {

constexpr double stackHeader = 22;
constexpr double stageGap = 14;

bool continues(const ModelOutline::Block& before, const ModelOutline::Block& block)
{
    return before.stage == block.stage && before.kind == block.kind && block.number
           && before.number == *block.number - 1;
}

/// Without a stack, the only block fills the picture.
double stackWidth(const ModelOutline& outline, const QRectF& frame)
{
    return outline.blocks.size() == 1 ? 0 : std::clamp(frame.width() * 0.3, 150.0, 230.0);
}

/// The weight whose tiles a block's row shows: the first that is cut.
std::optional<Layout> tilesOfBlock(const ModelOutline& outline, const ModelOutline::Block& block)
{
    for (const std::size_t weight : std::span(block.weights).first(std::min<std::size_t>(block.weights.size(), 8))) {
        if (const Layout* layout = outline.layoutOf(block, weight);
            layout && layout->sliceCount() > layout->optimizerShards())
            return layout->tiles();
    }
    return std::nullopt;
}

} // namespace

ModelPicture::ModelPicture(std::shared_ptr<const ModelOutline> outline, Rank rank, std::string_view name)
    : m_outline(std::move(outline))
    , m_rank(rank % m_outline->model->devices())
    , m_block(m_outline->blockFor(name, m_outline->model->stages.stageOf(m_rank)))
    , m_card(*m_outline, m_outline->blocks[m_block], m_rank)
{
}

ModelPicture::Stack ModelPicture::stackIn(const QRectF& frame) const
{
    const std::vector<ModelOutline::Block>& blocks = m_outline->blocks;
    const double width = stackWidth(*m_outline, frame);
    const double left = frame.left() + (m_outline->model->stages.count > 1 ? 28 : 0);
    Stack stack{.cells = QRectF(left + 76, frame.top() + stackHeader, frame.left() + width - 20 - left - 76,
                                frame.height() - stackHeader - 4),
                .labelsLeft = left};

    // A block without a number needs room for its label, if the layers can spare that.
    const double stages = static_cast<double>(blocks.back().stage - blocks.front().stage);
    const double gap = std::min(stageGap, stack.cells.height() / 8 / std::max(1.0, stages));
    const double room = stack.cells.height() - gap * stages;
    const auto single = static_cast<double>(
        std::ranges::count_if(blocks, [](const ModelOutline::Block& block) { return !block.number; }));
    const double layers = static_cast<double>(blocks.size()) - single;
    const double even = room / (single + layers);
    const double singleHeight = std::max(even, std::min(22.0, room / 3 / std::max(1.0, single)));
    const double layerHeight = (room - single * singleHeight) / std::max(1.0, layers);
    double top = stack.cells.top();
    for (const ModelOutline::Block& block : blocks) {
        top += &block == blocks.data() ? 0 : gap * static_cast<double>(block.stage - (&block - 1)->stage);
        stack.tops.push_back(top);
        top += block.number ? layerHeight : singleHeight;
        stack.bottoms.push_back(top);
    }
    return stack;
}

QRectF ModelPicture::cardIn(const QRectF& frame) const
{
    return frame.adjusted(stackWidth(*m_outline, frame), 0, -1, -1);
}

void ModelPicture::paintBlockRow(QPainter& painter, const ModelOutline::Block& block, const QRectF& row,
                                 const Theme& theme) const
{
    const std::optional<Layout> tiles = tilesOfBlock(*m_outline, block);
    const Index count = tiles ? tiles->sliceCount() : 1;
    const double width = row.width() / static_cast<double>(count);
    const auto cell = [&](Index first, Index cells) {
        return QRectF(row.left() + width * static_cast<double>(first), row.top(),
                      width * static_cast<double>(cells) - (width >= 4 ? 1 : 0), row.height());
    };
    for (Index tile = 0; tile < (width >= 4 ? count : 1); ++tile)
        painter.fillRect(cell(tile, width >= 4 ? 1 : count), theme.border);
    if (block.stage != m_outline->model->stages.stageOf(m_rank))
        return;
    const std::optional<Position> position = tiles ? tiles->mesh().positionOf(m_rank) : std::nullopt;
    const QRectF own = cell(position ? tiles->sliceAt(*position) : 0, 1);
    painter.fillRect(own.adjusted(0, 0, std::max(0.0, 2 - own.width()), 0),
                     position ? QColor(SliceColours(*tiles).at(*position)) : wholeColour());
}

void ModelPicture::paintStackLabels(QPainter& painter, const Stack& stack, const View& view) const
{
    const std::vector<ModelOutline::Block>& blocks = m_outline->blocks;
    const Stages& stages = m_outline->model->stages;
    const double width = stack.cells.left() - stack.labelsLeft - 6;
    double free = view.frame.top();
    for (std::size_t first = 0, last = 0; first < blocks.size(); first = ++last) {
        while (last + 1 < blocks.size() && continues(blocks[last], blocks[last + 1]))
            ++last;
        const ModelOutline::Block& block = blocks[first];
        const double middle = (stack.tops[first] + stack.bottoms[last]) / 2;
        if (middle - 6 < free)
            continue;
        QString numbers;
        if (block.number)
            numbers = first == last ? QString::number(*block.number)
                                    : QString("%1–%2").arg(*block.number).arg(*blocks[last].number);
        const QString kind = shown(block.kind) + (first == last ? "" : "s");
        const Font font = stages.count > 4 ? Font::Small : Font::Label;
        const QString line = firstThatFits({(kind + ' ' + numbers).trimmed(), numbers}, font, width);
        const bool twoLines = block.number && line == numbers && stack.bottoms[last] - stack.tops[first] >= 34;
        if (twoLines)
            drawLabel(painter, {stack.labelsLeft, middle - 16, width, 16}, Qt::AlignRight, kind, font,
                      view.theme->text);
        drawLabel(painter, {stack.labelsLeft, middle - (twoLines ? 0 : 8), width, 16}, Qt::AlignRight,
                  line.isEmpty() ? kind : line, font, view.theme->text);
        free = middle + 6;
    }
    for (std::size_t first = 0, last = 0; first < blocks.size() && stages.count > 1; first = ++last) {
        while (last + 1 < blocks.size() && blocks[last + 1].stage == blocks[first].stage)
            ++last;
        paintStageBracket(painter, view.frame.left(), {stack.tops[first], stack.bottoms[last]}, blocks[first].stage,
                          blocks[first].stage == stages.stageOf(m_rank), *view.theme);
    }
}

void ModelPicture::paintStack(QPainter& painter, const Stack& stack, const View& view) const
{
    const std::vector<ModelOutline::Block>& blocks = m_outline->blocks;
    const Theme& theme = *view.theme;
    // Layers that are too thin to tell apart are drawn as one.
    for (std::size_t first = 0, last = 0; first < blocks.size(); first = ++last) {
        const bool thin = stack.bottoms[first] - stack.tops[first] < 3;
        while (thin && last + 1 < blocks.size()
               && (continues(blocks[last], blocks[last + 1]) || stack.bottoms[last] - stack.tops[first] < 1))
            ++last;
        const double height = stack.bottoms[last] - stack.tops[first];
        const bool endsRun = last + 1 == blocks.size() || !continues(blocks[last], blocks[last + 1]);
        const double gap = endsRun ? 4 : 2;
        paintBlockRow(painter, blocks[first],
                      {stack.cells.left(), stack.tops[first], stack.cells.width(),
                       std::max(1.0, height - (height > 12 ? gap : 1))},
                      theme);
    }
    paintStackLabels(painter, stack, view);

    if (const std::optional<Layout> tiles = tilesOfBlock(*m_outline, blocks[m_block])) {
        const QString ways = QString("cut %1 ways").arg(tiles->sliceCount());
        const QRectF line(stack.labelsLeft, view.frame.top(), stack.cells.right() - stack.labelsLeft, 18);
        QStringList axes;
        for (const SubAxis axis : tiles->splitAxes())
            axes << shown(tiles->mesh().nameOf(axis));
        drawLabel(painter, line, Qt::AlignRight,
                  firstThatFits({ways + " by " + axes.join(", "), ways}, Font::Small, line.width()), Font::Small,
                  theme.muted);
    }
    const QRectF opened = atLeast({stack.cells.left() - 2, stack.tops[m_block] - 1, stack.cells.width() + 3,
                                   stack.bottoms[m_block] - stack.tops[m_block]},
                                  5);
    const QPointF end(cardIn(view.frame).left(), opened.center().y());
    drawRounded(painter, opened, 2, Qt::NoBrush, QPen(theme.text, 1.5));
    drawLine(painter, {{opened.right(), end.y()}, end}, QPen(theme.text, 1.5));
    drawDot(painter, end, 3, theme.text);
}

void ModelPicture::paint(QPainter& painter, const View& view) const
{
    m_card.paint(painter, cardIn(view.frame), view);
    if (m_outline->blocks.size() > 1)
        paintStack(painter, stackIn(view.frame), view);
}

Hit ModelPicture::hitTest(const QPointF& point, const View& view) const
{
    if (point.x() >= cardIn(view.frame).left())
        return m_card.hitTest(point, cardIn(view.frame), view);
    const Stack stack = stackIn(view.frame);
    const auto below = std::ranges::upper_bound(stack.tops, point.y());
    if (below == stack.tops.begin())
        return {};
    const ModelOutline::Block& block = m_outline->blocks[below - stack.tops.begin() - 1];
    return {.item = block.weights.front(),
            .lines = {shown(block.title())
                          + (m_outline->model->stages.count > 1 ? QString(", in stage %1").arg(block.stage) : ""),
                      shown(countText(std::ssize(block.weights), "weight"))}};
}

QStringList ModelPicture::describeSelection(const View& view) const
{
    QStringList lines{QString("rank %1").arg(m_rank), shown(m_outline->blocks[m_block].title())};
    if (view.selected)
        lines << shown(m_outline->model->parameters[*view.selected].name);
    return lines;
}

std::optional<Index> ModelPicture::neighbour(const QPoint& direction, const View& view) const
{
    const std::vector<std::size_t>& weights = m_outline->blocks[m_block].weights;
    const Index block = static_cast<Index>(m_block) + direction.y();
    const Index place = std::ranges::find(weights, static_cast<std::size_t>(view.selected.value_or(0)))
                        - weights.begin() + direction.x();
    if (direction.y() != 0)
        return block < 0 || block >= std::ssize(m_outline->blocks)
                   ? std::nullopt
                   : std::optional<Index>(m_outline->blocks[block].weights.front());
    return weights[(place + std::ssize(weights)) % std::ssize(weights)];
}

} // namespace shardscope
