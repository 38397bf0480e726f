#include "ui/pictures/multiply/product_picture.h"

#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double edgeRoom = 17;

/// Longest first.
QStringList edgeTexts(const Operand& tensor, std::size_t dim)
{
    QStringList axes;
    for (const Cut& cut : tensor.sharding.layout().dims()[dim])
        axes << shown(tensor.sharding.mesh().nameOf(cut.axis));
    const QString index = shown(tensor.indices[dim]);
    if (axes.isEmpty())
        return {index};
    return {index + ", split over " + axes.join(", "), index + " ÷ " + axes.join(", "), index};
}

std::vector<std::size_t> dimsOffPlane(const TensorPlane& plane)
{
    std::vector<std::size_t> dims;
    for (std::size_t dim = 0; dim < plane.shape().size(); ++dim) {
        if (dim != plane.rowDim() && dim != plane.columnDim())
            dims.push_back(dim);
    }
    return dims;
}

/// The name, with the indices that are not on the plane.
QString headingOf(const DrawnProduct& product, const DrawnProduct::Stage& stage)
{
    const Operand& tensor = product.operand(stage);
    const TensorPlane& plane = product.blocksOf(stage).plane();
    QStringList outer;
    for (const std::size_t dim : dimsOffPlane(plane))
        outer << edgeTexts(tensor, dim).value(1, shown(tensor.indices[dim]));
    return product.nameOf(stage) + (outer.isEmpty() ? "" : " per " + outer.join("; "));
}

} // namespace

ProductPicture::ProductPicture(std::shared_ptr<const DrawnProduct> product)
    : m_product(std::move(product))
{
}

ProductRow ProductPicture::rowIn(const View& view) const
{
    std::vector<ProductRow::Item> items;
    const Range pair = m_product->pairAt(view.time);
    for (Index product = pair.begin; product < pair.end; ++product) {
        for (const Product::Role role : {Product::Left, Product::Right, Product::Result}) {
            if (role == Product::Left && m_product->continuesChain(product))
                continue;
            if (!items.empty())
                items.push_back(
                    {.sign = QStringList{"", "×", "="}[role], .least = role == Product::Left ? 22.0 : 12.0});
            const DrawnProduct::Stage stage{static_cast<std::size_t>(product), role};
            items.push_back({.tensor = stage,
                             .margin = 2 * edgeRoom,
                             .least = std::min(130.0, textWidth(headingOf(*m_product, stage), Font::Strong) + 6)});
        }
    }
    return {*m_product, items, view.frame.adjusted(0, 2 * edgeRoom, 0, -3), false};
}

void ProductPicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const ProductRow row = rowIn(view);
    for (const ProductRow::Item& item : row.items()) {
        if (!item.tensor && item.sign.isEmpty())
            drawLine(painter, {item.slot.center().x(), view.frame.top(), item.slot.center().x(), view.frame.bottom()},
                     QPen(theme.border));
        if (!item.tensor) {
            drawLabel(painter, item.slot, Qt::AlignHCenter, item.sign, Font::Caption, theme.muted);
            continue;
        }
        const Operand& tensor = m_product->operand(*item.tensor);
        const TensorPlane& plane = m_product->blocksOf(*item.tensor).plane();
        m_product->paintTensor(painter, item.box, *item.tensor, std::nullopt, item.asCells, view);
        const QRectF above(item.slot.left(), item.box.top() - edgeRoom - 1, item.slot.width(), edgeRoom);
        drawLabel(painter, above.translated(0, plane.columnDim() ? 1 - edgeRoom : 0), Qt::AlignHCenter,
                  headingOf(*m_product, *item.tensor), Font::Strong, theme.text);
        if (const auto dim = plane.columnDim())
            drawLabel(painter, above, Qt::AlignHCenter,
                      firstThatFits(edgeTexts(tensor, *dim), Font::Label, above.width()), Font::Label, theme.muted);
        const QRectF beside(item.box.left() - edgeRoom - 1, item.slot.top(), edgeRoom, item.slot.height());
        if (const auto dim = plane.rowDim())
            drawUpwards(painter, beside, firstThatFits(edgeTexts(tensor, *dim), Font::Label, beside.height()),
                        Font::Label, theme.muted);
    }
}

Hit ProductPicture::hitTest(const QPointF& point, const View& view) const
{
    const ProductRow row = rowIn(view);
    for (const ProductRow::Item& item : row.items()) {
        if (const auto cell = item.tensor
                                  ? m_product->cellUnder(point, item.box, *item.tensor, std::nullopt, item.asCells)
                                  : std::nullopt)
            return {.item = m_product->itemOf(*cell)};
    }
    return {};
}

std::vector<TensorEdge> ProductPicture::edges(const View& view) const
{
    std::vector<TensorEdge> all;
    const ProductRow row = rowIn(view);
    for (const ProductRow::Item& item : row.items()) {
        if (!item.tensor || m_product->backward())
            continue;
        const QRectF& box = item.box;
        const Index first = static_cast<Index>(item.tensor->product * 3 + item.tensor->role) * limits::tensorRank;
        const auto add = [&](std::optional<std::size_t> dim, const QRectF& place) {
            if (dim)
                all.push_back({first + static_cast<Index>(*dim), place});
        };
        const TensorPlane& plane = m_product->blocksOf(*item.tensor).plane();
        add(plane.rowDim(), {box.left() - edgeRoom - 2, box.top(), edgeRoom + 2, box.height()});
        add(plane.columnDim(), {box.left(), box.top() - edgeRoom - 1, box.width(), edgeRoom + 1});
        // The heading stands for the other indices.
        const std::vector<std::size_t> others = dimsOffPlane(plane);
        for (std::size_t at = 0; at < others.size(); ++at) {
            const double width = item.slot.width() / static_cast<double>(others.size());
            add(others[at],
                {item.slot.left() + width * static_cast<double>(at), box.top() - 2 * edgeRoom, width, edgeRoom - 2});
        }
    }
    return all;
}

std::string ProductPicture::expressionWith(SubAxis axis, Index edge) const
{
    const Index tensor = edge / limits::tensorRank;
    return m_product->chain().expressionToggled(tensor / 3, static_cast<Product::Role>(tensor % 3),
                                                edge % limits::tensorRank, axis);
}

std::optional<Index> ProductPicture::neighbour(const QPoint& direction, const View& view) const
{
    DrawnProduct::Cell cell = m_product->cellFor(view);
    const Sharding& result = m_product->operand({cell.product, Product::Result}).sharding;
    const Index row = result.shape().size() > 1 ? result.shape().back() : 1;
    const QPoint way = m_product->isTransposed({cell.product, Product::Result}) ? direction.transposed() : direction;
    const Index number = numberOf(cell.element, result.shape()) + way.x() + row * way.y();
    cell.element = elementNumbered(number, result.shape());
    return number >= 0 && number < result.elements() ? m_product->itemOf(cell) : std::nullopt;
}

} // namespace shardscope
