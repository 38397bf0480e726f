#include "ui/pictures/layer/layer_rows.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

using LayerPiece = LayerRows::Piece;
using LayerRow = LayerRows::Row;

constexpr double arrowRoom = 18;
constexpr double stripTitleRoom = 96;
constexpr std::size_t collectivesInStrip = 3;

double leastHeightOf(const LayerRow& row)
{
    return row.kind == LayerRow::Kind::Block ? 114 : 42;
}

double leastWidthOf(const LayerRow& row)
{
    double width = row.kind == LayerRow::Kind::Block ? -arrowRoom : stripTitleRoom;
    for (const LayerPiece& piece : row.pieces)
        width += piece.width + arrowRoom;
    return width;
}

QString capitalised(const std::string& text)
{
    const QString words = shown(text);
    return words.left(1).toUpper() + words.mid(1);
}

class RowMaker {
public:
    explicit RowMaker(const DrawnLayer& layer)
        : m_layer(layer)
        , m_report(layer.report())
    {
        for (Index step = 0; step < std::ssize(layer.steps()); ++step) {
            if (layer.steps()[step].axis == TrafficAxis::Dp)
                addToWeights(step);
            else if (layer.steps()[step].isRepeated)
                rowFor(LayerRow::Kind::Repeated, "Forward again").pieces.push_back(stepPiece(step));
            else
                addToBlock(step);
        }
    }

    std::vector<LayerRow> rows;

private:
    LayerRow& rowFor(LayerRow::Kind kind, const QString& title)
    {
        const bool isFull =
            !rows.empty() && kind == LayerRow::Kind::Weights && rows.back().pieces.size() == 3 * collectivesInStrip;
        if (rows.empty() || rows.back().title != title || isFull)
            rows.push_back({kind, title});
        return rows.back();
    }

    LayerPiece stepPiece(Index index) const
    {
        const TimedStep& step = m_layer.steps()[index];
        LayerPiece piece{LayerPiece::Kind::Step, index, step.work == Work::Add ? "+" : shown(m_report.nameOf(step))};
        if (step.collective)
            piece.detail = m_layer.trafficText(step);
        else if (step.work == Work::Attention && !step.isRepeated)
            piece.detail = "with softmax";
        if (step.work == Work::Dispatch || step.work == Work::Return)
            piece.text = capitalised(m_report.cargoOf(step));
        piece.width = std::max(textWidth(piece.text, Font::LabelStrong), textWidth(piece.detail, Font::Small)) + 16;
        return piece;
    }

    LayerPiece tensorPiece(Index index, bool after, double glyph = 0) const
    {
        const TimedStep& step = m_layer.steps()[index];
        LayerPiece piece{after ? LayerPiece::Kind::Result : LayerPiece::Kind::Input, index,
                         shown(m_report.heldText(step, after)), shown(shapeText(after ? step.after : step.before))};
        // In a block, the words may reach below the steps beside the tensor.
        const double words = std::max(textWidth(piece.text, Font::Small), textWidth(piece.detail, Font::MonoSmall));
        piece.width = glyph > 0 ? glyph + 6 + words : std::max(44.0, words - 44);
        return piece;
    }

    void addToWeights(Index index)
    {
        const TimedStep& step = m_layer.steps()[index];
        const bool ofExperts = step.block == LayerBlock::ExpertWeights;
        LayerRow& row = rowFor(LayerRow::Kind::Weights, step.work == Work::Weights ? "Before" : "Afterwards");
        LayerPiece collective = stepPiece(index);
        collective.text += (ofExperts ? " experts' " : " ") + shown(m_report.cargoOf(step));
        collective.width = textWidth(collective.text, Font::LabelStrong) + 16;
        row.pieces.insert(row.pieces.end(), {tensorPiece(index, false, 30), collective, tensorPiece(index, true, 30)});
    }

