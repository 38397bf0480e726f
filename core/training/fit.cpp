#include "core/training/fit.h"

#include "core/family/divisibility.h"
#include "core/family/trainers.h"

#include <algorithm>

namespace shardscope {
namespace {

/// A larger micro-batch needs more memory, so it must save at least this share of the time.
constexpr double worthwhileSaving = 0.01;

/// The divisors of a number, up to `most`. If one is asked for, it is the only one tried.
std::vector<Index> degreesWithin(Index number, Index most, std::optional<Index> asked)
{
    std::vector<Index> divisors;
    for (Index divisor = asked.value_or(1); divisor <= std::min(number, asked.value_or(most)); ++divisor) {
        if (number % divisor == 0)
            divisors.push_back(divisor);
    }
    return divisors;
}

/// Those with equal pp are together. It leaves out most of the degrees that are invalid, since refusing one is slow.
std::vector<Degrees> degreesToTry(const TrainedModel& model, const FitRequest& request)
{
    const AskedDegrees& fixed = request.fixed;
    const Setup& setup = request.setup;
    const bool sized = model.architecture.has_value();
    const Index mostContext = sized ? std::max(setup.degrees.cp, setup.sequence / shortestContext) : 1;
    const Index mostStages =
        sized ? std::min(limits::pipelineStages, (std::ssize(model.layers) + 2) / setup.schedule.chunks)
              : limits::pipelineStages;
    std::vector<Index> tps = degreesWithin(
        request.devices, sized ? model[Setting::Heads] : std::max(request.cluster.devicesPerHost, setup.degrees.tp),
        fixed.tp);
    std::erase_if(tps, [&](Index tp) {
        return sized
               && std::ranges::any_of(indivisibleSizes(model.architecture->inForm(Form::Training), {.tp = tp}),
                                      [](const IndivisibleSize& each) { return each.size != Setting::Vocabulary; });
    });
    const std::vector<Index> eps =
        degreesWithin(model.hasExperts ? model[Setting::Experts] : 1, request.devices, fixed.ep);
    const bool cutsExperts = etpFollowsTp(model, setup);
    const Trainer rule = expertRuleOf(model, setup);
    const Index smallest = request.tries.microBatchSize ? 1 : setup.microBatchSize;

    std::vector<Degrees> all;
    for (const Index pp : degreesWithin(request.devices, std::max<Index>(1, mostStages), fixed.pp)) {
        for (const Index tp : tps) {
            for (const Index cp : degreesWithin(request.devices / pp / tp, mostContext, fixed.cp)) {
                const Index dp = request.devices / pp / tp / cp;
                if (request.devices / pp % tp != 0 || dp != fixed.dp.value_or(dp)
                    || request.batch % (dp * smallest) != 0)
                    continue;
                for (const Index ep : eps) {
                    const Degrees degrees{dp, cp, tp, pp, ep, 1, fixed.etp.value_or(cutsExperts ? tp : 1)};
                    if (degrees.stageDevices() % ep == 0 && acceptsExperts(rule, degrees))
                        all.push_back(degrees);
                }
            }
        }
    }
    return all;
}

/// 0 if the upper figure is within the memory, 1 if only the peak is, and 2 otherwise. It also sorts estimates that
/// give no verdict.
int roomOf(double peak, double peakHigh, double capacity)
{
    if (peak > capacity)
        return 2;
    return peakHigh > capacity ? 1 : 0;
}

/// The better candidate has the smaller key.
auto rankOf(const Candidate& candidate, double capacity)
{
    const int room = roomOf(candidate.peak, candidate.peakHigh, capacity);
    return std::tuple(room, room < 2 ? candidate.seconds.value_or(std::numeric_limits<double>::infinity()) : 0,
                      candidate.peak);
}

enum class Recomputing : std::uint8_t { AsGiven, Nothing, Selectively, Wholly };

/// Finds the best settings for one set of degrees.
class SettingSearch {
public:
    SettingSearch(const TrainedModel& model, const FitRequest& request)
        : m_model(model)
        , m_request(request)
        , m_estimator(model, request.cluster, true)
        , m_capacity(request.cluster.capacity())
    {
        const Setup& given = request.setup;
        const bool tries = request.tries.recomputation && model.knowsActivations;
        if (tries)
            m_recomputings = {Recomputing::Nothing, Recomputing::Selectively, Recomputing::Wholly};
        if (!tries || given.recompute || !given.recomputation.parts.empty())
            m_recomputings.insert(m_recomputings.begin() + (tries ? 1 : 0), Recomputing::AsGiven);
        for (Index zero = given.habits->usualZero; request.tries.zero && zero <= 3; ++zero)
            m_zeros.emplace_back(zero);
        if (m_zeros.empty())
            m_zeros = {given.zero};
    }

