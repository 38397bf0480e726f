#include "ui/pictures/multiply/drawn_product.h"

#include "core/report/product_report.h"
#include "ui/pictures/cell_marks.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

constexpr Index mostProductsInPass = 2 * ProductChain::mostProducts;

/// With numbers, the last two dimensions lie on the plane, so that a batch of matrices looks like one.
std::optional<PlaneDims> planeFor(const Shape& shape, bool withNumbers, bool transposed)
{
    if (transposed)
        return PlaneDims{std::ssize(shape) - 1, std::ssize(shape) - 2};
    return withNumbers ? std::optional(PlaneDims{std::ssize(shape) - 2, std::ssize(shape) - 1}) : std::nullopt;
}

std::vector<Index> inTensor(std::vector<Index> element, const Region& block)
{
    for (std::size_t dim = 0; dim < element.size(); ++dim)
        element[dim] += block[dim].front().begin;
    return element;
}

bool liesIn(std::span<const Index> element, const Region& region)
{
    return std::ranges::equal(element, region, [](Index place, const Ranges& ranges) {
        return place >= ranges.front().begin && place < ranges.front().end;
    });
}

} // namespace

DrawnProduct::DrawnProduct(ProductChain chain, bool backward, bool cheapest, const Progress& progress)
    : m_chain(std::move(chain))
    , m_backward(backward)
    , m_plans(planProducts(backward ? m_chain.backward() : m_chain.products, cheapest, progress))
    , m_runs(runExample(m_chain, m_plans, backward))
{
    for (std::size_t product = 0; product < m_plans.size(); ++product) {
        if (product % 2 == 0)
            m_beats.push_back({product});
        for (const ProductStep& step : m_plans[product].steps())
            m_beats.push_back({product, step});
        for (const Product::Role role : {Product::Left, Product::Right, Product::Result}) {
            const Plan& plan = m_plans[product].plans[role];
            const bool transposed = isTransposed({product, role});
            std::vector<const Sharding*> states;
            std::vector<Shape> shapes{plan.source.shape()};
            for (std::size_t state = 0; state <= plan.steps.size(); ++state)
                shapes.push_back(states.emplace_back(&plan.stateAfter(state))->largestLocalShape());
            Tensor& tensor = m_tensors.emplace_back(
                Tensor{{TensorPlane(states, true,
                                    planeFor(shapes[0], !m_runs.empty() || shapes[0].size() == 2, transposed), false),
                        plan.source, SliceColours(plan.source.layout())}});
            if (!m_runs.empty()) {
                for (const Shape& shape : shapes) {
                    const Sharding block(Layout(Mesh(), std::vector<Cuts>(shape.size())), shape);
                    tensor.cells.push_back(TensorPlane({&block}, true, planeFor(shape, true, transposed)));
                }
            }
        }
    }
}

std::size_t DrawnProduct::beatAt(double time) const
{
    return static_cast<std::size_t>(std::clamp(std::ceil(time), 0.0, static_cast<double>(m_beats.size() - 1)));
}

Range DrawnProduct::pairAt(double time) const
{
    const auto first = static_cast<Index>(m_beats[beatAt(time)].product / 2 * 2);
    return {first, std::min(first + 2, std::ssize(m_plans))};
}

QString DrawnProduct::nameOf(const Beat& beat) const
{
    return beat.step ? shown(stepName(m_plans[beat.product], *beat.step)) : "Slices";
}

QString DrawnProduct::nameOf(const Stage& stage) const
{
    return shown(operand(stage).name) + (isTransposed(stage) ? "ᵀ" : "");
}

bool DrawnProduct::continuesChain(std::size_t product) const
{
    return !m_backward && product > 0
           && isTransposed({product, Product::Left}) == isTransposed({product - 1, Product::Result});
}

double DrawnProduct::valueAt(const Stage& stage, std::optional<Rank> rank, Index facet, Index row, Index column) const
{
    const ProductRun& run = m_runs[stage.product];
    const Array& array = rank ? run.states[stage.role][stage.state][*rank] : run.wholes[stage.role];
    return array.values[cellsOf(stage, rank.has_value()).numberAt(facet, row, column)];
}

QString DrawnProduct::sentenceAt(double time) const
{
    const Beat& beat = m_beats[beatAt(time)];
    const Range pair = pairAt(time);
    return shown(beat.step ? stepSentence(m_plans[beat.product], *beat.step)
                           : startSentence(std::span(m_plans).subspan(pair.begin, pair.length())));
}

DrawnProduct::Cell DrawnProduct::cellFor(const View& view) const
{
    const Range pair = pairAt(view.time);
    const Index chosen = view.selected.value_or(-1) % mostProductsInPass;
    const bool isShown = chosen >= pair.begin && chosen < pair.end;
    Cell cell{isShown ? static_cast<std::size_t>(chosen) : m_beats[beatAt(view.time)].product};
    const Sharding& result = operand({cell.product, Product::Result}).sharding;
    cell.element =
        elementNumbered(isShown ? *view.selected / mostProductsInPass % result.elements() : 0, result.shape());
    for (std::size_t dim = 0; dim < cell.element.size() && !isShown; ++dim)
        cell.element[dim] = result.shape()[dim] / m_plans[cell.product].local(Product::Result).layout().parts(dim) / 2;
    return cell;
}

