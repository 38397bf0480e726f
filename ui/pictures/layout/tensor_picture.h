#pragma once

#include "core/family/bands.h"
#include "ui/pictures/layout/laid_out_tensor.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// The tensor cut into its slices, each labelled with its holders. Items are ranks.
class TensorPicture : public Picture {
public:
    /// `values`, if there are any, is a heat map of the first facet, and takes the place of its colours.
    /// `bands` say what the rows and columns stand for, if that is known.
    explicit TensorPicture(std::shared_ptr<const LaidOutTensor> tensor, std::vector<Bands> bands = {},
                           QImage values = {});

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    /// An edge's id is its dimension.
    std::vector<TensorEdge> edges(const View& view) const override;
    bool showsNumbers(const View& view) const override;
    double deepestZoom(const View& view) const override;
    std::optional<QRectF> locate(Index rank, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    void paintFacet(QPainter& painter, Index facet, const Placement& placed, const View& view) const;
    void paintTileLabel(QPainter& painter, const ColouredTensor& tensor, const ColouredTensor::Tile& tile,
                        const QRectF& box, bool valued) const;

    std::shared_ptr<const LaidOutTensor> m_tensor;
    std::vector<Bands> m_bands;
    QImage m_values;
};

} // namespace shardscope
