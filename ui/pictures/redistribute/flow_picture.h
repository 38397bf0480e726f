#pragma once

#include "ui/pictures/devices_picture.h"
#include "ui/pictures/redistribute/flight_schedule.h"

namespace shardscope {

/// A plan in motion: blocks fly between devices, keep their colour, and are cut away by slices.
/// Items are the plan's ranks, which count from the start of the stage.
class FlowPicture : public DevicesPicture {
public:
    enum class Cast {
        AllRanks,
        /// Only the traced rank and those it works with, large enough to follow at any scale.
        Group,
    };

    /// With more ranks than this, cards become too small to follow.
    static constexpr Index mostFollowed = 32;

    FlowPicture(std::shared_ptr<const DrawnPlan> plan, std::shared_ptr<const RankTrace> trace, Cast cast);

private:
    struct Flying;

    Rank rankAt(const Slot& slot, const View& view) const override;
    std::optional<Slot> slotOf(Rank rank, const View& view) const override;
    Card cardOf(Rank rank, const View& view) const override;
    QStringList describe(Rank rank, const View& view) const override;
    void paintTensor(QPainter& painter, const QRectF& box, Rank rank, const View& view) const override;
    std::function<QRgb(const Slot&)> pixelColours(const View& view) const override;
    bool goesWithHovered(Rank rank, const View& view) const override;
    std::vector<QRectF> coveredAbove(const TensorBoxOf& boxOf, const View& view) const override;
    void paintAbove(QPainter& painter, const TensorBoxOf& boxOf, const View& view) const override;

    const DrawnPlan::State& stateAt(const View& view) const;
    Terms termsOf(const DrawnPlan::State& state, Rank rank) const;
    void paintHolding(QPainter& painter, const DrawnPlan::State& state, Rank rank, const QRectF& box, double opacity,
                      const View& view) const;
    void paintStep(QPainter& painter, const QRectF& box, Rank rank, const Moment& moment, const View& view) const;
    void paintArrivals(QPainter& painter, const QRectF& box, Rank rank, const Moment& moment, const View& view) const;
    std::vector<Flying> flyingAt(const TensorBoxOf& boxOf, const View& view) const;

    std::shared_ptr<const DrawnPlan> m_plan;
    std::shared_ptr<const RankTrace> m_trace;
    Cast m_cast;
    FlightSchedule m_schedule;
};

} // namespace shardscope
