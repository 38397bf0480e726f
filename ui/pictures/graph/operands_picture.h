#pragma once

#include "core/graph/graph_model.h"
#include "ui/pictures/coloured_tensor.h"
#include "ui/pictures/devices_picture.h"

namespace shardscope {

/// What is selected in a graph, as devices see it.
struct Operands {
    struct Tensor {
        QString name;
        Sharding sharding;
        /// It is drawn as the operator uses it, with its last two dimensions swapped.
        bool transposed = false;

        QString label() const { return transposed ? name + "ᵀ" : name; }
    };

    Mesh mesh;
    Rank firstRank = 0;
    /// Left to right; the last is the result. Each has as many devices as the mesh.
    std::vector<Tensor> tensors;
    /// All groups that communicate, or else the ranks of the only one that is known, ascending.
    std::vector<SubAxis> groupAxes;
    std::vector<Rank> group;
    QString groupTitle;
};

/// Nothing where the selection has no known layout and no group.
std::optional<Operands> operandsOf(const GraphModel& model, const GraphSelection& selection);

/// Each device with its part of a few tensors side by side. The devices that communicate with the selected one are
/// framed.
class OperandsPicture : public DevicesPicture {
public:
    explicit OperandsPicture(Operands operands);

    const Operands& operands() const { return m_operands; }
    /// Says which tensor is which, and what the frames mean.
    QString legend() const;
    /// The rank itself if it is drawn, or else one that is.
    Rank nearest(Rank rank) const;

private:
    bool together(Rank rank, std::optional<Rank> other) const;

    Rank rankAt(const Slot& slot, const View& view) const override;
    std::optional<Slot> slotOf(Rank rank, const View& view) const override;
    Card cardOf(Rank rank, const View& view) const override;
    QStringList describe(Rank rank, const View& view) const override;
    void paintTensor(QPainter& painter, const QRectF& box, Rank rank, const View& view) const override;
    std::function<QRgb(const Slot&)> pixelColours(const View& view) const override;
    bool goesWithHovered(Rank rank, const View& view) const override;

    Operands m_operands;
    std::vector<ColouredTensor> m_tensors;
    /// The axes that tell the groups apart.
    std::vector<SubAxis> m_across;
};

} // namespace shardscope
