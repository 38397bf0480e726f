#pragma once

#include "core/plan/cluster.h"
#include "core/training/layer.h"

#include <map>

namespace shardscope {

/// What a device receives along one axis.
struct LinkTraffic {
    double bytes = 0;
    /// The part that comes from other hosts: on average, and on the device that the others wait for.
    double far = 0;
    double farOnSlowest = 0;
    /// The collectives or sends.
    double steps = 0;

    void add(const LinkTraffic& other, double times);
    double secondsOn(const Cluster& cluster) const
    {
        return cluster.transferSeconds(steps, bytes - farOnSlowest, farOnSlowest);
    }
};

/// In a whole step.
struct StageTraffic {
    std::array<LinkTraffic, 5> byAxis;
    /// Whether dp has collectives in every pass, and not only once in a step.
    bool dpRepeats = false;

    LinkTraffic& operator[](TrafficAxis axis) { return byAxis[static_cast<std::size_t>(axis)]; }
    const LinkTraffic& operator[](TrafficAxis axis) const { return byAxis[static_cast<std::size_t>(axis)]; }
};

/// Of one run of a collective.
LinkTraffic trafficOf(const LayerStep& step, const Degrees& degrees, Index devicesPerHost);

/// Adds up the collectives of a stage's layers. It remembers each layer's sum, because `fit` meets it many times.
class TrafficCounter {
public:
    /// The model must outlive it.
    TrafficCounter(const TrainedModel& model, Index devicesPerHost);

    /// Without the model's sizes, only dp has traffic.
    StageTraffic count(const Setup& setup, const StageContent& stage, const StageStates& states);

private:
    /// Of one micro-batch, forward and backward.
    const StageTraffic& ofLayer(const Setup& setup, LayerKind kind);
    void addLayers(StageTraffic& traffic, const Setup& setup, const StageContent& stage);

    const TrainedModel& m_model;
    Index m_devicesPerHost;
    std::map<std::tuple<std::array<Index, 8>, double, LayerKind>, StageTraffic> m_layers;
};

/// Whether any activations go from one host to another.
bool sendsActivationsBetweenHosts(const Degrees& degrees, Index devicesPerHost);

} // namespace shardscope
