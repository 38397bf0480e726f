#include "ui/pictures/layout/tensor_picture.h"

#include "core/base/text.h"
#include "ui/pictures/layout/tensor_rulers.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include "ui/pictures/band_marks.h"
#include <algorithm>

namespace shardscope {
namespace {

constexpr double headerHeight = 18;

double facetHeader(const TensorPlane& plane, const QRectF& content)
{
    const QRectF facet = plane.facetBox(0, content);
    return plane.facetCount() > 1 && facet.height() > (plane.numbered() ? 30 : 50)
                   && facet.width() > (plane.numbered() ? 30 : 50)
               ? headerHeight
               : 0;
}

std::vector<SubAxis> sharingAxes(const Layout& layout)
{
    return otherAxes(layout.splitAxes(), layout.mesh().size());
}

/// Longest first.
QStringList holderTexts(const LaidOutTensor& tensor, const Layout& layout, Position holder)
{
    const std::vector<SubAxis> axes = sharingAxes(layout);
    const Index holders = groupSize(axes) * tensor.holdingStages();
    const Rank first = layout.mesh().rankAt(holder);
    QStringList texts{QString("rank %1").arg(first), QString::number(first)};
    if (holders > 1) {
        texts = {QString("ranks %1, …").arg(first), QString("%1, …").arg(first), QString::number(first)};
        if (holders <= 64) {
            std::vector<Rank> ranks;
            for (const auto& [stage, held] : tensor.byStage()) {
                if (tensor.holdingStages() > 1 || &held.owners().layout() == &layout)
                    std::ranges::copy(held.owners().mesh().ranksAt(groupAlong(holder, axes)),
                                      std::back_inserter(ranks));
            }
            const QString all = shown(ranksText(ranks)).section(" (", 0, 0);
            texts = QStringList{"ranks " + all, all} + texts;
        }
    }
    return texts;
}

/// The holder of the same slice as `holder` that is in the same copy of the tensor as `beside`.
Rank holderBeside(const LaidOutTensor& tensor, Position holder, std::optional<Rank> beside)
{
    const Layout& layout = tensor.around(beside).owners().layout();
    if (const auto other = tensor.holder(beside))
        holder += other->position - layout.firstHolder(layout.sliceAt(other->position));
    return layout.mesh().rankAt(holder);
}

} // namespace

TensorPicture::TensorPicture(std::shared_ptr<const LaidOutTensor> tensor, std::vector<Bands> bands, QImage values)
    : m_tensor(std::move(tensor))
    , m_bands(std::move(bands))
    , m_values(std::move(values))
{
}

Placement TensorPicture::placement(const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    QRectF area = view.frame.marginsRemoved(rulerMargins(tensor));
    area.setSize(area.size().expandedTo({1, 1}));
    const TensorPlane& plane = tensor.plane();
    const double give = plane.numbered() ? 1.7 : 2.6;
    return place(area, plane.boxIn(area, give, facetHeader(plane, plane.boxIn(area, give, headerHeight))).size(), view);
}

std::vector<TensorEdge> TensorPicture::edges(const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    const Placement placed = placement(view);
    const QRectF box = placed.content & placed.area;
    const QMarginsF margins = rulerMargins(tensor);
    std::vector<TensorEdge> all;
    if (const auto dim = tensor.plane().rowDim())
        all.push_back(
            {static_cast<Index>(*dim), {box.left() - margins.left(), box.top(), margins.left(), box.height()}});
    if (const auto dim = tensor.plane().columnDim())
        all.push_back({static_cast<Index>(*dim), {box.left(), box.top() - margins.top(), box.width(), margins.top()}});
    return all;
}

bool TensorPicture::showsNumbers(const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    return m_values.isNull() && tensor.numbersFit(tensor.plane().facetBox(0, placement(view).content));
}

double TensorPicture::deepestZoom(const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    const TensorPlane& plane = tensor.plane();
    const auto across = [&](std::optional<std::size_t> dim, Index facets) {
        return dim ? std::ssize(tensor.partition().stretches(*dim)) * facets : 1;
    };
    const Index finest =
        std::max(across(plane.rowDim(), plane.facetRows()), across(plane.columnDim(), plane.facetColumns()));
    const Index units = m_bands.empty() || !plane.rowDim() || !m_bands[*plane.rowDim()].hasUnits()
                            ? 0
                            : plane.rows() / m_bands[*plane.rowDim()].bands.front().width;
    return std::max({4.0, static_cast<double>(finest) / 2, static_cast<double>(units) / 12});
}

void TensorPicture::paint(QPainter& painter, const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    const Placement placed = placement(view);
    paintRulers(painter, tensor, placed, *view.theme);
    const SavedPainter saved(painter);
    if (view.zoom > 1)
        painter.setClipRect(placed.area, Qt::IntersectClip);
    for (Index facet = 0; facet < tensor.plane().facetCount(); ++facet)
        paintFacet(painter, facet, placed, view);
    for (const auto& [rank, colour] :
         {std::pair(view.hovered, view.theme->accent), std::pair(view.selected, view.theme->text)}) {
        const auto holder = m_tensor->holder(rank);
        if (holder && holder->tensor == &tensor)
            tensor.paintOutline(painter, tensor.owners().regionAt(holder->position), placed.content,
                                QPen(colour, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin),
                                facetHeader(tensor.plane(), placed.content));
    }
}

void TensorPicture::paintFacet(QPainter& painter, Index facet, const Placement& placed, const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    const TensorPlane& plane = tensor.plane();
    const double header = facetHeader(plane, placed.content);
    const QRectF whole = plane.facetBox(facet, placed.content, header);
    const QRectF visible = whole & placed.area;
    if (visible.isEmpty())
        return;
    if (header > 0) {
        const QString label = plane.facetLabel(facet);
        const QString fitting =
            firstThatFits({label, QString(label).remove("block "), QString(label).remove("block ").remove("dim ")},
                          Font::Small, whole.width());
        drawLabel(painter, {visible.left(), whole.top() - header, whole.width(), header - 2}, Qt::AlignLeft, fitting,
                  Font::Small, view.theme->muted);
    }
    const bool valued = facet == 0 && !m_values.isNull();
    if (valued) {
        const QTransform toImage =
            QTransform::fromTranslate(-whole.left(), -whole.top())
            * QTransform::fromScale(m_values.width() / whole.width(), m_values.height() / whole.height());
        painter.drawImage(visible, m_values, toImage.mapRect(visible));
    }
    const TensorPlane::Patch patch{facet,
                                   {indexAt(visible.top() - whole.top(), whole.height(), plane.rows()),
                                    indexAt(visible.bottom() - whole.top(), whole.height(), plane.rows()) + 1},
                                   {indexAt(visible.left() - whole.left(), whole.width(), plane.columns()),
                                    indexAt(visible.right() - whole.left(), whole.width(), plane.columns()) + 1}};
    const double finest = 2.5;
    const bool numbers = !valued && tensor.numbersFit(whole);
    std::vector<std::pair<ColouredTensor::Tile, QRectF>> labels;
    const bool partial = !tensor.owners().layout().partialAxes().empty();
    std::optional<TileFills> fills(std::in_place, painter);
    tensor.forEachTile(
        patch, finest * static_cast<double>(plane.rows()) / whole.height(),
        finest * static_cast<double>(plane.columns()) / whole.width(), [&](const ColouredTensor::Tile& tile) {
            const QRectF full = plane.boxOf(tile.patch, placed.content, header);
            QRectF box = full & visible;
            box.adjust(0, 0, box.width() >= 6 ? -1 : 0, box.height() >= 6 ? -1 : 0);
            // Stripes and numbers go on top of the fill, so it cannot wait.
            if (!valued && (partial || numbers))
                painter.fillRect(box, QColor(tensor.colourOf(tile.holder)));
            else if (!valued)
                fills->add(box, tensor.colourOf(tile.holder));
            if (std::min(box.width(), box.height()) < 5)
                return;
            if (valued)
                drawRounded(painter, box.adjusted(0, 0, 1, 1), 0, Qt::NoBrush, QPen(lightTheme().text, 1));
            if (partial)
                drawStripes(painter, box);
            if (numbers)
                tensor.paintPositions(painter, tile, full);
            // The holders' names go above the first row's numbers, if there is room.
            if (!numbers)
                labels.emplace_back(tile, box);
            else if (full.height() >= 42.0 * static_cast<double>(tile.patch.rows.length()))
                drawLabel(painter, {full.left() + 5, full.top() + 1, full.width() - 6, 13}, Qt::AlignLeft,
                          firstThatFits(holderTexts(*m_tensor, tensor.owners().layout(), tile.holder), Font::Small,
                                        full.width() - 7),
                          Font::Small, inkOn(tensor.colourOf(tile.holder)));
        });
    fills.reset();
    for (const auto& [dim, along] : {std::pair(plane.rowDim(), Qt::Vertical), {plane.columnDim(), Qt::Horizontal}}) {
        if (dim && *dim < m_bands.size() && !valued && !numbers)
            paintBands(painter, m_bands[*dim], along, whole, visible, true);
    }
    for (const auto& [tile, box] : labels)
        paintTileLabel(painter, tensor, tile, box, valued);
}

void TensorPicture::paintTileLabel(QPainter& painter, const ColouredTensor& tensor, const ColouredTensor::Tile& tile,
                                   const QRectF& box, bool valued) const
{
    if (box.height() < 14 || box.width() < 14)
        return;
    const Layout& layout = tensor.owners().layout();
    // Tiles of one size all have a label, or none has.
    const Rank last = layout.mesh().rankAt(layout.firstHolder(layout.sliceCount() - 1));
    if (textWidth(QString::number(last).fill('0'), Font::LabelStrong) > box.width() - 6)
        return;
    const QColor fill(tensor.colourOf(tile.holder));
    const QString text = firstThatFits(holderTexts(*m_tensor, layout, tile.holder), Font::LabelStrong, box.width() - 6);
    if (valued) {
        // A label in the slice's colour leaves the values visible.
        if (box.height() >= 20 && !text.isEmpty())
            drawBadge(painter, {box.left() + textWidth(text, Font::Small) + 13, box.top() + 11}, text, fill,
                      inkOn(fill));
        return;
    }
    QRectF line = box;
    if (const Index holders = layout.replicas() * m_tensor->holdingStages(); holders > 1) {
        const QString badge = QString("×%1").arg(holders);
        const double width = textWidth(badge, Font::Small) + 10;
        const bool beside = box.height() >= 20 && box.width() - textWidth(text, Font::LabelStrong) > 2 * width + 16;
        const bool below = !beside && box.height() >= 44 && box.width() > width + 4;
        line.translate(0, below ? -9 : 0);
        if (beside || below)
            drawBadge(painter,
                      beside ? QPointF(box.right() - 5, box.center().y()) : box.center() + QPointF(width / 2, 10),
                      badge, mix(fill, Qt::white, 0.7), lightTheme().text);
    }
    drawLabel(painter, line, Qt::AlignHCenter, text, Font::LabelStrong, inkOn(fill));
}

Hit TensorPicture::hitTest(const QPointF& point, const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    const TensorPlane& plane = tensor.plane();
    const Placement placed = placement(view);
    const auto under = plane.elementUnder(point, placed.content, facetHeader(plane, placed.content));
    if (!under || !placed.area.contains(point))
        return {};
    const std::vector<Index>& element = *under;
    const Position holder = tensor.holderOf(element);
    const Layout& layout = tensor.owners().layout();
    const Rank rank = holderBeside(*m_tensor, holder, view.selected);
    const Index others = groupSize(sharingAxes(layout)) * m_tensor->holdingStages() - 1;
    Hit hit{
        .item = rank,
        .lines = {QString("slice %1   %2")
                      .arg(layout.sliceAt(holder))
                      .arg(shown(sliceText(tensor.owners().regionAt(holder), plane.shape(), plane.shapeKnown()))),
                  QString("on rank %1").arg(rank) + (others > 0 ? " and " + shown(countText(others, "other")) : "")}};
    for (std::size_t dim = 0; dim < m_bands.size(); ++dim) {
        if (m_bands[dim].hasUnits())
            hit.lines << stripeText(m_bands[dim].stripeAt(element[dim]));
    }
    return hit;
}

std::optional<QRectF> TensorPicture::locate(Index rank, const View& view) const
{
    const auto holder = m_tensor->holder(rank);
    if (!holder)
        return std::nullopt;
    const TensorPlane& plane = holder->tensor->plane();
    const auto patches = plane.patchesOf(holder->tensor->owners().regionAt(holder->position));
    const QRectF content = placement(view).content;
    return patches.empty() ? std::nullopt
                           : std::optional(plane.boxOf(patches.front(), content, facetHeader(plane, content)));
}

std::optional<Index> TensorPicture::neighbour(const QPoint& direction, const View& view) const
{
    const ColouredTensor& tensor = m_tensor->around(view.selected);
    const Layout& layout = tensor.owners().layout();
    const auto dim = direction.x() != 0 ? tensor.plane().columnDim() : tensor.plane().rowDim();
    const auto holder = m_tensor->holder(view.selected);
    if (!dim || !holder)
        return std::nullopt;
    const Index step = direction.x() + direction.y();
    const Index piece = layout.pieceAt(*dim, holder->position) + step;
    if (piece < 0 || piece >= layout.parts(*dim))
        return std::nullopt;
    const Index slice = layout.sliceAt(holder->position) + step * tensor.partition().sliceStride(*dim);
    return holderBeside(*m_tensor, layout.firstHolder(slice), view.selected);
}

} // namespace shardscope
