#pragma once

#include "ui/pictures/layer/drawn_layer.h"

namespace shardscope {

/// Explains the current step of a layer, with the formulas of its bytes and its time.
class StepCard : public Picture {
public:
    explicit StepCard(std::shared_ptr<const DrawnLayer> layer);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF&, const View&) const override { return {}; }
    QStringList describeSelection(const View& view) const override;

private:
    std::shared_ptr<const DrawnLayer> m_layer;
};

} // namespace shardscope
