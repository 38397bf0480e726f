#pragma once

#include "core/report/job_axes.h"
#include "ui/pictures/picture.h"
#include "ui/pictures/slice_colours.h"

namespace shardscope {

/// All devices of a job by host, each in the colour of its slice of one tensor. The selected rank's groups are outlined
/// and described, and its group along one axis stands out. Items are ranks.
class ClusterPicture : public Picture {
public:
    /// `marked` indexes `axes`, unless there are none. The layout is that of one stage.
    ClusterPicture(Stages stages, std::vector<JobAxis> axes, std::size_t marked, const Layout& layout);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    double deepestZoom(const View& view) const override;
    std::optional<QRectF> locate(Index rank, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    /// Devices lie in rows of `width`. A row is a host, or a part of one. Rows run down and then on in the next rack.
    struct Grid {
        Index perHost = 1;
        Index width = 1;
        Index rowsPerRack = 1;
        Index racks = 1;
        Placement placed;
        QSizeF pitch;
        /// How well the arrangement uses the frame.
        double score = 0;

        double rackPitch() const;
        QRectF cellOf(Rank rank) const;
    };

    Grid gridOf(const View& view) const;
    QColor colourOf(Rank rank, const View& view) const;
    QString coordinatesOf(Rank rank, Index leastStride, const char* separator) const;
    void paintDevices(QPainter& painter, const Grid& grid, const View& view) const;
    void paintDevice(QPainter& painter, Rank rank, const QRectF& cell, bool rounded, const View& view) const;
    void paintHeadings(QPainter& painter, const Grid& grid, const View& view) const;
    void paintGroup(QPainter& painter, const Grid& grid, std::size_t axis, const View& view) const;
    void paintCallouts(QPainter& painter, const Grid& grid, const View& view) const;

    Stages m_stages;
    std::vector<JobAxis> m_axes;
    std::size_t m_marked;
    SliceColours m_colours;
};

} // namespace shardscope
