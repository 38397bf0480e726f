#include "core/training/estimate.h"

#include "core/model/names.h"
#include "core/model/parallelism.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double activationBytes = 2;
constexpr std::array allTensorRoles{Role::Weight, Role::OptimizerState, Role::Gradient};

double real(Index number)
{
    return static_cast<double>(number);
}

/// The share of a buffer that a device receives in a ring of so many.
double ringShare(double devices)
{
    return (devices - 1) / devices;
}

class Estimator {
public:
    Estimator(const TrainedModel& model, const Setup& setup, const Progress& progress)
        : m_model(model)
        , m_setup(setup)
        , m_degrees(setup.degrees)
        , m_replicas(real(m_degrees.dp * m_degrees.cp))
        , m_estimate{.setup = setup,
                     .stages = std::vector<StageEstimate>(m_degrees.pp),
                     .denseShards = std::min(m_degrees.dp * m_degrees.cp, setup.mostZeroShards),
                     .expertShards = std::min(m_degrees.expertReplicas(), setup.mostZeroShards),
                     .countsAllActivations = !model.architecture || !model.architecture->hasTower(),
                     .doubtful = std::ranges::any_of(model.problems, [](const Finding& problem) {
                         return problem.severity == Severity::Error || problem.allowed;
                     })}
    {
        m_estimate.perParameter[Role::Weight] = m_estimate.perParameter[Role::Gradient] = 2;
        m_estimate.perParameter[Role::OptimizerState] = 12;
        if (model.run)
            readRun(progress);
        else if (model.job.trainer == Trainer::Dynamic)
            readDynamicJob(jobFor(model, setup));
    }

    StepEstimate run(Index devicesPerHost)
    {
        placeLayers();
        double betweenHosts = 0;
        for (Index stage = 0; stage < m_degrees.pp; ++stage) {
            if (!m_model.run)
                countParameters(stage);
            countStates(stage);
            if (m_model.knowsActivations())
                countActivations(stage);
            countTraffic(stage);
            for (std::size_t axis = 0; axis < trafficAxisNames.size(); ++axis)
                betweenHosts += real(m_degrees.stageDevices()) * m_estimate.stages[stage].traffic[axis]
                                * crossing(static_cast<TrafficAxis>(axis), devicesPerHost);
        }
        const auto crosses = [&](TrafficAxis axis) { return crossing(axis, devicesPerHost) > 0; };
        if (m_model.architecture
            || std::ranges::none_of(std::array{TrafficAxis::Tp, TrafficAxis::Cp, TrafficAxis::Ep, TrafficAxis::Pp},
                                    crosses))
            m_estimate.betweenHosts = betweenHosts;
        return std::move(m_estimate);
    }

private:
    void readRun(const Progress& progress)
    {
        Setup own = m_setup;
        own.zero.reset();
        const auto laidOut = laidOutModel(m_model, own, progress);
        m_stored = memoryUseOf(*laidOut);
        countTiles(*laidOut);
        m_estimate.countsState = m_setup.zero || m_stored.model[Role::OptimizerState] > 0;
        for (const Role role : allTensorRoles)
            m_estimate.perParameter[role] = m_stored.model[role] / static_cast<double>(m_model.parameters);
        // Only a pipeline lists its gradients.
        if (m_estimate.perParameter[Role::Gradient] == 0)
            m_estimate.perParameter[Role::Gradient] = m_estimate.perParameter[Role::Weight];
        // A strategy for inference lists no state. Adam adds two moments, and a 32-bit copy of a 16-bit weight.
        if (m_estimate.perParameter[Role::OptimizerState] == 0)
            m_estimate.perParameter[Role::OptimizerState] = m_estimate.perParameter[Role::Weight] > 3 ? 8 : 12;
        if (!laidOut->degrees || laidOut->degrees->op == 1)
            m_likeZero = 0;
        else if (laidOut->shardsGradients)
            m_likeZero = 2;
        else
            m_likeZero = 1;
    }

