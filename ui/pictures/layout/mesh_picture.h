#pragma once

#include "ui/pictures/devices_picture.h"
#include "ui/pictures/layout/laid_out_tensor.h"

namespace shardscope {

/// Each device as the whole tensor with its own part filled in.
class MeshPicture : public DevicesPicture {
public:
    explicit MeshPicture(std::shared_ptr<const LaidOutTensor> tensor);

    /// A line on what the picture shows and leaves out.
    QString note() const;

private:
    Rank rankAt(const Slot& slot, const View& view) const override;
    std::optional<Slot> slotOf(Rank rank, const View& view) const override;
    Card cardOf(Rank rank, const View& view) const override;
    QStringList describe(Rank rank, const View& view) const override;
    void paintTensor(QPainter& painter, const QRectF& box, Rank rank, const View& view) const override;
    std::function<QRgb(const Slot&)> pixelColours(const View& view) const override;
    bool goesWithHovered(Rank rank, const View& view) const override;

    std::shared_ptr<const LaidOutTensor> m_tensor;
};

} // namespace shardscope