    void addToBlock(Index index)
    {
        const TimedStep& step = m_layer.steps()[index];
        LayerRow& row = rowFor(LayerRow::Kind::Block, shown(titleOf(step.block)));
        if (step.axis == TrafficAxis::Cp || step.work == Work::SavedInput) {
            const QString how = step.axis == TrafficAxis::Cp ? "ring" : shown(m_report.nameOf(step)).toLower();
            LayerPiece piece{LayerPiece::Kind::Beside, index, capitalised(m_report.cargoOf(step)),
                             how + " · " + m_layer.trafficText(step)};
            piece.width = std::max(textWidth(piece.text, Font::LabelStrong), textWidth(piece.detail, Font::Small))
                          + (step.axis == TrafficAxis::Cp ? 44 : 16);
            piece.feeds = row.pieces.size();
            row.above.push_back(piece);
            return;
        }
        // A norm and an addition keep the layout, so the tensor at the end of the row stands for both their sides.
        const bool keepsLayout = step.work == Work::Norm || step.work == Work::Add;
        const bool isFirst = row.pieces.empty();
        if (isFirst)
            row.pieces.push_back(tensorPiece(index, false));
        else if (keepsLayout)
            row.pieces.pop_back();
        if (step.weight) {
            LayerPiece weight{LayerPiece::Kind::Weight, index, shown(m_report.weightText(step)),
                              shown(shapeText(*step.weight))};
            weight.width =
                38 + std::max(textWidth(weight.text, Font::Small), textWidth(weight.detail, Font::MonoSmall));
            weight.feeds = row.pieces.size();
            row.above.push_back(weight);
        }
        row.pieces.push_back(stepPiece(index));
        if (!keepsLayout || !isFirst)
            row.pieces.push_back(tensorPiece(index, true));
    }

    const DrawnLayer& m_layer;
    const LayerReport& m_report;
};

/// Each goes above the step that it feeds, or as near as its neighbours and the title allow.
void placeAbove(LayerRow& row, double top)
{
    std::vector<double> wanted;
    wanted.reserve(row.above.size());
    for (const LayerPiece& piece : row.above)
        wanted.push_back(row.pieces[piece.feeds].box.center().x()
                         - (piece.kind == LayerPiece::Kind::Weight ? 16 : piece.width / 2));
    // Pieces that are in each other's way go half to the left and half to the right.
    std::vector<double> leftmost = wanted;
    for (std::size_t at = wanted.size(); at-- > 1;)
        leftmost[at - 1] = std::min(leftmost[at - 1], leftmost[at] - row.above[at - 1].width - 8);
    double pushed = 0;
    double free = row.box.left() + textWidth(row.title, Font::Strong) + 14;
    for (std::size_t at = 0; at < wanted.size(); ++at) {
        LayerPiece& piece = row.above[at];
        pushed = std::max(pushed, wanted[at]);
        piece.box = {std::max(free, (leftmost[at] + pushed) / 2), top, piece.width, 31};
        pushed += piece.width + 8;
        free = piece.box.right() + 8;
    }
}

void placeRow(LayerRow& row)
{
    const bool isBlock = row.kind == LayerRow::Kind::Block;
    const double ends = isBlock ? 14 : 0;
    const double spare =
        (row.box.width() - 2 * ends - leastWidthOf(row)) / static_cast<double>(row.pieces.size() - (isBlock ? 1 : 0));
    const double gap = arrowRoom + (isBlock ? spare : std::min(spare, 16.0));
    const double top = row.box.center().y() - leastHeightOf(row) / 2;
    const double middle = isBlock ? top + 57 : row.box.center().y();
    double left = row.box.left() + (isBlock ? ends : stripTitleRoom);
    for (LayerPiece& piece : row.pieces) {
        piece.box = {left, middle - 16.5, piece.width, 33};
        left += piece.width + gap;
        if (piece.kind == LayerPiece::Kind::Step && piece.text == "+")
            piece.box = fitted(piece.box, 1);
        else if (piece.kind != LayerPiece::Kind::Step && isBlock)
            piece.box.adjust(piece.width / 2 - 22, 0, 22 - piece.width / 2, 0);
    }
    placeAbove(row, top + 1);
}

} // namespace

LayerRows::LayerRows(const DrawnLayer& layer)
    : m_rows(RowMaker(layer).rows)
    , m_least(0, 0)
{
    for (const Row& row : m_rows)
        m_least = {std::max(m_least.width(), leastWidthOf(row) + 28), m_least.height() + leastHeightOf(row)};
}

double LayerRows::scaleIn(const QSizeF& frame) const
{
    return std::max(0.05, std::min({1.45, frame.width() / m_least.width(), frame.height() / m_least.height()}));
}

std::vector<LayerRows::Row> LayerRows::placedIn(const QSizeF& frame) const
{
    const QSizeF room = frame / scaleIn(frame);
    std::vector<Row> rows = m_rows;
    double top = 0;
    for (Row& row : rows) {
        row.box = {0, top, room.width(), leastHeightOf(row) * room.height() / m_least.height()};
        top = row.box.bottom();
        placeRow(row);
    }
    return rows;
}

} // namespace shardscope