    /// Gradients and AdamW's two moments are f32. A 16-bit weight also has an f32 copy.
    void readDynamicJob(const Job& job)
    {
        const double weight = real(job.dtype.value_or(parseDType("f32")).bytes);
        m_estimate.perParameter[Role::Weight] = weight;
        m_estimate.perParameter[Role::Gradient] = 4;
        m_estimate.perParameter[Role::OptimizerState] = weight < 4 ? 12 : 8;
        m_estimate.denseShards = job.denseShards();
        m_estimate.expertShards = job.expertShards();
    }

    void countTiles(const ShardedModel& laidOut)
    {
        for (const Parameter& weight : laidOut.parameters) {
            if (weight.role != Role::Weight || isKnownState(weight.name) || !weight.tensor.shape || !weight.isValid())
                continue;
            const bool ofExperts = belongsToExperts(weight.name) && weight.name.find(".router.") == std::string::npos;
            for (const StageLayout& entry : weight.stages) {
                StageEstimate& stage = m_estimate.stages[entry.stage];
                (ofExperts ? stage.expertParameters : stage.denseParameters) +=
                    real(checkedProduct(*weight.tensor.shape)) * largestShare(laidOut, weight, *entry.layout)
                    * real(entry.layout->optimizerShards());
            }
        }
    }

    void placeLayers()
    {
        if (!m_model.architecture)
            return;
        for (Index layer = 0; const Index stage : stagesOfLayers(jobFor(m_model, m_setup), m_model[Setting::Layers])) {
            append(m_estimate.stages[stage].layers, {layer, layer + 1});
            m_estimate.stages[stage].expertLayers += m_model.layers[layer++].experts > 0 ? 1 : 0;
        }
        for (Index index = 0; StageEstimate& stage : m_estimate.stages)
            stage.recomputedLayers = m_setup.recomputedLayers(index++, lengthOf(stage.layers));
        if (!m_model.knowsActivations())
            return;
        m_estimate.kept = m_setup.recompute ? keptByRecomputedLayer(m_model, m_setup)
                                            : keptByLayer(m_model, m_setup, m_model.layers.back().experts > 0);
        m_estimate.layerActivations = onDevice(m_estimate.kept);
    }

    double onDevice(const KeptBytes& kept) const { return real(m_setup.tokens()) * kept.onDevice(m_setup); }
    double denseShare(const ParameterCounts& counts) const
    {
        return counts.whole + counts.matrices / real(m_degrees.tp);
    }
    double expertShare(const ParameterCounts& counts) const
    {
        return counts.experts / real(m_degrees.ep * m_degrees.etp);
    }
    double ownShare(const ParameterCounts& counts) const { return denseShare(counts) + expertShare(counts); }

    std::span<const ParameterCounts> countsOf(Range layers) const
    {
        return std::span(m_model.layers).subspan(layers.begin, layers.length());
    }

    ParameterCounts layersOf(const StageEstimate& stage) const
    {
        ParameterCounts sum;
        for (const Range& layers : stage.layers) {
            for (const ParameterCounts& layer : countsOf(layers))
                sum.add(layer);
        }
        return sum;
    }

    double largestLayerOf(const StageEstimate& stage) const
    {
        double most = 0;
        for (const Range& layers : stage.layers) {
            for (const ParameterCounts& layer : countsOf(layers))
                most = std::max(most, ownShare(layer));
        }
        return most;
    }

    void countParameters(Index index)
    {
        StageEstimate& stage = m_estimate.stages[index];
        ParameterCounts counts{
            .matrices = m_model.architecture ? 0 : static_cast<double>(m_model.parameters) / real(m_degrees.pp)};
        counts.add(layersOf(stage));
        counts.add(m_model.embedding, index == 0 ? 1 : 0);
        counts.add(m_model.head, index == m_degrees.pp - 1 ? 1 : 0);
        counts.add(m_model.tiedCopy, index == m_degrees.pp - 1 && index > 0 ? 1 : 0);
        stage.denseParameters = denseShare(counts);
        stage.expertParameters = expertShare(counts);
    }

    /// What the stage gathers a second time, for the layers that it recomputes.
    double gatheredAgain(const StageEstimate& stage) const
    {
        if (m_setup.zero || m_likeZero == 0 || !m_setup.recomputation.gathersAgain || stage.recomputedLayers == 0)
            return 0;
        return activationBytes * ownShare(layersOf(stage)) * recomputedShare(stage);
    }

