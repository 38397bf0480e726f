#include "core/training/estimate.h"

#include <algorithm>

namespace shardscope {
namespace {

/// The bytes that a loss may need for each logit beyond its trainer's usual ones.
constexpr double spareLogitBytes = 2;
/// How many whole inputs and partial results of tp can be on their way at once.
constexpr double tpBuffers = 4;

HighPeak highPeakUnder(const Habits& habits, const TrainedModel& model, const Setup& setup, const StageMemory& memory)
{
    // What is all-reduced has a copy in buckets.
    double allReduced = setup.shardedDp() < setup.degrees.dp ? memory.updated : 0;
    if (memory.likeZero < 2 && setup.degrees.dp * setup.degrees.cp > 1)
        allReduced = memory.trained();
    const double buckets = memory.perParameter[Role::Gradient] * std::min(habits.bucketElements, allReduced);
    const double hidden = setup.activationBytes * real(setup.tokens()) * model.denseLayer.hidden;
    const double inPass = spareLogitBytes * memory.logits + (setup.degrees.tp > 1 ? tpBuffers * hidden : 0)
                          + (memory.gathered() > 0 ? 0 : memory.adapterInputs);
    return std::ranges::max({HighPeak{&habits, memory.atFullest(), buckets + inPass},
                             HighPeak{&habits, memory.atReduction(), buckets},
                             HighPeak{&habits, memory.states.total(), buckets + habits.updateBytes * memory.updated}},
                            {}, &HighPeak::bytes);
}

std::string_view uncountedOf(const TrainedModel& model, bool countsState)
{
    if (!countsState)
        return "what the strategy does not list";
    if (!model.knowsActivations)
        return "the activations";
    if (model.architecture->head == Head::Unknown)
        return "the head";
    return model.hasTower ? "the vision tower's activations" : "";
}

} // namespace

std::optional<bool> fitsBy(Verdict verdict)
{
    if (verdict == Verdict::Tight || verdict == Verdict::Unknown)
        return std::nullopt;
    return verdict == Verdict::Fits;
}

Verdict StepEstimate::verdict() const
{
    if (doubtful)
        return Verdict::Unknown;
    if (peak() > cluster.capacity())
        return Verdict::TooLarge;
    if (!uncounted.empty())
        return Verdict::Unknown;
    return peakHigh() <= cluster.capacity() ? Verdict::Fits : Verdict::Tight;
}

Index StepEstimate::fullestStage() const
{
    return std::ranges::max_element(stages, {}, &StageEstimate::peak) - stages.begin();
}

double StepEstimate::peakHigh() const
{
    double most = 0;
    for (const StageEstimate& stage : stages)
        most = std::max(most, stage.high.bytes());
    return most;
}

double StepEstimate::traffic(TrafficAxis axis) const
{
    double most = 0;
    for (const StageEstimate& stage : stages)
        most = std::max(most, stage.traffic[axis].bytes);
    return most;
}

std::optional<double> StepEstimate::tokensPerSecond() const
{
    return seconds ? std::optional(real(setup.batch()) * real(setup.sequence) / *seconds) : std::nullopt;
}

std::optional<double> StepEstimate::mfu() const
{
    double operations = 0;
    for (const StageEstimate& stage : stages)
        operations +=
            (stage.time.operations - stage.time.repeatedOperations) * real(stage.copies) / real(setup.degrees.pp);
    return seconds ? std::optional(operations / (*seconds * cluster.compute * 1e12)) : std::nullopt;
}

StepEstimator::StepEstimator(const TrainedModel& model, const Cluster& cluster, bool onlyTotals)
    : m_model(model)
    , m_cluster(cluster)
    , m_onlyTotals(onlyTotals)
    , m_doubtful(std::ranges::any_of(
          model.problems,
          [](const Finding& problem) { return problem.severity == Severity::Error || problem.allowed; }))
    , m_traffic(model, cluster.devicesPerHost)
{
}

void StepEstimator::place(const Setup& setup)
{
    const bool own = isOwnJob(m_model, setup);
    const std::tuple pipeline(setup.degrees.pp, setup.schedule.chunks, own, setup.endsAreLayers);
    if (pipeline != m_placedFor) {
        m_placedFor = {};
        m_counts.clear();
        m_storedFor.reset();
        m_contents = placeModel(m_model, setup);
        // A job's own numbers of recomputed layers, and its own tensors, can differ between equal stages.
        const bool differ = setup.degrees.pp == m_model.job.degrees.pp && m_model.isJob();
        if (m_onlyTotals && !differ && (m_model.architecture || !m_model.run))
            keepDistinctStages(m_contents);
        m_placedFor = pipeline;
    }
    if (!setup.followsJob || !m_model.stored || m_storedFor == setup.degrees)
        return;
    if (own) {
        m_stored = m_model.stored->own();
    } else {
        const AskedDegrees asked = askedDegreesOf(m_model, setup);
        const Job job = m_model.stored->jobWith(asked);
        if (m_counts.empty())
            m_counts = m_model.stored->countsFor(job);
        m_stored = m_model.stored->storedBy(job, asked.op, m_counts);
    }
    m_storedFor = setup.degrees;
}

StageMemory StepEstimator::memoryOf(const Setup& setup, const Habits& habits, const StageContent& content) const
{
    return {statesOf(m_model, setup, habits, content, m_storedFor ? &m_stored[content.index] : nullptr),
            m_model.knowsActivations ? activationsOf(m_model, setup, habits, content) : StageActivations()};
}

void StepEstimator::addUpperFigure(StepEstimate& estimate) const
{
    const Setup& setup = estimate.setup;
    for (StageEstimate& stage : estimate.stages) {
        stage.high = highPeakUnder(*setup.habits, m_model, setup, stage);
        for (const Habits& habits : setup.habits == &paperHabits() ? trainerHabits() : std::span<const Habits>())
            stage.high =
                std::ranges::max(stage.high, highPeakUnder(habits, m_model, setup, memoryOf(setup, habits, stage)), {},
                                 &HighPeak::bytes);
    }
}

StepEstimate StepEstimator::estimatePeak(const Setup& setup)
{
    place(setup);
    StepEstimate estimate{.setup = setup,
                          .cluster = m_cluster,
                          .shards = zeroShardsOf(m_model, setup),
                          .countsState =
                              setup.zero || setup.adapters || m_model.stored->whole()[Role::OptimizerState] > 0,
                          .doubtful = m_doubtful};
    estimate.uncounted = uncountedOf(m_model, estimate.countsState);
    estimate.stages.reserve(m_contents.size());
    for (const StageContent& content : m_contents)
        estimate.stages.push_back({content, memoryOf(setup, *setup.habits, content)});
    if (m_model.knowsActivations) {
        const LayerSizes& last = m_model.layers.back().experts > 0 ? m_model.expertLayer : m_model.denseLayer;
        // It shows the first layer that is not wholly recomputed, if there is one.
        const LayerRun run = setup.partlyRecomputed(0, m_contents.front().layerCount, *setup.habits).front();
        estimate.kept = setup.recompute && run.layers == 0 ? keptByRecomputedLayer(last, setup)
                                                           : keptByLayer(last, setup, *setup.habits, run.again);
        estimate.layerActivations = estimate.kept.onDevice(setup);
    }
    return estimate;
}

void StepEstimator::addTime(StepEstimate& estimate)
{
    const Setup& setup = estimate.setup;
    const Cluster reached = reachedRates(m_cluster);
    double betweenHosts = 0;
    for (StageEstimate& stage : estimate.stages) {
        stage.traffic = m_traffic.count(setup, stage, stage);
        stage.time = timeOf(m_model, setup, stage, stage, stage.traffic, reached);
        for (const LinkTraffic& axis : stage.traffic.byAxis)
            betweenHosts += real(setup.degrees.stageDevices() * stage.copies) * axis.far;
    }
    const auto stageWithMost = [&](double (StageTime::*seconds)() const) {
        return std::ranges::max_element(estimate.stages, {},
                                        [&](const StageEstimate& stage) { return (stage.time.*seconds)(); })
               - estimate.stages.begin();
    };
    estimate.bubble = setup.schedule.bubble();
    estimate.slowestStage = stageWithMost(&StageTime::busy);
    estimate.lastStage = stageWithMost(&StageTime::afterPasses);
    if (m_model.architecture || !sendsActivationsBetweenHosts(setup.degrees, m_cluster.devicesPerHost))
        estimate.betweenHosts = betweenHosts;
    if (m_model.architecture || setup.degrees.tp * setup.degrees.cp * setup.degrees.ep == 1)
        estimate.seconds = estimate.passSeconds() + estimate.stages[estimate.lastStage].time.afterPasses();
}

StepEstimate StepEstimator::estimate(const Setup& setup)
{
    StepEstimate made = estimatePeak(setup);
    addUpperFigure(made);
    addTime(made);
    return made;
}

StepEstimate estimateStep(const TrainedModel& model, const Setup& setup, const Cluster& cluster)
{
    validateSetup(model, setup);
    return StepEstimator(model, cluster).estimate(setup);
}

} // namespace shardscope
