#include "ui/pictures/layout/tensor_rulers.h"

#include "core/layout/explain.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace shardscope {
namespace {

constexpr double lineHeight = 17;

/// One side of the plane, in pixels.
struct Ruler {
    std::size_t dim = 0;
    bool across = false;
    double origin = 0;
    double scale = 1;
    double low = 0;
    double high = 0;

    double at(Index edge) const { return origin + scale * static_cast<double>(edge); }
    Range visible() const
    {
        return {static_cast<Index>((low - origin) / scale),
                static_cast<Index>((high - origin) / scale * (1 - 1e-12)) + 1};
    }
};

const Cut* bracketedCut(const ColouredTensor& tensor, std::optional<std::size_t> dim)
{
    if (!dim || tensor.plane().facetCount() > 1)
        return nullptr;
    const Cuts& cuts = tensor.owners().layout().dims()[*dim];
    return cuts.empty() || cuts[0].bands != 1 ? nullptr : cuts.data();
}

QString bracketText(const ColouredTensor& tensor, const Cut& cut, Index coordinate)
{
    return shown(tensor.owners().mesh().nameOf(cut.axis)) + '=' + QString::number(coordinate);
}

double bracketWidth(const ColouredTensor& tensor, const Cut& cut)
{
    return std::min(90.0, textWidth(bracketText(tensor, cut, cut.axis.size - 1), Font::Label) + 4);
}

double edgeWidth(const ColouredTensor& tensor, std::size_t dim)
{
    const Index length = tensor.plane().shape()[dim];
    return textWidth(shown(edgeText(tensor.plane().shapeKnown() ? length : std::max<Index>(1, length - 1), length,
                                    tensor.plane().shapeKnown())),
                     Font::MonoSmall)
           + 1;
}

QString dimensionTitle(const ColouredTensor& tensor, std::size_t dim)
{
    QStringList axes;
    for (const Cut& cut : tensor.owners().layout().dims()[dim]) {
        axes << shown(tensor.owners().mesh().nameOf(cut.axis));
        if (cut.byOptimizer)
            axes.back() += " (optimizer)";
        else if (cut.bands > 1)
            axes.back() += " (strided)";
    }
    return shown(dimText(tensor.plane().names(), dim)) + ": "
           + (axes.isEmpty() ? "whole" : "by " + axes.join(", then "));
}

/// The least power of two of items that spans `needed` pixels.
Index spacing(double itemLength, double needed)
{
    return static_cast<Index>(
        std::bit_ceil(static_cast<std::uint64_t>(std::clamp(std::ceil(needed / itemLength), 1.0, 1e9))));
}

void paintEdges(QPainter& painter, const ColouredTensor& tensor, const Ruler& ruler, double side, const Theme& theme)
{
    const Index length = tensor.plane().shape()[ruler.dim];
    const auto all = tensor.partition().stretches(ruler.dim);
    const auto visible = tensor.partition().stretches(ruler.dim, ruler.visible());
    const double width = edgeWidth(tensor, ruler.dim);
    const double needed = ruler.across ? width + 10 : 15;
    std::vector<Index> edges;
    const bool endShown = ruler.at(length) <= ruler.high + 1;
    const Index every = spacing(ruler.scale * static_cast<double>(length) / static_cast<double>(all.size()), needed);
    const Index first = visible.data() - all.data();
    double free = ruler.low - 1;
    for (Index index = first / every * every; index < first + std::ssize(visible); index += every) {
        const double at = ruler.at(all[index].range.begin);
        if (at >= free && !(endShown && at + needed > ruler.at(length) + 0.5)) {
            edges.push_back(all[index].range.begin);
            free = at + needed - 0.5;
        }
    }
    if (endShown)
        edges.push_back(length);
    // Without a shape, all fractions have one denominator, so that they can be compared.
    const Index unit = std::accumulate(edges.begin(), edges.end(), length, std::gcd<Index, Index>);
    for (const Index edge : edges) {
        const double at = ruler.at(edge);
        const QRectF box = ruler.across ? QRectF(at - needed / 2, side - lineHeight, needed, lineHeight - 2)
                                        : QRectF(side - width - 12, at - 8, width + 6, 16);
        const QString text = tensor.plane().shapeKnown() || edge == 0 || edge == length
                                 ? shown(edgeText(edge, length, tensor.plane().shapeKnown()))
                                 : QString("%1/%2").arg(edge / unit).arg(length / unit);
        drawLabel(painter, box, ruler.across ? Qt::AlignHCenter : Qt::AlignRight, text, Font::MonoSmall, theme.muted);
    }
}

void paintBrackets(QPainter& painter, const ColouredTensor& tensor, const Ruler& ruler, double side, const Theme& theme)
{
    const Cut* cut = bracketedCut(tensor, ruler.dim);
    if (cut == nullptr)
        return;
    const Index length = tensor.plane().shape()[ruler.dim];
    const double width = bracketWidth(tensor, *cut);
    const double needed = ruler.across ? width + 4 : 15;
    const Index every =
        spacing(ruler.scale * static_cast<double>(length) / static_cast<double>(cut->axis.size), needed);
    const auto visible = tensor.partition().stretches(ruler.dim, ruler.visible());
    const Index inner = tensor.owners().layout().parts(ruler.dim) / cut->axis.size;
    double free = ruler.low - needed;
    for (Index coordinate = visible.front().piece / inner / every * every; coordinate <= visible.back().piece / inner;
         coordinate += every) {
        const Ranges piece = cut->keep({{0, length}}, coordinate);
        if (piece.empty())
            continue;
        const double begin = std::max(ruler.low, ruler.at(piece[0].begin));
        const double end = std::min(ruler.high, ruler.at(piece[0].end));
        const double middle = (begin + end) / 2;
        const double line = std::round(side) + 7.5;
        if (end - begin > 8)
            drawLine(painter,
                     ruler.across ? QLineF(begin + 3, line, end - 3, line) : QLineF(line, begin + 3, line, end - 3),
                     QPen(theme.faint, 1.5));
        if (end <= begin || middle - needed / 2 < free - 0.5)
            continue;
        free = middle + needed / 2;
        const QRectF box =
            ruler.across ? QRectF(middle - needed / 2, line + 2, needed, 16) : QRectF(line + 6, middle - 8, width, 16);
        drawLabel(painter, box, ruler.across ? Qt::AlignHCenter : Qt::AlignLeft, bracketText(tensor, *cut, coordinate),
                  Font::Label, theme.muted);
    }
}

} // namespace

