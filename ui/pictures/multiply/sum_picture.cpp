#include "ui/pictures/multiply/sum_picture.h"

#include "core/base/text.h"
#include "core/report/product_report.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <algorithm>

namespace shardscope {
namespace {

/// As many of the terms as fit, from the first on.
QString fittingSum(QStringList terms, Font font, double width, bool complete = true)
{
    const auto text = [&] { return terms.join(" + ") + (complete ? "" : " + …"); };
    for (; terms.size() > 1 && textWidth(text(), font) > width; complete = false)
        terms.removeLast();
    return text();
}

/// "2×3 + 1×2", or without values "sum over J 0:1024".
QString addendText(const Addend& addend, const DimNames& contracted, double width)
{
    QStringList parts;
    for (const auto& [left, right] : addend.factors)
        parts << QString("%1×%2").arg(left).arg(right);
    if (!parts.isEmpty())
        return fittingSum(parts, Font::Strong, width);
    for (std::size_t at = 0; at < contracted.size(); ++at)
        parts << shown(contracted[at] + ' ' + rangesText(addend.covered[at]));
    return parts.isEmpty() ? "one product" : "sum over " + parts.join(", ");
}

} // namespace

SumPicture::SumPicture(std::shared_ptr<const DrawnProduct> product)
    : m_product(std::move(product))
{
}

void SumPicture::paint(QPainter& painter, const View& view) const
{
    constexpr double smallestRow = 21;
    const Theme& theme = *view.theme;
    const auto [product, element] = m_product->cellFor(view);
    const ProductPlan& plan = m_product->plans()[product];
    const ProductRun* run = m_product->runOf(product);
    const Index terms = groupSize(plan.local(Product::Result).layout().partialAxes());
    const QString remark = terms == 1 ? "One rank has all factors, so it needs no other rank."
                                      : "Each rank has only one term, so the ranks add them up.";
    const double remarkHeight = wrappedHeight(remark, Font::Label, view.frame.width());
    const QRectF room = view.frame.adjusted(0, 0, 0, -remarkHeight - 2);
    const std::vector<Addend> addends =
        addendsOf(plan, run, element, std::max<Index>(1, static_cast<Index>(room.height() / smallestRow) - 1));
    const auto rows = static_cast<double>(addends.size() + 1);
    const double height = std::min(40.0, room.height() / rows);
    const double nameWidth = textWidth(QString("rank %1").arg(addends.back().rank), Font::Label) + 10;
    const double valueWidth = run ? 62 : 0;
    QRectF row(room.left(), room.center().y() - height * rows / 2, room.width(), height);
    QStringList values;
    for (const Addend& addend : addends) {
        const QColor colour = m_product->colourOf({product, Product::Result}, addend.rank);
        const QRectF factors = row.adjusted(nameWidth, 2, -valueWidth, -2);
        drawLabel(painter, row, Qt::AlignLeft, QString("rank %1").arg(addend.rank), Font::Label, theme.muted);
        drawRounded(painter, factors, 5, colour);
        drawLabel(painter, factors.adjusted(4, 0, -4, 0), Qt::AlignHCenter,
                  addendText(addend, plan.product.contracted(), factors.width() - 10), Font::Strong, inkOn(colour));
        values << (run ? QString::number(addend.value()) : QString("term %1").arg(addend.term));
        if (run)
            drawLabel(painter, row.adjusted(row.width() - valueWidth + 8, 0, 0, 0), Qt::AlignLeft, "= " + values.back(),
                      Font::Title, theme.text);
        row.translate(0, height);
    }
    const QString name = shown(elementText(plan.product, element));
    const QRectF sum = row.adjusted(0, 0, -valueWidth, 0);
    const QString added = fittingSum(values, Font::Title, sum.width() - textWidth(name + " = ", Font::Title),
                                     std::ssize(addends) == terms);
    drawLabel(painter, sum, Qt::AlignRight, terms == 1 && run ? name : name + " = " + added, Font::Title, theme.text);
    if (run) {
        const Array& whole = run->wholes[Product::Result];
        drawLabel(painter, row.adjusted(row.width() - valueWidth + 8, 0, 0, 0), Qt::AlignLeft,
                  QString("= %1").arg(whole.values[numberOf(element, whole.shape)]), Font::Title, theme.accent);
    }
    drawWrapped(painter, {room.left(), room.bottom() + 2, room.width(), remarkHeight}, Qt::AlignLeft, remark,
                Font::Label, theme.muted);
}

} // namespace shardscope
