#pragma once

#include "core/plan/cluster.h"
#include "core/training/model_states.h"

namespace shardscope {

enum class TrafficAxis : std::uint8_t { Tp, Cp, Ep, Dp, Pp };
inline constexpr std::array<std::string_view, 5> trafficAxisNames{"tp", "cp", "ep", "dp", "pp"};
inline constexpr std::array trafficAxes{TrafficAxis::Tp, TrafficAxis::Cp, TrafficAxis::Ep, TrafficAxis::Dp,
                                        TrafficAxis::Pp};

/// What a device receives along one axis in a step.
struct LinkTraffic {
    double bytes = 0;
    /// The part that comes from other hosts: on average, and on the device that the others wait for.
    double far = 0;
    double farOnSlowest = 0;
    /// The collectives or sends.
    double steps = 0;

    double secondsOn(const Cluster& cluster) const
    {
        return cluster.transferSeconds(steps, bytes - farOnSlowest, farOnSlowest);
    }
};

struct StageTraffic {
    std::array<LinkTraffic, 5> byAxis;
    /// Whether dp has collectives in every pass, and not only once in a step.
    bool dpRepeats = false;

    LinkTraffic& operator[](TrafficAxis axis) { return byAxis[static_cast<std::size_t>(axis)]; }
    const LinkTraffic& operator[](TrafficAxis axis) const { return byAxis[static_cast<std::size_t>(axis)]; }
};

/// Without the model's sizes, only dp has traffic.
StageTraffic trafficOf(const TrainedModel& model, const Setup& setup, const StageContent& stage,
                       const StageStates& states, Index devicesPerHost);

/// Whether any activations go from one host to another.
bool sendsActivationsBetweenHosts(const Degrees& degrees, Index devicesPerHost);

} // namespace shardscope