    /// Throws InputError if the degrees are not valid.
    Candidate bestFor(const Degrees& degrees)
    {
        Setup setup = m_request.setup;
        setup.degrees = degrees;
        setup.schedule.stages = degrees.pp;
        setup.schedule.pieces = degrees.pp > 1 ? setup.schedule.pieces : 1;
        const Index sequences = m_request.batch / degrees.dp;
        if (m_request.tries.microBatchSize) {
            setup.microBatchSize = ceilDiv(sequences * setup.schedule.pieces, limits::microBatches);
            while (setup.microBatchSize < sequences && sequences % setup.microBatchSize != 0)
                ++setup.microBatchSize;
        }
        setup.schedule.microBatches = sequences / setup.microBatchSize;
        validateSetup(m_model, setup);

        // No settings leave more room than the leanest.
        Setup leanest = recomputing(setup, m_recomputings.back());
        leanest.zero = m_zeros.back();
        StepEstimate lean = withUpperFigure(leanest);
        // With a pipeline, FSDP needs more for ZeRO 3 than for ZeRO 2.
        if (m_zeros.size() > 1 && degrees.pp > 1 && room(lean) > 0) {
            leanest.zero = 2;
            if (StepEstimate other = withUpperFigure(leanest);
                std::pair(room(other), other.peak()) < std::pair(room(lean), lean.peak()))
                lean = std::move(other);
        }
        const int wanted = room(lean);
        if (wanted == 2)
            return timed(std::move(lean));
        std::optional<Candidate> best;
        for (const Recomputing mode : m_recomputings) {
            std::optional<Candidate> found = withLowestZero(recomputing(setup, mode), wanted);
            // More recomputation pays only if it spares ZeRO 2 or 3.
            const bool isLast = found && (m_zeros.size() == 1 || found->setup.zero < 2);
            if (found && (!best || rankOf(*found, m_capacity) < rankOf(*best, m_capacity)))
                best = std::move(found);
            if (isLast)
                break;
        }
        return best ? *best : timed(std::move(lean));
    }

private:
    int room(const StepEstimate& estimate) const { return roomOf(estimate.peak(), estimate.peakHigh(), m_capacity); }

    StepEstimate withUpperFigure(const Setup& setup)
    {
        StepEstimate estimate = m_estimator.estimatePeak(setup);
        m_estimator.addUpperFigure(estimate);
        return estimate;
    }

    /// None if the setup leaves less room than is wanted.
    std::optional<Candidate> candidateWithin(const Setup& setup, int wanted)
    {
        StepEstimate estimate = m_estimator.estimatePeak(setup);
        if (estimate.peak() > m_capacity)
            return std::nullopt;
        m_estimator.addUpperFigure(estimate);
        return room(estimate) <= wanted ? std::optional(timed(std::move(estimate))) : std::nullopt;
    }

    Candidate timed(StepEstimate estimate)
    {
        m_estimator.addTime(estimate);
        return Candidate(estimate);
    }

    static Setup recomputing(Setup setup, Recomputing mode)
    {
        if (mode == Recomputing::AsGiven)
            return setup;
        setup.recompute = mode == Recomputing::Wholly;
        setup.selective = mode == Recomputing::Selectively;
        setup.recomputation.layers.clear();
        setup.recomputation.parts.clear();
        return setup;
    }

    std::optional<Candidate> withLowestZero(Setup setup, int wanted)
    {
        for (const std::optional<Index> zero : m_zeros) {
            setup.zero = zero;
            if (std::optional<Candidate> found = candidateWithin(setup, wanted))
                return withLargerMicroBatches(std::move(*found), wanted);
        }
        return std::nullopt;
    }

    Candidate withLargerMicroBatches(Candidate best, int wanted)
    {
        while (m_request.tries.microBatchSize && m_model.knowsActivations
               && best.setup.schedule.microBatches % 2 == 0) {
            Setup setup = best.setup;
            setup.microBatchSize *= 2;
            setup.schedule.microBatches /= 2;
            if (setup.schedule.interleaves() && setup.schedule.microBatches % setup.degrees.pp != 0)
                break;
            std::optional<Candidate> larger = candidateWithin(setup, wanted);
            if (!larger || larger->seconds > (1 - worthwhileSaving) * best.seconds.value_or(0))
                break;
            best = std::move(*larger);
        }
        return best;
    }

    const TrainedModel& m_model;
    const FitRequest& m_request;
    StepEstimator m_estimator;
    double m_capacity;
    /// Both go from the most memory to the least.
    std::vector<Recomputing> m_recomputings;
    std::vector<std::optional<Index>> m_zeros;
};

} // namespace

Candidate::Candidate(const StepEstimate& estimate)
    : setup(estimate.setup)
    , peak(estimate.peak())
    , peakHigh(estimate.peakHigh())
    , verdict(estimate.verdict())
    , bubble(estimate.bubble)
    , betweenHosts(estimate.betweenHosts)
    , seconds(estimate.seconds)
    , tokensPerSecond(estimate.tokensPerSecond())
    , mfu(estimate.mfu())
{
}

std::vector<Candidate> findCandidates(const TrainedModel& model, const FitRequest& request, const Progress& progress)
{
    const std::vector<Degrees> tried = degreesToTry(model, request);
    SettingSearch search(model, request);
    std::vector<Candidate> candidates;
    for (const Degrees& degrees : progress.over("Trying degrees", tried)) {
        try {
            candidates.push_back(search.bestFor(degrees));
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): these degrees are not valid
        }
    }
    std::ranges::stable_sort(candidates, {},
                             [&](const Candidate& candidate) { return rankOf(candidate, request.cluster.capacity()); });
    return candidates;
}

TrainingRequest requestFor(const TrainedModel& model, const Candidate& candidate, TrainingRequest request)
{
    const Setup& chosen = candidate.setup;
    request.degrees = degreesText(model, chosen);
    request.microBatches = chosen.schedule.microBatches;
    const Setup before = setupFor(model, request);
    if (chosen.microBatchSize != before.microBatchSize)
        request.microBatchSize = chosen.microBatchSize;
    if (chosen.zero != before.zero)
        request.zero = chosen.zero;
    if (chosen.recompute != before.recompute || chosen.selective != before.selective
        || chosen.recomputation != before.recomputation) {
        const bool isOwn = !chosen.selective && chosen.recompute == model.job.recomputes
                           && chosen.recomputation == model.job.recomputation;
        request.recompute = isOwn ? std::nullopt : std::optional(chosen.recompute);
        request.selectiveRecompute = isOwn ? std::nullopt : std::optional(chosen.selective);
        request.recomputedLayers.reset();
    }
    return request;
}

} // namespace shardscope
