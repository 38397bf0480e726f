#include "core/training/stage_time.h"

#include "core/training/activations.h"

#include <algorithm>

namespace shardscope {
namespace {

/// A pass reads a weight twice, and adds to its gradient.
constexpr double passBytesPerParameter = 8;
/// The loss reads and writes each logit several times.
constexpr double passBytesPerLogit = 36;

/// Shares of a forward pass.
struct Repeated {
    double products = 0;
    double attention = 0;
};

/// Attention's projections are about a third of a layer's products.
constexpr std::array repeatedByPart{std::pair(AttentionCore, Repeated{0, 1}),
                                    std::pair(Attention, Repeated{1.0 / 3, 1}), std::pair(Mlp, Repeated{2.0 / 3, 0}),
                                    std::pair(EveryOtherProduct, Repeated{0.5, 0})};

/// What the stage's layers compute a second time, on average.
Repeated repeatedIn(const Setup& setup, const StageContent& stage)
{
    const double whole = real(setup.recomputedLayers(stage.index, stage.layerCount));
    Repeated sum{whole, whole};
    for (const auto& [layers, again] : setup.partlyRecomputed(stage.index, stage.layerCount, *setup.habits)) {
        Repeated each;
        for (const auto& [part, shares] : repeatedByPart) {
            if ((again & part) != 0)
                each = {each.products + shares.products, std::max(each.attention, shares.attention)};
        }
        sum.products += real(layers) * std::min(1.0, each.products);
        sum.attention += real(layers) * each.attention;
    }
    if (stage.layerCount == 0)
        return {setup.recompute && stage.inEnds.total() == 0 ? 1.0 : 0.0, 0};
    return {sum.products / real(stage.layerCount), sum.attention / real(stage.layerCount)};
}

/// Fills in the operations and the bytes, and returns the operations of attention among them.
double countWork(const TrainedModel& model, const Setup& setup, const StageContent& stage, const StageStates& states,
                 StageTime& time)
{
    const double passes = real(setup.schedule.passes());
    const double tokens = passes * real(setup.tokens());
    const double tp = real(setup.degrees.tp);
    const auto forwardOf = [&](const ParameterCounts& counts) {
        return 2 * tokens * (counts.whole + (counts.matrices + model.activeShare * counts.experts) / tp);
    };
    const double inLayers = forwardOf(stage.inLayers);
    const double inHead = stage.hasLoss ? forwardOf({.matrices = model.headProducts}) : 0;
    // Each token attends to half of the sequence, in two products.
    const LayerSizes& layer = model.denseLayer;
    const double attention = tokens * real(stage.attentionLayers * setup.sequence) * (layer.queries + layer.attended)
                             / (layer.cutsAttention ? tp : 1);
    const Repeated again = repeatedIn(setup, stage);
    // A frozen weight has no gradient of its own.
    const double backward = (setup.adapters ? 1 : 2) * (inLayers + inHead) + 2 * attention;
    const double forward = inLayers + inHead + attention;
    time.repeatedOperations = again.products * inLayers + again.attention * attention;
    time.operations = forward + backward + time.repeatedOperations;
    time.backwardRatio = forward > 0 ? (backward + time.repeatedOperations) / forward : 2;
    time.layerPasses = passes * real(stage.layerCount) * (3 + again.products) / 3;

    const auto keptBy = [&](const LayerSizes& sizes) { return kernelBytesOfLayer(sizes, setup, 0); };
    const double experts = stage.expertShare();
    const double kept = (1 - experts) * keptBy(layer) + (experts > 0 ? experts * keptBy(model.expertLayer) : 0);
    time.memoryBytes = kept * time.layerPasses + passes * passBytesPerParameter * states.parameters()
                       + (stage.hasLoss ? passBytesPerLogit * tokens * model.logitsPerToken / tp : 0);
    return (3 + again.attention) * attention;
}

} // namespace

double kernelBytesOfLayer(const LayerSizes& layer, const Setup& setup, double parameters)
{
    // What a layer keeps is written once, read once, and has a gradient.
    return 3 * keptByLayer(layer, setup, paperHabits()).onDevice(setup) + passBytesPerParameter * parameters;
}

bool overlapsDp(const Setup& setup, const StageStates& states)
{
    return states.likeZero >= 2 || setup.habits->overlapsReduction;
}

Cluster reachedRates(Cluster cluster)
{
    cluster.compute *= efficiency::products;
    cluster.memorySpeed *= efficiency::memory;
    cluster.hostSpeed *= efficiency::withinHost;
    cluster.networkSpeed *= efficiency::betweenHosts;
    return cluster;
}

StageTime timeOf(const TrainedModel& model, const Setup& setup, const StageContent& stage, const StageStates& states,
                 const StageTraffic& traffic, const Cluster& reached)
{
    StageTime time;
    const double attention = countWork(model, setup, stage, states, time) / (reached.compute * 1e12);
    time.products = time.operations / (reached.compute * 1e12);
    time.otherKernels = time.memoryBytes / (reached.memorySpeed * 1e9);
    time.update = updateBytesPerParameter * states.updated / (reached.memorySpeed * 1e9);

    const double computing = time.products + time.otherKernels;
    const bool overlaps = overlapsDp(setup, states);
    for (std::size_t at = 0; const TrafficAxis axis : trafficAxes) {
        const double seconds = time.onLink[at] = traffic[axis].secondsOn(reached);
        double hidden = 0;
        if (axis == TrafficAxis::Cp)
            hidden = attention;
        if (axis == TrafficAxis::Dp && overlaps)
            hidden = traffic.dpRepeats ? computing : computing / real(setup.schedule.passes());
        // Nothing is left to compute beside the last layer's collectives.
        const double least = axis == TrafficAxis::Dp ? seconds / real(std::max<Index>(1, stage.layerCount)) : 0;
        time.exposed[at] = std::max(stage.layerCount > 0 ? least : 0, seconds - hidden);
        (axis == TrafficAxis::Dp && !traffic.dpRepeats ? time.waitAfterPasses : time.waitInPasses) +=
            time.exposed[at++];
    }
    if (setup.habits->launchesKernels)
        time.launching = std::max(0.0, launchSecondsPerLayer * time.layerPasses - time.busy());
    return time;
}

} // namespace shardscope
