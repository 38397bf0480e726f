#include "ui/pictures/redistribute/outcome_picture.h"

#include "ui/pictures/painting.h"

namespace shardscope {
namespace {

const DrawnPlan::State& lastState(const DrawnPlan& plan)
{
    return plan.plan().steps.empty() ? plan.source() : plan.transition(plan.plan().steps.size() - 1).after;
}

} // namespace

std::shared_ptr<const OutcomePicture> OutcomePicture::of(const std::shared_ptr<const DrawnPlan>& plan, Rank rank)
{
    const Sharding* target = plan->targetOn(*plan->source().tensor);
    if (plan->plan().verified() || target == nullptr || lastState(*plan).sharding.shape() != target->shape())
        return nullptr;
    return std::make_shared<OutcomePicture>(plan, target->mesh().positionOf(rank) ? rank : target->mesh().rankAt(0));
}

OutcomePicture::OutcomePicture(std::shared_ptr<const DrawnPlan> plan, Rank rank)
    : m_plan(std::move(plan))
    , m_rank(rank)
{
}

void OutcomePicture::paint(QPainter& painter, const View& view) const
{
    const Theme& theme = *view.theme;
    const ColouredTensor& truth = *m_plan->source().tensor;
    const DrawnPlan::State& last = lastState(*m_plan);
    const QString rank = m_plan->rankName(m_rank);
    QRectF half(view.frame.topLeft(), QSizeF(view.frame.width() / 2 - 8, view.frame.height()));
    for (const bool wrong : {true, false}) {
        drawLabel(painter, {half.topLeft(), QSizeF(half.width(), 20)}, Qt::AlignHCenter,
                  QString(wrong ? "Rank %1 gets" : "Rank %1 should get").arg(rank), Font::Strong,
                  wrong ? theme.error : theme.good);
        if (const auto region = (wrong ? last.sharding : *m_plan->targetOn(truth)).regionOf(m_rank))
            paintBlocks(painter, wrong ? *last.tensor : truth, *region, half.adjusted(0, 24, 0, -2), theme);
        half.translate(half.width() + 16, 0);
    }
}

void OutcomePicture::paintBlocks(QPainter& painter, const ColouredTensor& tensor, const Region& region,
                                 const QRectF& room, const Theme& theme) const
{
    const TensorPlane& plane = tensor.plane();
    const ColouredTensor& truth = *m_plan->source().tensor;
    const Layout& source = truth.owners().layout();
    const QRectF whole = stretched(room, plane.aspect(), 1.6).toRect();
    tensor.paintEmpty(painter, whole, theme);
    if (whole.width() < 1 || whole.height() < 1)
        return;
    const auto paintTile = [&](const ColouredTensor::Tile& tile) {
        const QRectF box = plane.boxOf(tile.patch, whole);
        const QColor fill(tensor.colourOf(tile.holder));
        painter.fillRect(box, fill);
        if (tile.holder >= source.mesh().size())
            return;
        const Position owner =
            truth.holderOf(plane.elementAt(tile.patch.facet, tile.patch.rows.begin, tile.patch.columns.begin));
        const QString name = QString::number(m_plan->plan().sourceFirstRank + source.mesh().rankAt(tile.holder));
        const bool right = source.sliceAt(tile.holder) == source.sliceAt(owner);
        if (!right)
            drawRounded(painter, box.adjusted(1, 1, -1, -1), 0, Qt::NoBrush, QPen(theme.error, 2));
        if (box.height() < 14)
            return;
        const QStringList labels = right ? QStringList{"from rank " + name, "rank " + name}
                                         : QStringList{"wrong: from rank " + name, "wrong: rank " + name, "wrong"};
        drawLabel(painter, box, Qt::AlignHCenter, firstThatFits(labels, Font::LabelStrong, box.width() - 4),
                  Font::LabelStrong, inkOn(fill));
    };
    for (const TensorPlane::Patch& patch : plane.patchesOf(region)) {
        const QRectF facet = plane.facetBox(patch.facet, whole);
        tensor.forEachTile(patch, 2 * static_cast<double>(plane.rows()) / facet.height(),
                           2 * static_cast<double>(plane.columns()) / facet.width(), paintTile);
    }
}

} // namespace shardscope