std::optional<Index> DrawnProduct::itemOf(const Cell& cell) const
{
    const Index number = numberOf(cell.element, operand({cell.product, Product::Result}).sharding.shape());
    if (number >= std::numeric_limits<Index>::max() / mostProductsInPass)
        return std::nullopt;
    return number * mostProductsInPass + static_cast<Index>(cell.product);
}

Terms DrawnProduct::termsOf(const Stage& stage, Rank rank) const
{
    const Sharding& state = shardingAt(stage);
    return termsAt(blocksOf(stage).owners().layout(), state.layout(), *state.mesh().positionOf(rank));
}

const TensorPlane& DrawnProduct::cellsOf(const Stage& stage, bool ofRank) const
{
    return m_tensors[stage.product * 3 + stage.role].cells[ofRank ? stage.state + 1 : 0];
}

Region DrawnProduct::regionOf(const Stage& stage, std::optional<Rank> rank) const
{
    return rank ? *shardingAt(stage).regionOf(*rank) : wholeRegion(shardingAt(stage).shape());
}

QColor DrawnProduct::colourOf(const Stage& stage, Rank rank) const
{
    const Terms terms = termsOf(stage, rank);
    const ColouredTensor& tensor = blocksOf(stage);
    if (terms.of > 1)
        return terms.count == 1 ? colourOfTerms(terms) : wholeColour();
    return tensor.colourOf(tensor.holderOf(inTensor(Shape(tensor.plane().shape().size()), regionOf(stage, rank))));
}

std::optional<Region> DrawnProduct::markedIn(const Stage& stage, const View& view) const
{
    const Cell cell = cellFor(view);
    if (stage.product == cell.product)
        return regionBehind(m_plans[cell.product].product, stage.role, cell.element);
    // In a chain, the first result is drawn once and is also the second product's left operand.
    if (!m_backward && stage.product + 1 == cell.product && stage.role == Product::Result)
        return regionBehind(m_plans[cell.product].product, Product::Left, cell.element);
    return std::nullopt;
}

void DrawnProduct::paintTensor(QPainter& painter, const QRectF& box, const Stage& stage, std::optional<Rank> rank,
                               bool asCells, const View& view) const
{
    if (asCells)
        return paintCells(painter, box, stage, rank, view);
    const ColouredTensor& tensor = blocksOf(stage);
    const Region region = regionOf(stage, rank);
    tensor.paintEmpty(painter, box, *view.theme);
    tensor.paintValues(painter, region, box, rank ? termsOf(stage, *rank) : Terms());
    if (const auto marked = rank ? std::nullopt : markedIn(stage, view))
        tensor.paintOutline(painter, *marked, box, QPen(view.theme->text, 1.5));
}

void DrawnProduct::paintCells(QPainter& painter, const QRectF& box, const Stage& stage, std::optional<Rank> rank,
                              const View& view) const
{
    const Theme& theme = *view.theme;
    const TensorPlane& plane = cellsOf(stage, rank.has_value());
    const ColouredTensor& tensor = blocksOf(stage);
    const ProductRun& run = m_runs[stage.product];
    const Array& array = rank ? run.states[stage.role][stage.state][*rank] : run.wholes[stage.role];
    const Region region = regionOf(stage, rank);
    const std::optional<Region> marked = markedIn(stage, view);
    const bool isTerm = rank && termsOf(stage, *rank).of > 1;
    const QSizeF side = plane.boxOf({0, {0, 1}, {0, 1}}, box).size();
    const int size = numberSize(side, static_cast<Index>(std::ranges::max(array.values)));
    for (Index facet = 0; facet < plane.facetCount(); ++facet) {
        for (Index at = 0; at < plane.rows() * plane.columns(); ++at) {
            const auto [row, column] = std::div(at, plane.columns());
            const std::vector<Index> element = inTensor(plane.elementAt(facet, row, column), region);
            const QColor own = isTerm ? colourOf(stage, *rank) : QColor(tensor.colourOf(tensor.holderOf(element)));
            const bool lit = marked && liesIn(element, *marked);
            const QRectF cell =
                plane.boxOf({facet, {row, row + 1}, {column, column + 1}}, box).adjusted(0.5, 0.5, -0.5, -0.5);
            painter.fillRect(cell, lit ? own : mix(own, theme.panel, theme.dark ? 0.55 : 0.66));
            if (size > 0)
                drawNumber(painter, cell, static_cast<Index>(valueAt(stage, rank, facet, row, column)), size,
                           lit ? inkOn(own) : theme.text);
        }
    }
    if (!marked || !overlaps(region, *marked))
        return;
    for (const TensorPlane::Patch& patch : plane.patchesOf(placesIn(region, intersect(region, *marked))))
        drawRounded(painter, plane.boxOf(patch, box), 2, Qt::NoBrush, QPen(theme.text, 1.6));
}

std::optional<DrawnProduct::Cell> DrawnProduct::cellUnder(const QPointF& point, const QRectF& box, const Stage& stage,
                                                          std::optional<Rank> rank, bool asCells) const
{
    const auto element =
        (asCells ? cellsOf(stage, rank.has_value()) : blocksOf(stage).plane()).elementUnder(point, box);
    if (!element || stage.role != Product::Result)
        return std::nullopt;
    return Cell{stage.product, asCells ? inTensor(*element, regionOf(stage, rank)) : *element};
}

} // namespace shardscope
