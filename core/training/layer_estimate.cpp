#include "core/training/layer_estimate.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

Index chosenLayer(const TrainedModel& model, std::optional<Index> asked)
{
    if (!model.architecture)
        throw InputError("step-invalid", "the sizes of the model's layers are unknown",
                         "Choose a preset, or open the model's config.json.");
    const Index count = std::ssize(model.layers);
    const Index layer = asked.value_or(firstLayer(model, model.hasExperts).value_or(0));
    if (layer < 0 || layer >= count)
        throw InputError(
            "step-invalid",
            fmt::format("there is no layer {}, because the model has {}", layer, countText(count, "layer")),
            "Count the layers from 0.");
    if (!model.architecture->inLayer(Site::AttentionLayer, layer))
        throw InputError("step-invalid", fmt::format("layer {} has linear attention, which is not described", layer),
                         "Choose a layer with full attention.");
    return layer;
}

LayerKind kindOfLayer(const TrainedModel& model, const Setup& setup, const StageContent& stage, Index layer)
{
    Index place = 0;
    for (const Range& range : stage.layers)
        place += std::clamp<Index>(layer - range.begin, 0, range.length());
    place -= setup.recomputedLayers(stage.index, stage.layerCount);
    LayerKind kind{.hasExperts = model.layers[layer].experts > 0, .isRecomputed = place < 0};
    for (const auto& [layers, again] : setup.partlyRecomputed(stage.index, stage.layerCount, *setup.habits)) {
        kind.again = place >= 0 && place < layers ? again : kind.again;
        place -= layers;
    }
    return kind;
}

bool isOtherKernel(const LayerStep& step)
{
    return !step.collective && step.operations == 0;
}

/// Puts the steps of a pass into time. Computing and each link do one thing at a time.
class PassClock {
public:
    /// `bytesEach` is what the other kernels read and write for each element of their inputs and results.
    PassClock(const StepEstimate& estimate, const StageStates& states, double bytesEach, bool isBackward)
        : m_estimate(estimate)
        , m_rates(reachedRates(estimate.cluster))
        , m_overlapsDp(overlapsDp(estimate.setup, states))
        , m_bytesEach(bytesEach)
        , m_isBackward(isBackward)
    {
    }

    TimedPass timed(const std::vector<LayerStep>& steps) &&
    {
        for (const LayerStep& step : steps)
            m_pass.steps.push_back(step.collective ? sent(step) : computed(step));
        m_pass.seconds = std::max(m_now, std::ranges::max(m_linkFree));
        return std::move(m_pass);
    }

private:
    double& freeOf(TrafficAxis axis) { return m_linkFree[static_cast<std::size_t>(axis)]; }

    TimedStep computed(const LayerStep& step)
    {
        TimedStep timed{step, m_now};
        if (isOtherKernel(step))
            timed.memoryBytes = (m_isBackward && !step.isRepeated ? 2 : 1) * m_bytesEach
                                * (step.before.elements() + step.after.elements());
        timed.seconds = step.operations / (m_rates.compute * 1e12) + timed.memoryBytes / (m_rates.memorySpeed * 1e9);
        m_pass.computing += timed.seconds;
        // Attention ends only when the last block of the ring has arrived.
        timed.reached = m_now = std::max(timed.end(), freeOf(TrafficAxis::Cp));
        return timed;
    }

    TimedStep sent(const LayerStep& step)
    {
        const LinkTraffic traffic = trafficOf(step, m_estimate.setup.degrees, m_estimate.cluster.devicesPerHost);
        const bool isDp = step.axis == TrafficAxis::Dp;
        TimedStep timed{step};
        timed.seconds = traffic.secondsOn(m_rates);
        timed.farShare = traffic.farOnSlowest / traffic.bytes;
        timed.overlaps = step.axis == TrafficAxis::Cp || (isDp && m_overlapsDp);
        // While this layer computes, the link of dp serves its neighbours, which need the same.
        timed.begin = std::max(isDp && timed.overlaps ? 0 : m_now, freeOf(step.axis));
        freeOf(step.axis) = timed.end();
        timed.reached = m_now = timed.overlaps ? m_now : timed.end();
        return timed;
    }

    const StepEstimate& m_estimate;
    Cluster m_rates;
    bool m_overlapsDp;
    double m_bytesEach;
    bool m_isBackward;
    TimedPass m_pass;
    double m_now = 0;
    std::array<double, trafficAxes.size()> m_linkFree{};
};

} // namespace

std::optional<Index> firstLayer(const TrainedModel& model, bool withExperts)
{
    for (Index layer = 0; layer < std::ssize(model.layers); ++layer) {
        if ((model.layers[layer].experts > 0) == withExperts
            && model.architecture->inLayer(Site::AttentionLayer, layer))
            return layer;
    }
    return std::nullopt;
}

LayerEstimate estimateLayer(const TrainedModel& model, const StepEstimate& step, std::optional<Index> layer)
{
    const Setup& setup = step.setup;
    LayerEstimate estimate{.layer = chosenLayer(model, layer)};
    const StageEstimate& stage = *std::ranges::find_if(step.stages, [&](const StageEstimate& each) {
        return std::ranges::any_of(each.layers, [&](const Range& range) {
            return estimate.layer >= range.begin && estimate.layer < range.end;
        });
    });
    estimate.stage = stage.index;
    estimate.kind = kindOfLayer(model, setup, stage, estimate.layer);
    const ParameterCounts& counts = model.layers[estimate.layer];
    const ParameterCounts& trained = setup.adapters ? setup.adapters->layers[estimate.layer] : counts;
    const double onDevice = counts.onDevice(setup.degrees);
    const ParameterShares shares{{counts.denseShare(setup.degrees), counts.expertShare(setup.degrees)},
                                 {trained.denseShare(setup.degrees), trained.expertShare(setup.degrees)},
                                 estimate.kind.isRecomputed && gatheredAgain(setup, stage, stage) > 0 ? onDevice : 0};
    LayerPasses passes = activationSteps(model, setup, estimate.kind, counts);
    forEachWeightStep(setup, stage, step.shards, shares, [&](const LayerStep& sent, bool backward) {
        std::vector<LayerStep>& steps = backward ? passes.backward : passes.forward;
        const auto isLater = [](const LayerStep& other) { return other.work != Work::Weights; };
        const auto isUpdate = [](const LayerStep& other) { return other.work == Work::NewWeights; };
        if (sent.work == Work::Weights)
            steps.insert(std::ranges::find_if(steps, isLater), sent);
        else
            steps.insert(sent.work == Work::Gradients ? std::ranges::find_if(steps, isUpdate) : steps.end(), sent);
    });

    double elements = 0;
    for (const LayerStep& each : passes.forward)
        elements += isOtherKernel(each) ? each.before.elements() + each.after.elements() : 0;
    // The forward pass has a third of the other kernels' work.
    const LayerSizes& sizes = estimate.kind.hasExperts ? model.expertLayer : model.denseLayer;
    const double bytesEach = kernelBytesOfLayer(sizes, setup, onDevice) / 3 / elements;
    estimate.forward = PassClock(step, stage, bytesEach, false).timed(passes.forward);
    estimate.backward = PassClock(step, stage, bytesEach, true).timed(passes.backward);
    return estimate;
}

} // namespace shardscope
