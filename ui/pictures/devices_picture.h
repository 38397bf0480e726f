#pragma once

#include "core/plan/terms.h"
#include "ui/pictures/coloured_tensor.h"
#include "ui/pictures/mesh_grid.h"
#include "ui/pictures/picture.h"

#include <functional>
#include <mutex>

namespace shardscope {

/// Devices on their mesh. Detail follows the zoom: cards, then cells, then pixels. Only what is visible is painted.
/// Subclasses say what is on a device. Items are ranks.
class DevicesPicture : public Picture {
public:
    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    Placement placement(const View& view) const override;
    bool showsNumbers(const View& view) const override;
    double deepestZoom(const View& view) const override;
    std::optional<QRectF> locate(Index rank, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

protected:
    using Slot = MeshGrid::Slot;
    /// Where the tensor is drawn on a rank's device, visible or not.
    using TensorBoxOf = std::function<std::optional<QRectF>(Rank)>;

    struct Card {
        /// Longest first; the first that fits is shown.
        QStringList titles;
        QStringList notes;
        QString badge;
        /// The terms of a sum are shown instead of the notes.
        Terms terms;
        /// It takes no part.
        bool idle = false;
    };

    /// `stages` are the numbers of the pipeline stages that are drawn.
    DevicesPicture(Mesh mesh, std::vector<Index> stages, double tensorAspect, bool labelled = true);
    /// For devices that show one tensor. Its cells can then be square, and its edges get their names.
    DevicesPicture(Mesh mesh, std::vector<Index> stages, const ColouredTensor& tensor, bool labelled = true);

    const Mesh& mesh() const { return m_mesh; }
    const std::vector<Index>& stages() const { return m_stages; }

    virtual Rank rankAt(const Slot& slot, const View& view) const = 0;
    virtual std::optional<Slot> slotOf(Rank rank, const View& view) const = 0;
    virtual Card cardOf(Rank rank, const View& view) const = 0;
    virtual QStringList describe(Rank rank, const View& view) const = 0;
    virtual void paintTensor(QPainter& painter, const QRectF& box, Rank rank, const View& view) const = 0;
    /// The colour of a device that is too small for its tensor. Called for each of up to 262,144 a frame.
    virtual std::function<QRgb(const Slot&)> pixelColours(const View& view) const = 0;
    /// Whether it is marked along with the hovered rank.
    virtual bool goesWithHovered(Rank, const View&) const { return false; }
    /// What paintAbove() will cover.
    virtual std::vector<QRectF> coveredAbove(const TensorBoxOf&, const View&) const { return {}; }
    virtual void paintAbove(QPainter&, const TensorBoxOf&, const View&) const {}

private:
    struct Sheet;
    enum class Detail { Pixels, Cells, NumberedCells, Cards };

    Detail detailOf(const QSizeF& cell) const;

    MeshGrid gridFor(const View& view) const;
    /// As wide as the number of this rank, or of any rank of the mesh.
    QString widestNumber(Rank rank = 0) const;
    bool namesEdges(const QRectF& cell) const;
    QRectF tensorBox(const QRectF& cell) const;
    void paintLabels(QPainter& painter, const Sheet& sheet, bool across, const View& view) const;
    void paintPixels(QPainter& painter, const Sheet& sheet, const View& view) const;
    void paintRanksOnPixels(QPainter& painter, const Sheet& sheet, const View& view) const;
    void paintDevice(QPainter& painter, const QRectF& cell, Rank rank, const View& view) const;
    void paintHosts(QPainter& painter, const Sheet& sheet, const View& view) const;

    Mesh m_mesh;
    std::vector<Index> m_stages;
    double m_tensorAspect;
    bool m_labelled;
    std::optional<TensorPlane> m_plane;
    Index m_slices = 1;
    /// Choosing the arrangement costs more than a hover may, and depends on the frame alone.
    mutable std::mutex m_arranging;
    mutable std::optional<std::pair<QRectF, MeshGrid>> m_arranged;
};

} // namespace shardscope
