#include "core/training/traffic.h"

#include "core/training/activations.h"

#include <algorithm>

namespace shardscope {
namespace {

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

LinkTraffic onLink(TrafficAxis axis, double share, double bytes, double steps)
{
    // A collective spreads over all links between two hosts. A send between two neighbours uses one.
    const bool usesOneLink = axis == TrafficAxis::Cp || axis == TrafficAxis::Pp;
    return {bytes, share * bytes, (usesOneLink && share > 0 ? 1 : share) * bytes, steps};
}

/// `places` count the stage's own layers from 0.
Index expertLayersAmong(const TrainedModel& model, const StageContent& stage, Range places)
{
    if (stage.expertLayers == 0 || stage.expertLayers == stage.layerCount || places.length() == stage.layerCount)
        return stage.layerCount > 0 ? stage.expertLayers * places.length() / stage.layerCount : 0;
    Index count = 0;
    Index place = 0;
    for (const Range& range : stage.layers) {
        for (Index layer = range.begin; layer < range.end; ++layer, ++place)
            count += place >= places.begin && place < places.end && model.layers[layer].experts > 0 ? 1 : 0;
    }
    return count;
}

} // namespace

void LinkTraffic::add(const LinkTraffic& other, double times)
{
    bytes += times * other.bytes;
    far += times * other.far;
    farOnSlowest += times * other.farOnSlowest;
    steps += times * other.steps;
}

LinkTraffic trafficOf(const LayerStep& step, const Degrees& degrees, Index devicesPerHost)
{
    return onLink(step.axis, crossing(step.axis, step.group, degrees, devicesPerHost), step.received(),
                  step.messages());
}

TrafficCounter::TrafficCounter(const TrainedModel& model, Index devicesPerHost)
    : m_model(model)
    , m_devicesPerHost(devicesPerHost)
{
}

const StageTraffic& TrafficCounter::ofLayer(const Setup& setup, LayerKind kind)
{
    const Degrees& degrees = setup.degrees;
    const std::array<Index, 8> sizes{degrees.tp,
                                     degrees.cp,
                                     degrees.ep,
                                     degrees.etp,
                                     setup.tokens(),
                                     setup.sequenceShards(),
                                     keepsSequenceGathers(setup, *setup.habits, 0) ? 1 : 0,
                                     degrees.devices() <= m_devicesPerHost ? 1 : 0};
    const auto [known, isNew] = m_layers.try_emplace({sizes, setup.activationBytes, kind});
    if (!isNew)
        return known->second;
    const LayerPasses passes = activationSteps(m_model, setup, kind, {});
    for (const std::vector<LayerStep>* steps : {&passes.forward, &passes.backward}) {
        for (const LayerStep& step : *steps) {
            if (step.collective)
                known->second[step.axis].add(trafficOf(step, degrees, m_devicesPerHost), 1);
        }
    }
    return known->second;
}

void TrafficCounter::addLayers(StageTraffic& traffic, const Setup& setup, const StageContent& stage)
{
    Range places;
    const auto addNext = [&](Index layers, LayerKind kind) {
        places = {places.end, places.end + layers};
        const Index withExperts = layers > 0 ? expertLayersAmong(m_model, stage, places) : 0;
        for (const auto& [count, hasExperts] : {std::pair(layers - withExperts, false), {withExperts, true}}) {
            if (count == 0)
                continue;
            kind.hasExperts = hasExperts;
            const StageTraffic& each = ofLayer(setup, kind);
            for (const TrafficAxis axis : {TrafficAxis::Tp, TrafficAxis::Cp, TrafficAxis::Ep})
                traffic[axis].add(each[axis], real(count * setup.schedule.passes()));
        }
    };
    addNext(setup.recomputedLayers(stage.index, stage.layerCount), {.isRecomputed = true});
    for (const auto& [layers, again] : setup.partlyRecomputed(stage.index, stage.layerCount, *setup.habits))
        addNext(layers, {.again = again});
}

StageTraffic TrafficCounter::count(const Setup& setup, const StageContent& stage, const StageStates& states)
{
    const Degrees& degrees = setup.degrees;
    StageTraffic traffic;
    // The bytes of dp grow with the parameters alone, so one sum serves for all layers, the embedding and the head.
    const ParameterShares shares{{states.denseParameters, states.expertParameters},
                                 {states.denseTrained, states.expertTrained},
                                 gatheredAgain(setup, stage, states)};
    forEachWeightStep(setup, states, zeroShardsOf(m_model, setup), shares, [&](const LayerStep& step, bool backward) {
        LinkTraffic once = trafficOf(step, degrees, m_devicesPerHost);
        once.steps *= real(std::max<Index>(1, stage.layerCount));
        traffic[TrafficAxis::Dp].add(once, step.runs);
        traffic.dpRepeats = traffic.dpRepeats || step.runs > 1 || (backward && step.work == Work::Weights);
    });
    if (!m_model.architecture)
        return traffic;
    addLayers(traffic, setup, stage);
    if (degrees.pp > 1) {
        const bool isEnd = stage.index == 0 || stage.index == degrees.pp - 1;
        const double bytes =
            setup.activationBytes * real(setup.tokens()) * m_model.denseLayer.hidden / real(setup.sequenceShards());
        const double share = crossing(TrafficAxis::Pp, groupOf(TrafficAxis::Pp, degrees), degrees, m_devicesPerHost);
        traffic[TrafficAxis::Pp].add(onLink(TrafficAxis::Pp, share, bytes, 1),
                                     real(setup.schedule.passes() * (2 * setup.schedule.chunks - (isEnd ? 1 : 0))));
    }
    return traffic;
}

bool sendsActivationsBetweenHosts(const Degrees& degrees, Index devicesPerHost)
{
    return std::ranges::any_of(trafficAxes, [&](TrafficAxis axis) {
        return axis != TrafficAxis::Dp && crossing(axis, groupOf(axis, degrees), degrees, devicesPerHost) > 0;
    });
}

} // namespace shardscope