    void countOwnStates(Index index)
    {
        StageEstimate& stage = m_estimate.stages[index];
        stage.states = m_stored.perDevice[index];
        // Only a pipeline lists its gradients, but every job computes them.
        if (m_stored.model[Role::Gradient] == 0)
            stage.states[Role::Gradient] = m_likeZero == 2
                                               ? stage.states[Role::Weight]
                                               : m_estimate.perParameter[Role::Gradient] * stage.parameters();
        stage.unshardedStates = m_stored.tilesPerDevice[index];
        if (m_stored.model[Role::Gradient] == 0)
            stage.unshardedStates[Role::Gradient] =
                m_likeZero == 2 ? stage.unshardedStates[Role::Weight] : stage.states[Role::Gradient];
        // MindSpore keeps the gathered weights, in the type of the activations, until the backward pass is over.
        stage.gathered = m_likeZero > 0 ? activationBytes * stage.parameters() : 0;
        if (const double again = gatheredAgain(stage); again > 0)
            stage.gathered -= again - again / real(stage.recomputedLayers);
    }

    void countStates(Index index)
    {
        if (!m_setup.zero)
            return countOwnStates(index);
        StageEstimate& stage = m_estimate.stages[index];
        const double sharded = stage.denseParameters / real(m_estimate.denseShards)
                               + stage.expertParameters / real(m_estimate.expertShards);
        for (const Role role : allTensorRoles)
            stage.states[role] =
                m_estimate.perParameter[role] * (zeroShards(*m_setup.zero, role) ? sharded : stage.parameters());
        // The layer in use, and the next one.
        if (m_setup.zero == 3 && sharded < stage.parameters())
            stage.gathered = m_estimate.perParameter[Role::Weight] * real(std::min<Index>(2, lengthOf(stage.layers)))
                             * largestLayerOf(stage);
        if (m_setup.zero == 3 && sharded < stage.parameters() && m_model.job.keepsGathered)
            stage.gathered = m_estimate.perParameter[Role::Weight] * stage.parameters();
        stage.keepsGathered = m_model.job.keepsGathered;
    }

    static double recomputedShare(const StageEstimate& stage)
    {
        return real(stage.recomputedLayers) / real(std::max<Index>(1, lengthOf(stage.layers)));
    }

    void countActivations(Index index)
    {
        const Schedule& schedule = m_setup.schedule;
        StageEstimate& stage = m_estimate.stages[index];
        const double layers = real(lengthOf(stage.layers));
        const double dense = onDevice(keptByLayer(m_model, m_setup, false));
        const double expert = stage.expertLayers > 0 ? onDevice(keptByLayer(m_model, m_setup, true)) : dense;
        const double share = recomputedShare(stage);
        const double all = share * layers * onDevice(keptByRecomputedLayer(m_model, m_setup))
                           + (1 - share) * (layers * dense + real(stage.expertLayers) * (expert - dense));
        stage.chunkActivations = all / real(schedule.chunks);
        stage.alive = schedule.peakAlive(index);
        stage.recomputed = stage.recomputedLayers > 0 ? expert : 0;
        if (index == (m_model.job.turnsBack && isOwnJob(m_model, m_setup) ? 0 : m_degrees.pp - 1)) {
            stage.headActivations = onDevice(keptByHead(m_model));
            stage.headsAlive = schedule.kind == ScheduleKind::GPipe ? schedule.microBatches : 1;
        }
    }