QMarginsF rulerMargins(const ColouredTensor& tensor)
{
    const TensorPlane& plane = tensor.plane();
    const bool edges = plane.facetCount() == 1;
    QMarginsF margins(4, 8, 4, 8);
    if (plane.rowDim())
        margins.setLeft(lineHeight + (edges ? edgeWidth(tensor, *plane.rowDim()) + 10 : 4));
    if (plane.columnDim()) {
        margins.setTop(lineHeight * (edges ? 2 : 1) + 4);
        margins.setRight(edges ? edgeWidth(tensor, *plane.columnDim()) / 2 + 4 : 4);
    }
    if (const Cut* cut = bracketedCut(tensor, plane.rowDim()))
        margins.setRight(std::max(margins.right(), bracketWidth(tensor, *cut) + 14));
    if (const Cut* cut = bracketedCut(tensor, plane.columnDim())) {
        margins.setBottom(27);
        margins.setRight(std::max(margins.right(), bracketWidth(tensor, *cut) / 2));
    }
    return margins;
}

void paintRulers(QPainter& painter, const ColouredTensor& tensor, const Placement& placed, const Theme& theme)
{
    const TensorPlane& plane = tensor.plane();
    const QRectF visible = placed.content & placed.area;
    const QMarginsF margins = rulerMargins(tensor);
    if (const auto dim = plane.columnDim()) {
        const QRectF title(placed.area.left(), visible.top() - margins.top(), placed.area.width(), lineHeight);
        drawLabel(painter, title, Qt::AlignHCenter, dimensionTitle(tensor, *dim), Font::Label, theme.muted);
        const Ruler ruler{*dim,
                          true,
                          placed.content.left(),
                          placed.content.width() / static_cast<double>(plane.columns()),
                          visible.left(),
                          visible.right()};
        if (plane.facetCount() == 1)
            paintEdges(painter, tensor, ruler, visible.top() - 2, theme);
        paintBrackets(painter, tensor, ruler, visible.bottom(), theme);
    }
    if (const auto dim = plane.rowDim()) {
        const Ruler ruler{*dim,
                          false,
                          placed.content.top(),
                          placed.content.height() / static_cast<double>(plane.rows()),
                          visible.top(),
                          visible.bottom()};
        if (plane.facetCount() == 1)
            paintEdges(painter, tensor, ruler, visible.left(), theme);
        paintBrackets(painter, tensor, ruler, visible.right(), theme);
        drawUpwards(painter, {visible.left() - margins.left(), placed.area.top(), lineHeight, placed.area.height()},
                    dimensionTitle(tensor, *dim), Font::Label, theme.muted);
    }
}

} // namespace shardscope
