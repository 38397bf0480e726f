#pragma once

#include "core/scene/shown_tensor.h"
#include "ui/pictures/layout/tensor_picture.h"

#include <array>

namespace shardscope {

/// The slices of a tensor in the source, beside those in the target. Items are ranks.
class PairPicture : public Picture {
public:
    PairPicture(const ShownTensor& tensor, std::optional<PlaneDims> plane);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    QStringList describeSelection(const View& view) const override;

private:
    struct Half {
        QString title;
        /// How many slices there are, or else why there is no picture.
        QString note;
        std::optional<TensorPicture> picture;
    };

    static Half halfOf(const QString& title, const Side& side, const TensorType& type, std::optional<PlaneDims> plane);

    std::array<Half, 2> m_halves;
};

} // namespace shardscope