    void countTraffic(Index index)
    {
        StageEstimate& stage = m_estimate.stages[index];
        const auto set = [&](TrafficAxis axis, double bytes) { stage.traffic[static_cast<std::size_t>(axis)] = bytes; };
        const double batches = real(m_setup.schedule.microBatches);
        const double weight = m_estimate.perParameter[Role::Weight];
        const double gradient = m_estimate.perParameter[Role::Gradient];
        const std::array byZero{2 * gradient, gradient + weight, batches * gradient + weight,
                                batches * (gradient + 2 * weight)};
        set(TrafficAxis::Dp, byZero[m_setup.zero.value_or(m_likeZero)]
                                     * (ringShare(m_replicas) * stage.denseParameters
                                        + ringShare(real(m_degrees.expertReplicas())) * stage.expertParameters)
                                 + batches * ringShare(m_replicas) * gatheredAgain(stage));
        if (!m_model.architecture)
            return;

        // Recomputation repeats the collectives of the forward pass.
        const double again = m_setup.recomputation.repeatsCollectives ? recomputedShare(stage) : 0;
        const double tokens = activationBytes * real(m_setup.tokens()) * batches;
        const double hidden = tokens * real(m_model[Setting::Hidden]);
        const double layers = real(lengthOf(stage.layers));
        const double secondGathers = m_setup.sequenceParallel && !m_setup.plainKernels ? 2 : 0;
        set(TrafficAxis::Tp, (8 + secondGathers + 4 * again) * ringShare(real(m_degrees.tp)) * hidden * layers);
        set(TrafficAxis::Cp,
            (6 + 2 * again) * real(m_degrees.cp - 1) * tokens * keyWidth(m_model) * layers / real(m_degrees.tp));
        const double ownHidden = hidden / real(m_setup.sequenceShards());
        set(TrafficAxis::Ep, (4 + 2 * again) * ringShare(real(m_degrees.ep))
                                 * real(m_model[Setting::ActiveExperts] * stage.expertLayers) * ownHidden);
        const bool isEnd = index == 0 || index == m_degrees.pp - 1;
        set(TrafficAxis::Pp, m_degrees.pp == 1 ? 0 : real(2 * m_setup.schedule.chunks - (isEnd ? 1 : 0)) * ownHidden);
    }

    /// The share of an axis's traffic that comes from other hosts.
    double crossing(TrafficAxis axis, Index devicesPerHost) const
    {
        const auto& [dp, cp, tp, pp, ep, op, etp] = m_degrees;
        const std::array<SubAxis, 5> groups{{{1, tp}, {tp, cp}, {etp, ep}, {tp, dp * cp}, {tp * cp * dp, pp}}};
        const auto [stride, size] = groups[static_cast<std::size_t>(axis)];
        const Index together = std::max<Index>(1, devicesPerHost / stride);
        if (size <= together
            && (m_degrees.devices() <= devicesPerHost || devicesPerHost % (stride * size) == 0 || size == 1))
            return 0;
        // A ring leaves a host once, but an all-to-all goes straight to every member.
        return axis == TrafficAxis::Ep && size > together ? real(size - together) / real(size - 1) : 1 / real(together);
    }

    const TrainedModel& m_model;
    const Setup& m_setup;
    const Degrees& m_degrees;
    double m_replicas;
    StepEstimate m_estimate;
    MemoryUse m_stored;
    /// The ZeRO stage whose traffic the run has.
    Index m_likeZero = 0;
};

} // namespace

double StageEstimate::activations() const
{
    return chunkActivations * real(alive) + headActivations * real(headsAlive) + recomputed;
}

std::optional<bool> StepEstimate::fits(double capacity) const
{
    if (doubtful || (peak() <= capacity && (!countsState || !layerActivations || !countsAllActivations)))
        return std::nullopt;
    return peak() <= capacity;
}

Index StepEstimate::fullestStage() const
{
    return std::ranges::max_element(stages, {}, &StageEstimate::peak) - stages.begin();
}

double StepEstimate::traffic(TrafficAxis axis) const
{
    double most = 0;
    for (const StageEstimate& stage : stages)
        most = std::max(most, stage.traffic[static_cast<std::size_t>(axis)]);
    return most;
}

StepEstimate estimateStep(const TrainedModel& model, const Setup& setup, Index devicesPerHost, const Progress& progress)
{
    validateSetup(model, setup);
    return Estimator(model, setup, progress).run(devicesPerHost);
}

bool zeroShards(Index zero, Role role)
{
    if (role == Role::OptimizerState)
        return zero >= 1;
    return zero >= (role == Role::Gradient ? 2 : 3);
}

} // namespace shardscope
