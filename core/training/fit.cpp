#include "core/training/fit.h"
#include "core/family/trainers.h"

#include <algorithm>

namespace shardscope {
namespace {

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

std::vector<Degrees> degreesToTry(const TrainedModel& model, const FitRequest& request)
{
    const AskedDegrees& fixed = request.fixed;
    const bool sized = model.architecture.has_value();
    const Index mostContext = sized ? std::max(request.setup.degrees.cp, request.setup.sequence / shortestContext) : 1;
    std::vector<Degrees> all;
    for (const Index tp : degreesWithin(
             request.devices,
             sized ? model[Setting::Heads] : std::max(request.devicesPerHost, request.setup.degrees.tp), fixed.tp)) {
        for (const Index pp : degreesWithin(request.devices / tp, limits::pipelineStages, fixed.pp)) {
            for (const Index cp : degreesWithin(request.devices / tp / pp, mostContext, fixed.cp)) {
                const Index dp = request.devices / tp / pp / cp;
                if (dp != fixed.dp.value_or(dp) || request.batch % (dp * request.setup.microBatchSize) != 0)
                    continue;
                const Index etp =
                    fixed.etp.value_or(sized && cutsExpertsWithTp(*model.architecture, model.job.degrees) ? tp : 1);
                for (const Index ep :
                     degreesWithin(dp * cp * tp, std::max<Index>(1, model[Setting::Experts]), fixed.ep))
                    all.push_back({dp, cp, tp, pp, ep, 1, etp});
            }
        }
    }
    return all;
}

Candidate candidateFor(const TrainedModel& model, const FitRequest& request, Setup setup, const Progress& progress)
{
    const std::vector<std::optional<Index>> stages = request.triesZero && model.job.trainer != Trainer::Dynamic
                                                         ? std::vector<std::optional<Index>>{0, 1, 2, 3}
                                                         : std::vector{setup.zero};
    Candidate best{.peak = std::numeric_limits<double>::infinity()};
    for (const std::optional<Index> zero : stages) {
        setup.zero = zero;
        const StepEstimate estimate = estimateStep(model, setup, request.devicesPerHost, {.stop = progress.stop});
        if (const double peak = estimate.peak(); peak < best.peak)
            best = {setup, peak, peak <= request.memory, estimate.fits(request.memory), 0, estimate.betweenHosts};
        if (best.withinMemory)
            break;
    }
    best.bubble = setup.schedule.bubble();
    return best;
}

} // namespace

std::vector<Candidate> findCandidates(const TrainedModel& model, const FitRequest& request, const Progress& progress)
{
    const std::vector<Degrees> tried = degreesToTry(model, request);
    std::vector<Candidate> candidates;
    for (const Degrees& degrees : tried) {
        progress.report("Trying degrees", static_cast<double>(&degrees - tried.data()),
                        static_cast<double>(tried.size()));
        Setup setup = request.setup;
        setup.degrees = degrees;
        setup.schedule.stages = degrees.pp;
        setup.schedule.microBatches = request.batch / (degrees.dp * setup.microBatchSize);
        try {
            candidates.push_back(candidateFor(model, request, setup, progress));
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): these degrees are not valid
        }
    }
    std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
        const bool within = candidate.withinMemory;
        return std::tuple(!within, within ? std::max(candidate.bubble, tolerableBubble) : 0,
                          within ? candidate.betweenHosts.value_or(std::numeric_limits<double>::infinity()) : 0,
                          candidate.peak);
    });
    return candidates;
}

} // namespace shardscope
