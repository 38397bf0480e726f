#include "core/training/traffic.h"

#include "core/training/activations.h"

#include <algorithm>

namespace shardscope {
namespace {

/// The share of a buffer that a device receives in a ring of so many.
double ringShare(Index devices)
{
    return real(devices - 1) / real(devices);
}

/// The ranks that exchange activations along an axis.
SubAxis groupOf(TrafficAxis axis, const Degrees& degrees)
{
    const auto& [dp, cp, tp, pp, ep, op, etp] = degrees;
    const std::array<SubAxis, 5> groups{{{1, tp}, {tp, cp}, {etp, ep}, {tp, dp * cp}, {tp * cp * dp, pp}}};
    return groups[static_cast<std::size_t>(axis)];
}

/// The share of a group's traffic that comes from other hosts.
double crossing(TrafficAxis axis, SubAxis group, const Degrees& degrees, Index devicesPerHost)
{
    const auto [stride, size] = group;
    const Index together = std::max<Index>(1, devicesPerHost / stride);
    if (size <= together && (degrees.devices() <= devicesPerHost || devicesPerHost % (stride * size) == 0 || size == 1))
        return 0;
    // A ring leaves a host once, but an all-to-all goes straight to every member.
    return axis == TrafficAxis::Ep && size > together ? real(size - together) / real(size - 1) : 1 / real(together);
}

class TrafficCounter {
public:
    TrafficCounter(const Setup& setup, const StageContent& stage, Index devicesPerHost)
        : m_setup(setup)
        , m_degrees(setup.degrees)
        , m_stage(stage)
        , m_devicesPerHost(devicesPerHost)
        , m_passes(real(setup.schedule.passes()))
    {
    }

    void countStates(const StageStates& states, const ZeroShards& shards)
    {
        const Index zero = states.likeZero;
        const double gradient = states.perParameter[Role::Gradient];
        const double weight = zero == 3 ? states.gatheredBytes : states.perParameter[Role::Weight];
        const bool reducesOnce = zero < 2 || states.addsWholeGradients;
        const double reductions = reducesOnce ? 1 : m_passes;
        double gathers = 1;
        if (zero == 3 && !(states.keepsGathered && m_degrees.pp > 1))
            gathers = m_passes * (states.keepsGathered ? 1 : 2);
        traffic.dpRepeats = reductions > 1 || gathers > 1;

        const double layers = real(std::max<Index>(1, m_stage.layerCount));
        const auto count = [&](double all, double trained, SubAxis replicas, Index sharded) {
            if (all == 0)
                return;
            const SubAxis within{replicas.stride, zero > 0 ? sharded : 1};
            const SubAxis across{within.stride * within.size, replicas.size / within.size};
            // With ZeRO 1 and 2, only the weights that were updated are gathered.
            const double bytes = reductions * gradient * trained + gathers * weight * (zero == 3 ? all : trained);
            add(TrafficAxis::Dp, within, ringShare(within.size) * bytes, layers * (reductions + gathers));
            add(TrafficAxis::Dp, across, 2 * ringShare(across.size) * gradient * trained / real(within.size), layers);
        };
        const SubAxis dense = groupOf(TrafficAxis::Dp, m_degrees);
        count(states.denseParameters, states.denseTrained, dense, shards.dense);
        count(states.expertParameters, states.expertTrained, {m_degrees.ep * m_degrees.etp, m_degrees.expertReplicas()},
              shards.experts);
        if (const double again = gatheredAgain(m_setup, m_stage, states); again > 0) {
            add(TrafficAxis::Dp, dense, m_passes * ringShare(dense.size) * states.gatheredBytes * again,
                m_passes * layers);
            traffic.dpRepeats = true;
        }
    }

    void countActivations(const TrainedModel& model)
    {
        const double layers = real(m_stage.layerCount);
        // Recomputation repeats the collectives of the forward pass.
        const double recomputed = real(m_setup.recomputedLayers(m_stage.index, m_stage.layerCount));
        const double tokens = m_setup.activationBytes * real(m_setup.tokens());
        const double hidden = tokens * model.denseLayer.hidden;
        const double ownHidden = hidden / real(m_setup.sequenceShards());
        const auto send = [&](TrafficAxis axis, double steps, double bytesEach) {
            add(axis, groupOf(axis, m_degrees), m_passes * steps * bytesEach, m_passes * steps);
        };
        send(TrafficAxis::Tp, 8 * layers + 4 * recomputed + 2 * layersThatGatherAgain(),
             ringShare(m_degrees.tp) * hidden);
        send(TrafficAxis::Cp, (3 * layers + recomputed) * real(m_degrees.cp - 1),
             2 * tokens * model.denseLayer.keys / real(m_degrees.tp));
        send(TrafficAxis::Ep, (4 * layers + 2 * recomputed) * m_stage.expertShare(),
             ringShare(m_degrees.ep) * model.expertLayer.activeExperts * ownHidden);
        const bool isEnd = m_stage.index == 0 || m_stage.index == m_degrees.pp - 1;
        send(TrafficAxis::Pp, real(2 * m_setup.schedule.chunks - (isEnd ? 1 : 0)), ownHidden);
    }

    StageTraffic traffic;

private:
    void add(TrafficAxis axis, SubAxis group, double bytes, double steps)
    {
        if (group.size <= 1 || bytes <= 0)
            return;
        const double share = crossing(axis, group, m_degrees, m_devicesPerHost);
        // A collective spreads over all links between two hosts. A send between two neighbours uses one.
        const bool usesOneLink = axis == TrafficAxis::Cp || axis == TrafficAxis::Pp;
        LinkTraffic& sum = traffic[axis];
        sum.bytes += bytes;
        sum.far += share * bytes;
        sum.farOnSlowest += (usesOneLink && share > 0 ? 1 : share) * bytes;
        sum.steps += steps;
    }

    /// With sequence parallelism, a layer that has not kept its gathered inputs gathers them in the backward pass.
    double layersThatGatherAgain() const
    {
        if (m_setup.sequenceShards() == 1)
            return 0;
        const Habits& habits = *m_setup.habits;
        Index count =
            keepsSequenceGathers(m_setup, habits, 0) ? 0 : m_setup.recomputedLayers(m_stage.index, m_stage.layerCount);
        for (const auto& [layers, again] : m_setup.partlyRecomputed(m_stage.index, m_stage.layerCount, habits))
            count += keepsSequenceGathers(m_setup, habits, again) ? 0 : layers;
        return real(count);
    }

    const Setup& m_setup;
    const Degrees& m_degrees;
    const StageContent& m_stage;
    Index m_devicesPerHost;
    double m_passes;
};

} // namespace

StageTraffic trafficOf(const TrainedModel& model, const Setup& setup, const StageContent& stage,
                       const StageStates& states, Index devicesPerHost)
{
    TrafficCounter counter(setup, stage, devicesPerHost);
    counter.countStates(states, zeroShardsOf(model, setup));
    if (model.architecture)
        counter.countActivations(model);
    return counter.traffic;
}

bool sendsActivationsBetweenHosts(const Degrees& degrees, Index devicesPerHost)
{
    return std::ranges::any_of(trafficAxes, [&](TrafficAxis axis) {
        return axis != TrafficAxis::Dp && crossing(axis, groupOf(axis, degrees), degrees, devicesPerHost) > 0;
    });
}

} // namespace shardscope
