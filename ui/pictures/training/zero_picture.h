#pragma once

#include "core/training/zero.h"
#include "ui/pictures/picture.h"
#include "ui/pictures/training/drawn_step.h"

namespace shardscope {

/// The four ZeRO stages side by side, each with a few devices, during one step. Time counts its phases.
/// Items 0 to 3 are the stages, and 4 to 7 the buttons of their collectives.
class ZeroPicture : public Picture {
public:
    static constexpr Index stageCount = 4;
    static constexpr int duration = zeroPhaseNames.size() - 1;

    /// With `alone`, only the step's own stage is drawn, with its devices in a row.
    explicit ZeroPicture(std::shared_ptr<const DrawnStep> step, bool alone = false);

    Index devicesDrawn() const;
    /// Says how the devices that are drawn relate to the job's.
    QString note() const;
    static const ZeroPhase& phaseAt(Index stage, double time);

    void paint(QPainter& painter, const View& view) const override;
    Hit hitTest(const QPointF& point, const View& view) const override;
    std::optional<QRectF> locate(Index item, const View& view) const override;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const override;

private:
    Index replicas() const;
    /// A run with MindSpore's optimizer sharding has no stage of its own. Its peak is most like that of stage 1.
    Index ownStage() const { return m_step->estimate.setup.zero.value_or(1); }
    /// Of a trained parameter, before any sharding.
    RoleAmounts bytesAt(Index stage) const;
    void paintColumn(QPainter& painter, Index stage, const View& view) const;
    void paintDevice(QPainter& painter, const QRectF& box, Index stage, Index device, const View& view) const;
    void paintHolding(QPainter& painter, const QRectF& bar, Holding holding, Index device, const Theme& theme) const;

    std::shared_ptr<const DrawnStep> m_step;
    bool m_alone;
};

} // namespace shardscope
